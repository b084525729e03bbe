"""Bad input is refused with the file, the place and the cause."""

import gzip
import io
import zipfile

import numpy as np
import pytest

import certify
from certify.errors import InputError
from certify.formats import source
from tests.formats.damage import trial
from tests.formats.samples import sample, saved

UAI = "MARKOV\n2\n2 3\n2\n1 0\n2 0 1\n2\n1 2\n6\n1 2 3\n4 5 6\n"
MTX = "%%MatrixMarket matrix coordinate real "


def ising(rest):
    return f'{{"kind": "ising", "n": 2, {rest}}}'


def factor(rest):
    return f'{{"kind": "factors", "states": [2, 3], "factors": [{{"scope": [], "table": [1]}}, {{{rest}}}]}}'


def changed(writer, old, new):
    assert old.encode() in sample(writer)
    return sample(writer).replace(old.encode(), new.encode(), 1)


REFUSALS = {
    "json": [
        ("", "the file is empty"),
        ('{"kind": "ising",\n "n": 2,}', "line 2, column ", "malformed JSON"),
        ('{"kind": "ising", "n": 2', "line 1, column 25", "ends too soon"),
        ('{"kind": "ising", "n": 2}'.encode("utf-16"), "line 1", "not UTF-8"),
        ("[1]", "$: expected an object"),
        ('{"n": 2}', "'kind' is missing"),
        ('{"kind": "Ising", "n": 2}', "$.kind", "did you mean 'ising'"),
        ('{"kind": "ising", "n": 2.5}', "$.n", "whole number"),
        ('{"kind": "ising", "n": true}', "$.n", "found true"),
        ('{"kind": "ising", "n": 1e12}', "$.n", "10,000,000"),
        (ising('"coupling": []'), "unknown key 'coupling'; did you mean 'couplings'"),
        (ising('"states": [2, 2]'), "unknown key 'states'"),
        (ising('"n": 3'), "$: the key 'n' is given twice"),
        (ising('"couplings": [[0, 1, 1], [0, 2, 1]]'), "$.couplings[1][1]", "2 is out of range"),
        (ising('"couplings": [[-1, 1, 1]]'), "$.couplings[0][0]", "-1 is out of range"),
        (ising('"couplings": [[1e-999, 1, 1]]'), "$.couplings[0][0]", "whole number"),
        (ising('"couplings": [[1, 1, 1]]'), "$.couplings[0][1]", "self-coupling"),
        (ising('"couplings": [[0, 1, NaN]]'), "$.couplings[0][2]", "nan"),
        (ising('"couplings": [[0, 1, "1"]]'), "$.couplings[0][2]", "expected a number"),
        (ising('"couplings": [[0, 1, 1e999]]'), "$.couplings[0][2]", "limit of 1e+100"),
        (ising('"couplings": [[0, 1], [0, 1, 1, 1]]'), "$.couplings[0]", "expected 3 numbers"),
        (ising('"couplings": [0, 1, 1]'), "$.couplings[0]", "expected a list"),
        (ising('"fields": [1]'), "$.fields", "expected 2 numbers"),
        (ising('"fields": [1e100, 1e100]'), "at most 1e+100"),
        (ising('"beta": Infinity'), "$.beta", "finite"),
        (ising('"name": 1'), "$.name", "expected a string"),
        (ising('"claims": [{"atmost": 1}]'), "$.claims[0]", "did you mean 'at_most'"),
        (ising('"claims": [{"value": 1}]'), "$.claims[0]", "'tolerance'"),
        (ising('"claims": [{"value": 1, "tolerance": -1}]'), "$.claims[0].tolerance", "0 or more"),
        (ising('"claims": [{"at_most": NaN}]'), "$.claims[0].at_most", "finite"),
        (ising('"claims": [{"at_most": 1, "at_most": 2}]'), "$.claims[0]", "twice"),
        (ising('"claims": [{"at_most": 1e99999999999999999999}]'), "$.claims", "exponent"),
        (ising('"cl\\u0061ims": [{"at_most": 1}]'), "without escapes"),
        (ising('"name": ' + "[" * 100_000), "nested"),
        (ising('"offset": ' + "1" * 5000), "digits"),
        (factor('"scope": [0], "table": [1]'), "$.factors[1].table", "has 1 entries, but its scope needs 2"),
        (factor('"scope": [0], "table": [1, -2]'), "$.factors[1].table[1]", "-2 is negative"),
        (factor('"scope": [0], "table": [1, 1e-400]'), "$.factors[1].table[1]", "range of doubles"),
        (factor('"scope": [0], "log_table": [1, -1e400]'), "$.factors[1].log_table[1]", "limit"),
        (factor('"scope": [0], "table": [1, 1], "log_table": [0, 0]'), "$.factors[1]", "either"),
        (factor('"scope": [0], "scope": [0], "table": [1, 1]'), "$.factors[1]", "'scope' is given twice"),
        (factor('"scope": [0, 0], "table": [1, 1, 1, 1]'), "$.factors[1].scope[1]", "twice"),
        (factor('"scope": [2], "table": [1]'), "$.factors[1].scope[0]", "out of range"),
        (factor('"scope": [0], "table": [1, 0]')[:-1] + ', "beta": -1}', "beta is negative"),
        (changed("dimod", "3.0.0", "4.0.0"), "$.version.bqm_schema"),
        (changed("dimod", "BINARY", "INTEGER"), "$.variable_type"),
        (changed("dimod", '["v", 1]', '["v", 0]'), "$.variable_labels", "twice"),
        (changed("dimod", "[0, 2, 0, 3]", "[0, 2, 0]"), "differ in length"),
        (changed("dimod", "[0, 2, 0, 3]", "[1, 2, 0, 3]"), "$.quadratic_tail[0]", "self-coupling"),
        (changed("dimod", '"offset"', '"num_variables": 9, "offset"'), "$.num_variables", "4 are listed"),
        (changed("bqpjson", '"id_head": 5', '"id_head": 6'), "$.quadratic_terms[0].id_head", "not in variable_ids"),
        (changed("bqpjson", '"id_head": 5', '"id_head": 0'), "$.quadratic_terms[0]", "self-coupling"),
        (changed("bqpjson", '"id_head": 5', '"id_head": 10'), "$.quadratic_terms[2]", "twice"),
        (changed("bqpjson", '"scale": 0.1', '"scale": -1'), "$.scale", "negative"),
    ],
    "uai": [
        ("MARKOF 0 0", "line 1", "MARKOV or BAYES"),
        (UAI[:-3], "line 11", "table 1, which is truncated to 5 of 6"),
        (UAI.replace("1 2\n6", "1\n6"), "line 10", "table 0, from line 7, is truncated"),
        (UAI + "7\n", "line 12", "left over"),
        (UAI.replace("4 5", "4 -5"), "line 11", "-5 is negative"),
        (UAI.replace("4 5", "4 nan"), "line 11", "nan"),
        (UAI.replace("4 5", "4 1e-400"), "line 11", "range of doubles"),
        (UAI.replace("4 5", "4 -1e-400"), "line 11", "range of doubles"),
        (UAI.replace("4 5", "4 0,5"), "line 11", "'0,5' is not a number", "point"),
        (UAI.replace("4 5", "4 0_5"), "line 11", "'0_5' is not a number"),
        (UAI.replace("2 0 1", "2 0 2"), "line 6", "variable 2 is out of range"),
        (UAI.replace("2 0 1", "2 1 1"), "line 6", "twice"),
        (UAI.replace("2 3", "2 0", 1), "line 3", "states 0 is out of range"),
        (UAI.replace("1 0", "1.5 0"), "line 5", "whole number"),
        ("MARKOV 99999999999", "10,000,000"),
        ("MARKOV 1 2 1e300", "ends too soon"),
        ("MARKOV 2 20000000 20000000 0", "30,000,000"),
        ("MARKOV 2 10000 10000 1\n2 0 1", "line 2", "30,000,000"),
        ("MARKOV 1 20000000 2 1 0 1 0", "table entries", "30,000,000"),
    ],
    "lg": [("MARKOV 1 2 1 1 0 2 0\n-1e999", "line 2", "limit"), ("MARKOV 1 1 1 1 0 1 inf", "finite")],
    "fg": [
        ("1\n1\n0\n2\n2\n0 1\n", "line 6", "truncated"),
        ("1\n1\n0\n2\n1\n2 1\n", "line 6", "index 2 is out of range"),
        ("1\n1\n0\n2\n2\n0 1\n0 1\n", "line 7", "twice"),
        ("2\n1 5 2 0\n1 5 3 0\n", "line 3", "variable 5 has 3 states here, but had 2"),
    ],
    "mc": [
        ("2 2\n1 2 1\n", "line 2", "1 of 2"),
        ("2 1\n1 2 1\n1 2 1\n", "line 3", "announces only 1"),
        ("2 1\n0 1 1\n", "line 2", "vertex 0 is out of range: it must be from 1 to 2"),
        ("2 2\n1 2\n1 1 2 1\n", "line 2", "expected 3 numbers"),
        ("2 1\nfrom to weight\n1 2 1\n", "line 2", "'from' is not a number"),
        ("2 1\n1;2;1\n", "line 2", "separate numbers with spaces"),
    ],
    "qpbo": [("2 2\n1 2 1\n2 1 1\n", "line 3", "twice"), ("-2 1\n1 1 1\n", "line 2", "constant or a field")],
    "txt": [("2 1\n1 2 1\n", "--format maxcut", "biqmac-quadratic"), ("0 1 1\n", "--format")],
    "coo": [
        ("0 1 1\n", "coo-spin or coo-binary"),
        ("# vartype=INTEGER\n0 1 1\n", "line 1", "SPIN or BINARY"),
        ("# vartype=SPIN\n# vartype=BINARY\n0 1 1\n", "line 2", "SPIN was given"),
        ("# vartype=SPIN\na b 1\n", "line 2", "not a number"),
        ("# vartype=SPIN\n9007199254740993 1 1\n", "line 2", "out of range"),
    ],
    "qubo": [
        ("p qubo 0 3 1 1\n0 0 1\n0 1 1\n", "line 1", "qubo-listed"),
        ("p qubo 0 2 0 2\n0 1 1\n1 0 1\n", "line 3", "twice"),
        ("p qubo 0 2 2 0\n0 0 1\n0 1 1\n", "line 1", "nNodes is 2"),
    ],
    "cnf": [
        ("p cnf 2 1\n1 3 0\n", "line 2", "literal 3 is out of range"),
        ("p cnf 2 2\n1 2 0\n", "line 1", "announces 2 clauses"),
        ("p cnf 2 1\n1 2\n", "line 2", "no final 0"),
        ("p cnf 2 1\nx1 2 0\n", "line 2", "parity constraint"),
        ("p cnf 2 0\nc p show 1 0\n", "line 2", "projection"),
        ("p cnf 2 0\nc p ind 1 0\n", "line 2", "projection"),
        ("p cnf 2 0\nc p weights 1 0.3 0\n", "line 2", "weights in a form"),
        ("c ind 1 0\np cnf 2 0\n", "line 1", "projection"),
        ("p cnf 2 0\nc p weight 1 0.3 0\n", "line 2", "negation has none"),
        ("p cnf 2 0\nc p weight 1 0.3 0\nc p weight -1 -1 0\n", "line 3", "negative"),
    ],
    "mtx": [
        (MTX + "skew-symmetric\n2 2 0\n", "line 1", "general or symmetric"),
        (MTX + "general\n2 3 0\n", "line 2", "square"),
        (MTX + "general\n2 2 2\n1 2 1\n2 1 2\n", "line 3", "mirror image"),
        (MTX + "general\n3 3 3\n1 2 1\n2 1 1\n3 1 1\n", "line 5", "mirror image"),
        (MTX + "symmetric\n2 2 2\n1 2 1\n2 1 1\n", "line 4", "twice"),
        (MTX + "symmetric\n2 2 1\n1 1 1\n", "line 3", "diagonal"),
    ],
    "npz": [
        (saved(np.savez, J=np.array([[None]])), "allow_pickle"),
        (saved(np.savez, J=np.zeros((2, 2)), H=np.zeros(2)), "did you mean 'h'"),
        (saved(np.savez, J=np.zeros((2, 2)), h=np.zeros(3)), "h: expected 2 numbers"),
        (saved(np.savez, J=np.zeros((2, 3))), "square"),
        (saved(np.savez, J=np.zeros((2, 2), complex)), "real numbers"),
        (saved(np.savez, J=[[0, np.nan], [0, 0]]), "J[0][1]", "nan"),
        (sample("npz")[:-30], "cannot be read as NumPy arrays"),
    ],
    "uai.gz": [(gzip.compress(UAI.encode())[:-3], "gzip data is damaged")],
}
CASES = [(ending, content, words) for ending, cases in REFUSALS.items() for content, *words in cases]


def assert_refused(path, words, load):
    with pytest.raises(InputError) as refusal:
        load()
    message = str(refusal.value)
    assert message.startswith(f"{path}: ")
    assert all(word in message for word in words), message


@pytest.mark.parametrize(("ending", "content", "words"), CASES, ids=[f"{c[0]}: {c[2][-1]}" for c in CASES])
def test_bad_files(write, ending, content, words):
    path = write(f"a.{ending}", content)
    assert_refused(path, words, lambda: certify.load(path))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1\n1 3\n", ["line 2", "state 3 is out of range: it must be from 0 to 2"]),
        ("1 2 0", ["line 1", "variable 2 is out of range"]),
        ("2\n0 0\n0 1", ["line 2", "another state"]),
        ("2 0 0 1", ["ends too soon"]),
        ("1 0 0 1 1", ["left over"]),
        ("2\n0\n1 1 0\n", ["2 samples"]),
    ],
)
def test_bad_evidence(write, content, words):
    path = write("a.uai.evid", content)
    assert_refused(path, words, lambda: certify.load(write("a.uai", UAI)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "max-cut"}, "did you mean 'maxcut'"),
        ({"beta": float("nan")}, "beta is nan"),
        ({"beta": "1"}, "expected a number"),
        ({"evidence": {0: 2}}, "state 2 is out of range"),
        ({"evidence": [(0, 1, 1)]}, "expected 2 numbers"),
        ({"evidence": 3}, "expected a list"),
        ({"evidence": "absent"}, "absent: cannot be read"),
    ],
)
def test_bad_options(write, options, message):
    with pytest.raises(InputError, match=message):
        certify.load(write("a.uai", UAI), **options)


def test_the_limits_count_what_is_decompressed(write, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("J.npy", bytes(5000))
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    monkeypatch.setattr(source, "MAX_NUMBERS", 100)
    for name, content, limit in (
        ("a.uai.gz", gzip.compress(bytes(5000)), "limit of 1,000 bytes"),
        ("a.npz", archive.getvalue(), "limit of 1,000 bytes"),
        ("a.uai", "MARKOV" + " 1" * 101, "numbers than the limit of 100"),
        ("a.json", ising(f'"fields": {[0] * 101}'), "values than the limit of 100"),
    ):
        with pytest.raises(InputError, match=limit):
            certify.load(write(name, content))


def test_the_command_prints_one_harmless_line(write, cli):
    result = cli("check", write("a.json", ising('"\\u001b[2J": 1')))
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert "\x1b" not in result.err


def test_damaged_files(tmp_path):
    outcomes = [trial(seed, tmp_path)[1] for seed in range(2400)]
    assert min(outcomes.count("refused"), outcomes.count("compared")) > 300
