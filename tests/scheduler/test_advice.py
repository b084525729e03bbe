"""No side stays trivial for want of a cheap bound, and a wide answer says why."""

import itertools
import re
import sys

import numpy as np
import pytest
from hypothesis import given

import certify
from certify.kernel.budget import Budget
from certify.rules.sdp import Sdp
from certify.solvers import exact, first
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import solved

PAIR = {"kind": "ising", "n": 2, "couplings": [[0, 1, 0.5]]}


def tables(states, scopes, table):
    n = 1 + max(map(max, scopes))
    return {"kind": "factors", "states": [states] * n, "factors": [{"scope": list(s), "table": table} for s in scopes]}


def grid_scopes(side):
    return [pair[:2] for pair in certify.generate("grid", side)["couplings"]]


@pytest.mark.containment
@given(factor_models())
def test_equal_weights_bound_any_model_from_above(document):
    solved(document, first.mini_bucket)


@pytest.mark.containment
@pytest.mark.parametrize("solve", [first.quadratic, first.mean_field, lambda *given: first.incomplete(*given, "upper")])
@given(document=ising_models(min_spins=1, scales=(1e-6, 0.3, 3.0, 1e3)))
def test_the_cheap_bounds_for_spins_are_true(solve, document):
    solved(document, solve)


@pytest.mark.parametrize(
    "document",
    [
        certify.generate("sk", 500, coupling=2),
        certify.generate("lattice", 12, shuffle=True),
        tables(2, grid_scopes(40), [1, 1, 1, 0]),
        tables(70, list(itertools.combinations(range(8), 2)), (1 + 300 * np.eye(70)).ravel().tolist()),
    ],
    ids=["dense", "sparse", "zeros", "many states"],
)
def test_even_the_shortest_limit_gives_a_bound_on_both_sides(document, machine):
    machine.clock.tick = 1e-4
    assert "trivial" not in certify.check(document, time_limit=0.001).methods.values()


def test_the_advised_time_is_enough_for_exact():
    model = certify.generate("sk", 35)
    (note,) = certify.check(model, time_limit=0.2).notes
    seconds, limit = map(float, re.fullmatch(r"exact needs about (.*) s: try --time-limit (.*)", note).groups())
    assert 0.2 < seconds < limit < 3 * seconds
    assert exact.plan(certify.load(model).model, Budget().within(0.85 * limit)) is not None


def test_a_method_that_is_short_of_memory_says_how_much_would_do():
    model = certify.generate("sk", 300)
    (note,) = certify.check(model, methods="logdet", memory=0.05).notes
    memory = float(re.fullmatch(r"logdet gave no bound: it needs more memory: try --memory (.*)", note)[1])
    assert certify.check(model, methods="logdet", memory=memory).methods["upper"] == "logdet"


def test_a_lattice_that_the_sweep_could_settle_says_so(machine):
    machine.speeds = machine.speeds.times(0.1)
    notes = certify.check(certify.generate("grid", 30), time_limit=1.5, methods="incomplete", memory=0.1).notes
    assert re.match(r"the boundary sweep, which is nearly exact, needs about [\d.]+ s", notes[0])


def test_a_model_beyond_exact_says_whether_time_would_help():
    (note,) = certify.check(certify.generate("sk", 80), time_limit=0.3).notes
    assert re.match("no exact method is in reach, and .*time", note)


def test_an_answer_that_is_narrow_enough_needs_no_note():
    assert certify.check(PAIR).notes == certify.check(certify.generate("sk", 80), width=50).notes == ()


def test_a_method_that_is_for_other_models_says_which():
    (note,) = certify.check(tables(3, [(0, 1)], [1] * 8 + [2]), methods="quadratic").notes
    assert note == "quadratic gave no bound: it is for binary pairwise models without zeros"


def test_a_rejected_proof_is_reported_as_one(monkeypatch):
    monkeypatch.setattr("certify.solvers.relaxations.spectral.improved", lambda *_: Sdp(np.ones(99)))
    result = certify.check(PAIR, methods="sdp")
    assert oracle.contains(result, oracle.log_z(PAIR))
    assert [note.split(":")[0] for note in result.notes] == ["the checker rejected a proof by sdp"]


def test_an_scs_that_cannot_be_imported_is_the_machine_s_fault(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "scs", None)
    run = cli("check", "data/sk_20.json", "--solver", "scs")
    assert (run.status, "SCS cannot be imported" in run.err) == (4, True)


def test_no_point_of_a_sweep_starves():
    curves = certify.sweep(certify.generate("sk", 60), np.linspace(0.5, 1.5, 7), time_limit=0.1)
    assert [len(proofs) for proofs in curves.certificate.statement.proofs] == [2] * 9  # a knot beyond each end
