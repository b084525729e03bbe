import json
import math

import numpy as np
import pytest
from flint import acb, arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.cli import theorems_report
from certify.errors import Rejected
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.rules.truncation import Truncation
from certify.solvers.guarantees import colouring
from certify.testing.strategies import ising_models
from tests.support import oracle

GENERAL = {"Theorem 4.2", "Theorem 4.3"}
SHARP = {"Theorem 4.1, sharp"}
PATH = {"kind": "ising", "n": 3, "couplings": [[0, 1, 1.0], [1, 2, 0.5]]}


def names(document):
    return {theorem.name for theorem in certify.theorems(document).theorems}


def assert_promises_kept(document):
    result, truth = certify.theorems(document, time_limit=60), oracle.log_z(document)
    assert result.notes == ()
    for theorem in result.theorems:
        assert theorem.rounding <= truth <= theorem.relaxation
        top, bottom = (arb(value) - theorem.baseline for value in (theorem.relaxation, theorem.rounding))
        assert top / bottom <= theorem.ratio <= theorem.factor
    verified = certify.verify(document, certify.Certificate.decode(result.certificate.encode()))
    assert verified.lower >= max(theorem.rounding for theorem in result.theorems)
    assert verified.upper == result.upper
    return {theorem.name: theorem for theorem in result.theorems}


@pytest.mark.containment
@settings(max_examples=25)
@given(ising_models(max_spins=9, min_spins=1))
def test_the_sandwich_and_the_promised_factors_hold(document):
    assert set(assert_promises_kept(document)) >= GENERAL


@pytest.mark.containment
@settings(max_examples=25)
@given(ising_models(max_spins=8, min_spins=1))
def test_they_hold_for_cuts_and_ferromagnets(document):
    document |= {"couplings": [[i, j, abs(w)] for i, j, w in document["couplings"]], "offset": 0}
    fields = document["fields"] = [-abs(h) for h in document.get("fields", [0] * document["n"])]
    found = assert_promises_kept(document)
    if document["kind"] == "cut":
        assert found["Observation 4.1"].baseline == pytest.approx(document["beta"] * sum(fields), abs=1e-8)
    else:
        assert found["Theorem 4.1, sharp"].ratio <= 1.8093
        assert ("Theorem 4.1" in found) == (not any(fields))


@pytest.mark.parametrize(
    ("change", "special"),
    [
        ({}, {"Theorem 4.1"} | SHARP),
        ({"fields": [1, 0, 2]}, SHARP),
        ({"fields": [1, 0, -2]}, set()),
        ({"beta": -1}, {"Observation 4.1"}),
        ({"kind": "cut"}, {"Observation 4.1"}),
        ({"kind": "cut", "couplings": [[0, 1, 1.0], [1, 2, -1.0]]}, set()),
        ({"kind": "cut", "couplings": [[0, 1, -1.0]]}, {"Theorem 4.1"} | SHARP),
    ],
)
def test_the_hypotheses_follow_the_signs(change, special):
    assert names(PATH | change) == GENERAL | special


@pytest.mark.containment
def test_a_ferromagnet_written_as_tables_is_recognised():
    document = {"kind": "factors", "states": [2, 2], "factors": [{"scope": [0, 1], "log_table": [3, 1, 1, 3]}]}
    found = assert_promises_kept(document)
    assert found["Theorem 4.1"].baseline == 2
    assert found["Theorem 4.1"].relaxation == pytest.approx(3 + 2 * math.log(2))


def test_other_models_and_tight_limits_get_notes():
    assert "Ising models" in certify.theorems(certify.generate("potts", 2)).notes[0]
    result = certify.theorems(certify.generate("grid", 30), memory=0.05)
    assert "trivial upper bound" in result.notes[-1]
    result = certify.theorems({"kind": "ising", "n": 2000}, memory=0.05)
    assert result.notes == ("Theorem 4.1: its rounding needs more time or memory",)
    assert ("", "promised factor 50, no ratio proved") in theorems_report.rows(result)


def test_the_report_shows_the_promise_and_the_ratio():
    result = certify.theorems(PATH | {"offset": 7})
    assert ("", "promised factor 1.81, proved ratio 1.80930, measured from the baseline 7") in theorems_report.rows(
        result
    )
    entry = json.loads(json.dumps(theorems_report.as_json(result)))["theorems"][0]
    assert (entry["name"], entry["factor"], entry["kept"]) == ("Theorem 4.1", 50, True)


@pytest.mark.parametrize(("periodic", "field", "colours"), [(False, 0.0, 2), (False, 1.0, 3), (True, 0.0, 3)])
def test_grids_get_few_colours(periodic, field, colours):
    model = certify.load(certify.generate("grid", 3, periodic=periodic, field=field)).model
    assert len(set(colouring(model, Budget()))) == colours


@given(ising_models(max_spins=6), st.integers(1, 3), st.integers(0, 99))
def test_any_vectors_give_a_lower_bound(document, rank, seed):
    model = certify.load(document).model
    proof = Truncation(colouring(model, Budget()), np.random.default_rng(seed).standard_normal(rank * (model.n + 1)))
    assert oracle.contains(check(model, proof, Budget()), oracle.log_z(document))


@pytest.mark.parametrize("rho", [-1.0, -0.6, 0.28, 0.96, 1.0])
@pytest.mark.parametrize("sign", [-1, 1])
def test_the_pair_moment_agrees_with_an_integral(rho, sign):
    t, spread = (2 * arb(2).log() + 2).sqrt(), (1 - arb(rho) ** 2).sqrt()

    tolerances = {"abs_tol": 1e-19, "rel_tol": 1e-19}

    def density(z):
        return (-z * z / 2).exp() / (2 * arb.pi()).sqrt()

    def ramp(x):  # E max(x + spread·z, 0)
        return x * (1 + (x / spread / arb(2).sqrt()).erf()) / 2 + spread * density(x / spread)

    def with_clipped(inner, outer):  # E clip(g/T)·f(g) for an odd f, which is `inner` up to T and `outer` beyond
        middle = acb.integral(lambda g, _: g / t * inner(g) * density(g), 0, t, **tolerances)
        return 2 * (middle + acb.integral(lambda g, _: outer(g) * density(g), t, 12, **tolerances)).real

    def partner(g):
        return (ramp(rho * g + t) - ramp(rho * g - t)) / t - 1

    second_moment = with_clipped(lambda g: g / t, lambda g: 1)
    moment = rho * second_moment if abs(rho) == 1 else with_clipped(partner, partner)
    model = certify.load({"kind": "ising", "n": 2, "couplings": [[0, 1, sign]]}).model
    proof = Truncation(np.array([0, 1, 0]), np.array([2, rho, 1, 0, math.sqrt(1 - rho**2), 0]))
    loss = sign * moment + 2 * (1 - second_moment) * arb(2).log() - check(model, proof, Budget()).lower
    assert 0 <= loss <= (1e-4 if abs(rho) > 0.9 else 1e-12)


@pytest.mark.parametrize(
    ("colours", "vectors"),
    [
        ([0, 0, 1, 2], [1, 1, 1, 1]),
        ([0, 1, 0, 0], [1, 1, 1, 1]),
        ([0, 1, 0], [1, 1, 1, 1]),
        ([0, 1, 0, 1], [1, 1, 1]),
        ([0, 1, 0, 1], []),
        ([0, 1, 0, 1], [1, 0, 1, 1]),
        ([0, 1, 0, 1], [1, math.nan, 1, 1]),
        ([0, 1, 0, 1], [1, 1e200, 1, 1]),
    ],
)
def test_bad_witnesses_are_rejected(colours, vectors):
    model = certify.load(PATH | {"fields": [1, 0, 0]}).model
    assert check(model, Truncation(np.array([0, 1, 0, 1]), np.ones(4)), Budget()).lower > 0
    with pytest.raises(Rejected):
        check(model, Truncation(np.array(colours), np.array(vectors, float)), Budget())
