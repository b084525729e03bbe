"""UAI files as pyAgrum and pgmpy write them, and what the report says of a Bayesian network."""

import numpy as np
import pytest
from flint import arb

import certify
from certify.errors import InputError
from tests.formats.test_objects import network
from tests.formats.values import assert_log_z

# One network, A → C ← B, as pyAgrum 3.3.1 and pgmpy 1.1.2 wrote it. The variables are A, C and B, in that order.
A, B, C_IS_0 = np.array([0.25, 0.75]), np.array([0.1, 0.3, 0.6]), np.array([[0.9, 0.8, 0.7], [0.4, 0.2, 0.05]])
JOINT = np.einsum("a,b,cab->acb", A, B, [C_IS_0, 1 - C_IS_0])
PYAGRUM_BAYES = (
    "BAYES\n3\n2 2 3 \n3\n1 0   # A\n3 0 2 1   # C\n1 2   # B\n\n"
    "\n2\n  0.25 0.75 \n\n12\n  0.9 0.1 \n  0.4 0.6 \n  0.8 0.2 \n  0.2 0.8 \n  0.7 0.3 \n  0.05 0.95 \n"
    "\n3\n  0.1 0.3 0.6 \n\n\n"
)
PYAGRUM_MARKOV = (
    "MARKOV\n3 # nbr Nodes\n2 2 3 \n1 # nbr Factors \n3 1 2 0 \n\n"
    "12 # {2, 0, 1}\n  0.0225 0.06 0.105 \n  0.03 0.045 0.0225 \n  0.0025 0.015 0.045 \n  0.045 0.18 0.4275 \n\n\n"
)
PGMPY_BAYES = (
    "BAYES\n3\n2 2 3\n3\n1 0\n1 2\n3 2 0 1\n\n"
    "2\n0.25 0.75\n3\n0.1 0.3 0.6\n12\n0.9 0.8 0.7 0.4 0.2 0.05 0.1 0.2 0.3 0.6 0.8 0.95"
)
STANDARD = (
    "BAYES\n3\n2 2 3\n3\n1 0\n1 2\n3 0 2 1\n\n2\n0.25 0.75\n3\n0.1 0.3 0.6\n"
    "12\n0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.2 0.8 0.05 0.95"
)
# Its table sums to 1 along both axes, and is not symmetric.
ROTATION = "BAYES\n2\n3 3\n2\n1 0\n2 0 1\n\n3\n1.0 0.0 0.0\n9\n0.0 1.0 0.0 0.0 0.0 1.0 1.0 0.0 0.0"


def joint(instance):
    operands = [part for scope, logs in instance.model.factors for part in (np.exp(logs), scope)]
    return np.einsum(*operands, range(instance.n))


def without_trailing_spaces(text):
    return text.replace(" \n", "\n")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        (PYAGRUM_BAYES, "pyagrum"),
        (PYAGRUM_MARKOV, "pyagrum"),
        (PGMPY_BAYES, "pgmpy"),
        (without_trailing_spaces(PYAGRUM_MARKOV), "pyagrum"),
    ],
)
def test_a_file_that_proves_its_dialect_is_read_as_meant(write, text, dialect, line_end):
    for format in None, "uai", f"uai-{dialect}":
        instance = certify.load(write("a.uai", text.replace("\n", line_end)), format=format)
        assert joint(instance) == pytest.approx(JOINT)
        assert f"uai-{dialect}" in instance.notes[0]
        assert text.startswith("MARKOV") or "is normalised" in instance.notes[1]


@pytest.mark.parametrize(
    ("text", "dialect"), [(without_trailing_spaces(PYAGRUM_BAYES), "pyagrum"), (PGMPY_BAYES + "\n", "pgmpy")]
)
def test_a_file_that_hints_at_a_dialect_needs_the_option(write, text, dialect):
    path = write("a.uai", text)
    with pytest.raises(InputError, match=f"--format uai-{dialect} .* or uai-standard"):
        certify.load(path)
    assert joint(certify.load(path, format=f"uai-{dialect}")) == pytest.approx(JOINT)
    assert joint(certify.load(path, format="uai-standard")) != pytest.approx(JOINT)
    write("a.uai.evid", "1 1 0")
    assert_log_z(certify.load(path, format=f"uai-{dialect}"), arb("0.285").log())


def test_rows_that_sum_to_one_both_ways_prove_nothing(write):
    with pytest.raises(InputError, match="uai-pgmpy"):
        certify.load(write("a.uai", ROTATION))
    assert joint(certify.load(write("a.uai", ROTATION), format="uai-pgmpy"))[0].tolist() == [0, 0, 1]
    assert joint(certify.load(write("a.uai", ROTATION + "\n")))[0].tolist() == [0, 1, 0]


@pytest.mark.parametrize("comment", ["", " # C", "  # P(C | A, B)", "   # only this scope has a comment"])
def test_a_standard_file_is_read_as_the_standard_says(write, comment):
    instance = certify.load(write("a.uai", STANDARD.replace("3 0 2 1", "3 0 2 1" + comment)))
    assert joint(instance) == pytest.approx(JOINT)
    assert len(instance.notes) == 1


def test_a_hint_that_makes_no_difference_is_passed_over(write):
    chain = "BAYES\n2\n2 2\n2\n1 0   # A\n2 0 1   # B\n2 .5 .5\n4 .9 .1 .2 .8\n"
    assert joint(certify.load(write("a.uai", chain))).ravel() == pytest.approx([0.45, 0.05, 0.1, 0.4])


@pytest.mark.parametrize(("comment", "cause"), [("", "0 of the 1 tables"), ("# {2, 0, 0}", "line 7: .* does not list")])
def test_pyagrums_markov_tables_need_their_comments(write, comment, cause):
    with pytest.raises(InputError, match=cause):
        certify.load(write("a.uai", PYAGRUM_MARKOV.replace("# {2, 0, 1}", comment)))


@pytest.mark.parametrize("row", ["0.5 0.5000000000005", "0.5 0.4999999999999", "0.3333333333333333 0.6666666666666666"])
def test_rows_that_nearly_sum_to_one_promise_nothing(write, row):
    instance = certify.load(write("a.uai", f"BAYES 1 2 1 1 0 2 {row}"))
    assert instance.notes == ("rows of this Bayesian network sum to 1 to within 1e-12; they are taken as written",)


def test_decimals_that_sum_to_one_do_though_their_doubles_do_not(write):
    instance = certify.load(write("a.uai", "BAYES 1 4 1 1 0 4 0.7 0.1 0.1 0.1"))
    assert "log Z = 0" in instance.notes[0]
    assert_log_z(instance, 0)


def test_logarithms_promise_nothing(write):
    instance = certify.load(write("a.LG", "BAYES 1 2 1 1 0 2 -0.6931471805599453 -0.6931471805599453"))
    assert "log Z = 0" not in instance.notes[0]


def test_a_pgmpy_network_gets_the_same_notes():
    rounded = network()
    assert "log Z = 0" in certify.from_pgmpy(rounded).notes[1]
    rounded.get_cpds()[0].values[0, 1] = 0.12
    assert "miss a sum of 1 by up to 0.005" in certify.from_pgmpy(rounded).notes[1]
