"""What each format means."""

import csv
import gzip
import json
import math
import re
from decimal import Decimal
from itertools import combinations, product
from pathlib import Path

import msgspec
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.testing.strategies import factor_models, ising_models
from tests.formats import reference
from tests.formats.samples import BINARY, EDGES, FILES, Graph, lines, sample, saved
from tests.formats.values import assert_log_z, log_z
from tests.support import oracle

DATA = Path(__file__).parents[2] / "data"
BAYES = "BAYES\n2\n2 3\n2\n1 0\n2 0 1\n2\n.25 .75\n6\n.5 .25 .25\n.125 .125 .75\n"


@st.composite
def graphs(draw):
    n = draw(st.integers(2, 4))
    extra = draw(st.sets(st.sampled_from(list(combinations(range(n), 2)))))
    weights = st.decimals(-30, 30, places=draw(st.sampled_from((0, 3, 20))))
    pairs = sorted(extra | {(i, i + 1) for i in range(n - 1)})
    return Graph(n, [(*draw(st.permutations(pair)), draw(weights)) for pair in pairs])


@pytest.mark.containment
@settings(max_examples=10)
@given(graphs(), st.sampled_from((1.0, 0.3, -2.0)))
def test_every_format_gives_the_same_interval(tmp_path_factory, graph, beta):
    folder = tmp_path_factory.mktemp("formats")
    cut = {"kind": "cut", "n": graph.n, "couplings": graph.edges, "beta": Decimal(str(beta)) / 4}
    for writer, (name, format, whole) in FILES.items():
        if writer == "cnf" and beta < 0:
            continue
        (folder / name).write_bytes(sample(writer, graph))
        instance = certify.load(folder / name, format=format, beta=beta / 4 if writer == "cut" else beta)
        result = certify.check(instance, methods=["exact"])
        value = oracle.log_z(cut) - (0 if whole else oracle.ball(graph.half_total * 4 * cut["beta"]))
        assert oracle.contains(result, value), writer
        assert result.upper - result.lower < 1e-10


@pytest.mark.parametrize("writer", FILES)
@settings(max_examples=10)
@given(graphs())
def test_the_slack_covers_the_decimals_at_every_state(tmp_path_factory, writer, graph):
    name, format, _ = FILES[writer]
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(sample(writer, graph))
    model = certify.load(path, format=format).base
    reference.assert_same_energy(model, reference.read(path.read_bytes(), name, format))
    assert model.slack < 1e-12


@given(ising_models(max_spins=5) | factor_models(max_variables=4))
def test_our_json_holds_for_the_decimals_and_for_their_doubles(document):
    ball = log_z(certify.load(document))
    for value in oracle.log_z(document), oracle.log_z(document, oracle.as_written):
        assert ball == value if isinstance(value, float) else ball.contains(value)


def test_reading_the_offset_and_adding_to_it_are_both_charged():
    """The offset rounds down to 1 by nearly u, and so does its sum with the constant."""
    offset, constant = Decimal("1.000000000000000111"), Decimal("1.11e-16")
    factors = [{"scope": [], "log_table": [constant]}]
    model = certify.load({"kind": "factors", "states": [], "factors": factors, "offset": offset}).base
    assert offset + constant - Decimal(model.offset) <= Decimal(model.slack)


@pytest.mark.parametrize("writer", FILES)
def test_gzip_changes_nothing(write, writer):
    name, format, _ = FILES[writer]
    plain, packed = write(name, sample(writer)), write(name + ".gz", gzip.compress(sample(writer)))
    assert certify.load(plain, format=format).digest == certify.load(packed, format=format).digest


@pytest.mark.parametrize("writer", [writer for writer in FILES if writer not in BINARY])
def test_files_as_people_save_them(write, writer):
    name, format, _ = FILES[writer]
    clean = sample(writer)
    digest = certify.load(write(name, clean), format=format).digest
    saved_otherwise = [
        b"\xef\xbb\xbf" + clean,
        clean.replace(b"\n", b"\r\n"),
        clean.replace(b"\n", b"\r"),
        clean.replace(b" ", b" \t"),
        b"\n \n" + clean.replace(b"\n", b" \n\n  "),
        clean.rstrip(),
        re.sub(rb"(\d)\.(\d\d)\b", rb"\1.\g<2>0E+00", clean),
    ]
    if not name.endswith("json"):
        saved_otherwise += [clean.upper(), clean.lower(), clean.replace(b" -", " −".encode())]
        saved_otherwise += [re.sub(rb" 0\.(\d+)", rb" +.0\1D+01", clean), clean.replace(b"\n", b" # a remark\n")]
    for content in saved_otherwise:
        assert certify.load(write(name.upper(), content), format=format).digest == digest, content


@pytest.mark.parametrize("writer", ["ising", "uai", "coo", "qubo", "dimod", "bqpjson", "cnf", "mtx", "npz", "npy"])
def test_content_that_declares_its_format_needs_no_ending(write, writer):
    assert (
        certify.load(write("x", sample(writer))).digest == certify.load(write(FILES[writer][0], sample(writer))).digest
    )


@pytest.mark.parametrize(
    ("name", "content", "z"),
    [
        ("a.uai", "MARKOV 1 2 1 1 0 2 0.1 0.9", 1),
        ("a.uai", "MARKOV 1 2 2 1 0 1 0 2 2 3 2 2 3", 13),
        ("a.uai", "MARKOV 0 0", 1),
        ("a.uai", "c free, one-state, no scope\nMARKOV 3 5 1 2 2 0 2 2 1 1 7 2 1 2", 105),
        ("a.uai", "MARKOV 1 2 1 1 0 2 1e-320 0", "1e-320"),
        ("a.lg", "MARKOV 1 3 1 1 0 3 0 -inf 1e-999", 2),
        ("a.fg", "2\n\n2\n7 4\n2 3\n2\n1 5\n4 11\n\n1\n7\n2\n2\n0 1\n1 100\n", 511),
        ("a.coo", "# vartype=SPIN\n0 1 -1\n1 0 1\n", 4),
        ("a.cnf", "p cnf 3 0\n", 8),
        ("a.cnf", "p cnf 3 3\n1 1 -2 0 2 -2 3 0\n3\n0\n%\n0\n", 3),
        ("a.cnf", "p cnf 2 1\nc p weight -2 0.5 0\nc p weight 2 3 0\n1 2 0\n", "6.5"),
        ("a.json", '{"kind": "factors", "states": [2], "factors": [{"scope": [0], "log_table": [0, "-inf"]}]}', 1),
        ("a.json", '{"kind": "ising", "n": 2, "couplings": [[0.0, 1e0, 1e-999]]}', 4),
    ],
)
def test_small_files(write, name, content, z):
    assert_log_z(certify.load(write(name, content)), arb(z).log(), radius=1e-3 if z == "1e-320" else 1e-12)


def test_a_bias_in_exponent_form_is_not_dropped(write):
    instance = certify.load(write("a.coo", "0 1 1e-3\n"), format="coo-spin")
    assert_log_z(instance, (4 * arb("1e-3").cosh()).log())


def test_an_empty_clause_or_a_zero_constant_makes_z_zero(write):
    assert log_z(certify.load(write("a.cnf", "p cnf 1 1\n0\n"))) == -math.inf
    assert log_z(certify.load(write("a.uai", "MARKOV 1 2 1 0 1 0"))) == -math.inf


@pytest.mark.containment
@pytest.mark.parametrize("length", [8, 9, 14, 15, 40])
def test_long_clauses_keep_the_count(write, length):
    clause = [v if v % 3 else -v for v in range(1, length + 1)]
    instance = certify.load(write("a.cnf", lines(("p cnf", length, 2), (*clause, 0), (*clause[1:], -1, 0))))
    result = certify.check(instance, methods=["exact"])
    assert oracle.contains(result, arb(2**length - 2).log())
    assert result.upper - result.lower < 1e-10
    # Near 2⁴⁰ the interval cannot tell whether two assignments were left out, so look at one of them.
    falsifying = {abs(literal) - 1: int(literal < 0) for literal in clause}
    path = write("b.cnf", lines(("p cnf", length, 1), (*clause, 0)))
    assert log_z(certify.load(path, evidence=falsifying)) == -math.inf
    for variable in falsifying:
        assert_log_z(certify.load(path, evidence=falsifying | {variable: 1 - falsifying[variable]}), 0)


def test_unlisted_qubo_nodes_count_as_asked(write):
    path = write("a.qubo", "c offset : 3\np qubo 0 5 1 1\n1 1 0\n1 3 0\n")
    assert_log_z(certify.load(path, format="qubo-listed"), arb(4).log())
    assert_log_z(certify.load(path, format="qubo-all"), arb(32).log())
    assert "line 1" in certify.load(path, format="qubo-all").notes[-1]


def test_loops_and_repeated_edges_are_mentioned(write):
    instance = certify.load(write("a.mc", "2 3\n1 2 1\n2 1 2\n1 1 5\n"))
    assert_log_z(instance, (2 + 2 * arb(3).exp()).log())
    assert "loops" in instance.notes[1]
    assert "repeated" in instance.notes[2]


def test_the_unit_of_a_cut_is_known_only_when_the_energy_is_nothing_else(write):
    cut = {"kind": "cut", "n": 2, "couplings": [[0, 1, 3]]}
    for instance in certify.load(write("a.mc", "2 1\n1 2 3\n")), certify.load(cut | {"fields": [0, 0]}):
        assert reference.stored_energy(instance.base, (0, 1)) == 3 * instance.cut_unit
    for change in {"fields": [0, 1]}, {"offset": 1}, {"kind": "ising"}:
        assert certify.load(cut | change).cut_unit == 0


def test_matrices_as_scipy_writes_them(write):
    matrix = Graph(4, EDGES).matrix()
    digest = certify.from_matrix(matrix.toarray()).digest
    for layout, half in product(("csr", "csc", "coo"), (matrix, scipy.sparse.tril(matrix))):
        assert certify.load(write("a.npz", saved(scipy.sparse.save_npz, half.asformat(layout)))).digest == digest
    for form, symmetry in product((matrix, matrix.toarray()), ("general", "symmetric")):
        assert certify.load(write("a.mtx", saved(scipy.io.mmwrite, form, symmetry=symmetry))).digest == digest
    pattern = certify.load(write("a.mtx", saved(scipy.io.mmwrite, matrix, field="pattern")))
    assert pattern.digest == certify.from_matrix(matrix != 0).digest


@pytest.mark.parametrize(("evidence", "form"), [("1 1 2", "2014"), ("1\n1 2\n", "2014"), ("1\n1 1 2\n", "2010")])
def test_the_forms_of_evidence(write, evidence, form):
    path = write("a.uai", BAYES)
    given = certify.load(path, evidence=write("seen.txt", evidence))
    write("a.uai.evid", evidence)
    found = certify.load(path)
    for instance in given, found, certify.load(write("a.uai.gz", gzip.compress(BAYES.encode()))):
        assert_log_z(instance, arb("0.625").log())
        assert form in instance.notes[-1]
    assert "seen.txt" in given.notes[-1]
    assert "a.uai.evid" in found.notes[-1]
    assert "beside" in found.notes[-1]
    assert_log_z(certify.load(path, evidence=[]), 0)


@pytest.mark.parametrize("nothing", ["0", "1 0", ""])
def test_evidence_of_nothing(write, nothing):
    assert certify.load(write("a.uai", BAYES), evidence=write("e", nothing)).evidence == {}


def test_evidence_under_another_name_is_pointed_out_but_not_used(write):
    write("a.evid", "1 1 2")
    instance = certify.load(write("a.uai", BAYES))
    assert instance.evidence == {}
    assert "a.evid is not used" in instance.notes[-1]


def test_impossible_evidence(write):
    instance = certify.load(write("a.uai", "MARKOV 2 2 2 1 2 0 1 4 1 0 0 1"), evidence={0: 0, 1: 1})
    assert certify.check(instance).upper == -math.inf


def test_the_report_says_why_a_bayesian_network_has_log_z_zero(write, cli):
    assert "log Z = 0" in cli("check", write("a.uai", BAYES)).out
    assert_log_z(certify.load(write("a.uai", BAYES)), 0)
    rounded = certify.load(write("b.uai", BAYES.replace(".25 .75", ".33 .66")))
    assert_log_z(rounded, arb("0.99").log())
    assert "miss a sum of 1 by up to 0.01" in rounded.notes[0]


@pytest.mark.parametrize("evidence", [None, {1: 2}, [(np.int64(1), 2), (1, 2)], np.array([[1, 2]]), "path"])
def test_the_reading_repeats_the_options_and_nothing_else(write, evidence):
    path, beside = write("a.txt", BAYES), write("a.txt.evid", "1 0 1")
    given = write("e", "1 1 2") if isinstance(evidence, str) else evidence
    instance = certify.load(path, beta=np.float64(0.5), evidence=given)
    reading = json.loads(msgspec.json.encode(instance.reading))
    assert reading == {"beta": 0.5} | ({} if evidence is None else {"evidence": [[1, 2]]})
    assert certify.load(path, **reading).digest == instance.digest
    beside.unlink()
    assert (certify.load(path, **reading).digest == instance.digest) == (evidence is not None)


def test_claims_keep_every_digit(write):
    digits = "0.693147180559945309417232121458176568075500134360255"
    text = '{"kind": "ising", "name": "\\"claims\\": [", "n": 1, "claims" : [{"value": %s, "tolerance": 1e-999}]}'
    (claim,) = certify.load(write("a.json", text % digits)).claims
    assert (claim.number, claim.tolerance) == (Decimal(digits), Decimal("1e-999"))
    assert certify.load({"kind": "ising", "n": 1, "claims": [{"at_most": 0.1}]}).claims[0].number == Decimal("0.1")


def test_a_dict_may_hold_numpy_values():
    plain = {"kind": "ising", "n": 2, "couplings": [[0, 1, 0.5]], "fields": [1, 0.25]}
    arrays = {"n": np.int64(2), "couplings": np.array([[0, 1, 0.5]]), "fields": (np.int8(1), np.float32(0.25))}
    assert certify.load(plain | arrays).digest == certify.load(plain).digest


def test_lines_are_counted_across_the_pieces_of_a_long_file(write):
    with pytest.raises(certify.InputError, match="line 200002: 'x' is not a number"):
        certify.load(write("a.mc", "2 200001\n" + "1 2 0.125\n" * 200_000 + "1 2 x\n"))


def test_the_claims_in_data_are_true():
    instance = certify.load(DATA / "claims.json")
    ball = log_z(instance)
    assert [claim.verdict(float(ball.lower()), float(ball.upper())) for claim in instance.claims] == ["proved"] * 3


def test_every_corpus_file_is_read(corpus):
    rows = list(csv.DictReader((corpus / "reference.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        model = certify.load(corpus / row["file"]).base
        assert model.n == int(row["n"])
        assert model.slack < 1e-9
        if len(model.values) < 5000:
            reference.assert_same_energy(model, reference.read((corpus / row["file"]).read_bytes(), "uai"), 2)


@pytest.mark.parametrize(("graph", "converted"), [("G14.txt", "G14"), ("g05_60.0",) * 2, ("pm1s_100.0",) * 2])
def test_corpus_graphs_agree_with_their_uai_forms(corpus, graph, converted):
    cut = certify.load(corpus / "edge-lists" / graph, format="maxcut").model
    tables = certify.load(corpus / "uai" / f"{converted}.uai").model.as_ising
    assert np.allclose(cut.matrix(), tables.matrix(), rtol=0, atol=1e-12)
    assert cut.offset == -cut.couplings.sum()


def test_normalised_rows_do_not_promise_log_z_zero_on_a_cycle(write):
    copies = certify.load(write("a.uai", "BAYES 2 2 2 2 2 1 0 2 0 1 4 1 0 0 1 4 1 0 0 1"))
    assert_log_z(copies, arb(2).log())
    assert "if it has no directed cycle" in copies.notes[0]
