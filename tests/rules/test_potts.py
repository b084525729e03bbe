import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import certify
from certify.errors import Rejected, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.rules.indicators import Encoding, Indicators
from certify.rules.potts_sdp import PottsSdp
from certify.rules.rule import Trivial
from certify.solvers import potts
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations import spectral
from certify.testing.strategies import factor_models
from tests.rules.memory import assert_demands_what_it_takes
from tests.support import oracle
from tests.support.solving import solved

PAIRWISE = factor_models(max_variables=5, max_states=4, max_arity=2)


def mixed_model(seed, states=(3, 2, 4, 3), zeros=0.0):
    random = np.random.default_rng(seed)
    scopes = [[0], [2], [1, 0], *map(list, itertools.combinations(range(len(states)), 2))]
    tables = [np.exp(2 * random.standard_normal(math.prod(states[v] for v in scope))) for scope in scopes]
    tables = [table * (random.random(len(table)) >= zeros * (len(table) > 4)) for table in tables]
    factors = [{"scope": scope, "table": table.tolist()} for scope, table in zip(scopes, tables, strict=True)]
    return {"kind": "factors", "states": list(states), "factors": factors}


def optimum_by_cvxpy(document, method, pairwise):
    """The primal, over the second moments of 1 and of the indicators of all states but the first."""
    states = document["states"]
    starts = np.cumsum([1] + [m - 1 for m in states])
    unit = np.eye(starts[-1])
    forms = [np.vstack((unit[0] - unit[a:b].sum(axis=0), unit[a:b])) for a, b in itertools.pairwise(starts)]
    moments = cp.Variable(unit.shape, PSD=True)
    constraints = [moments[0, 0] == 1]
    constraints += [moments[a:b, a:b] == cp.diag(moments[0, a:b]) for a, b in itertools.pairwise(starts)]
    if pairwise:
        constraints += [a @ moments @ b.T >= 0 for a, b in itertools.combinations(forms, 2)]
    objective = 0
    for factor in document["factors"]:
        scope, table = factor["scope"], np.array(factor["table"])
        chances = cp.vec(forms[scope[0]] @ moments @ (forms[scope[1]].T if scope[1:] else unit[:, :1]), order="C")
        objective += chances @ np.log(np.where(table > 0, table, 1))
        constraints += [chances[k] == 0 for k in np.flatnonzero(table == 0)]
    if method == "sdp":
        objective += np.log(states).sum()
    else:
        noise = np.diag(np.arange(len(unit)) > 0) / 12
        objective += (cp.log_det(moments + noise) + (len(unit) - 1) * math.log(2 * math.pi * math.e)) / 2
    return cp.Problem(cp.Maximize(objective), constraints).solve(cp.CLARABEL)


@pytest.mark.containment
@given(PAIRWISE, st.sampled_from(["sdp", "logdet", "gaussian"]), st.sampled_from([None, "pairwise"]))
def test_the_bounds_contain_log_z(document, method, inequalities):
    ledger = solved(document, potts.solve, seconds=0.05, method=method, inequalities=inequalities)
    assert method in ledger.by_method or ledger.model.n == 0 or ledger.model.offset == -math.inf


@settings(max_examples=80)
@given(PAIRWISE, st.integers(0, 99), st.sampled_from([0.0, 1e-3, 1.0, 1e6]))
def test_any_encoding_keeps_the_energy_of_every_possible_state(document, seed, size):
    instance, random = certify.load(document), np.random.default_rng(seed)
    graph = instance.model.as_factors
    if graph.offset == -math.inf:
        return
    ends = np.cumsum(graph.states)
    pairs = np.column_stack((ends - 1, ends - 2)).ravel()
    fillers = size * random.standard_normal(np.isinf(graph.values).sum())
    encoding = Encoding(fillers, pairs, size * random.standard_normal(graph.n))
    spins = encoding.spins(graph, Budget())
    for state, weight in oracle.weights(document).items():
        if weight > 0:
            x = [1 if s == a else -1 for s, m in zip(state, document["states"], strict=True) for a in range(1, m)]
            terms = [spins.offset, *(spins.fields * x), *(spins.couplings * np.prod(np.take(x, spins.pairs), axis=1))]
            assert abs(sum(map(oracle.ball, terms)) - weight.log()) <= spins.slack + graph.slack
    for proof in (Indicators(encoding, Trivial()), PottsSdp(encoding, size * random.standard_normal(spins.n + 1))):
        assert oracle.contains(check(graph, proof, Budget()), oracle.log_z(document))


@pytest.mark.containment
@pytest.mark.parametrize("method", ["sdp", "logdet"])
@pytest.mark.parametrize(("zeros", "inequalities"), [(0.0, None), (0.0, "pairwise"), (0.12, None)])
def test_the_optimum_agrees_with_cvxpy(method, zeros, inequalities):
    document = mixed_model(1, zeros=zeros)
    ledger = solved(document, potts.solve, seconds=60, method=method, inequalities=inequalities)
    assert ledger.by_method[method].upper == pytest.approx(optimum_by_cvxpy(document, method, inequalities), abs=2e-3)


@pytest.mark.containment
@pytest.mark.parametrize("method", ["sdp", "logdet", "gaussian"])
def test_two_states_give_the_ising_bound(method):
    document = mixed_model(2, states=(2,) * 5)
    ours, theirs = (solved(document, solve, 60, method=method) for solve in (potts.solve, spectral.solve))
    assert ours.by_method[method].upper == pytest.approx(theirs.by_method[method].upper, abs=1e-4)


@pytest.mark.containment
@pytest.mark.parametrize("method", ["sdp", "logdet"])
def test_the_certificate_verifies(method):
    document = mixed_model(3, states=(3,) * 7, zeros=0.05)
    result = certify.check(document, methods=method, time_limit=60)
    assert result.methods["upper"] == method
    assert certify.verify(document, certify.Certificate.decode(result.certificate.encode())).upper == result.upper


@pytest.mark.parametrize(
    "change",
    [
        {"pairs": [0, 3], "multipliers": [-1.0]},
        {"pairs": [1, 1], "multipliers": [-1.0]},
        {"pairs": [0, 12], "multipliers": [1.0]},
        {"pairs": [-1, 0], "multipliers": [1.0]},
        {"pairs": [0, 1], "multipliers": [math.nan]},
        {"pairs": [0, 1], "multipliers": [-math.inf]},
        {"pairs": [0, 1, 2]},
        {"fillers": [0.0]},
    ],
)
def test_bad_encodings_are_rejected(change):
    graph = certify.load(mixed_model(0)).model
    encoding = Encoding(np.empty(0), np.array([0, 1]), np.array([-1.0]))
    for prove in (lambda encoding: Indicators(encoding, Trivial()), lambda encoding: PottsSdp(encoding, np.ones(9))):
        assert check(graph, prove(encoding), Budget()).upper < math.inf
        with pytest.raises(Rejected):
            check(graph, prove(replace(encoding, **{key: np.array(value) for key, value in change.items()})), Budget())


def test_larger_factors_and_models_are_refused():
    proof = Indicators(Encoding(np.empty(0), np.empty(0, np.int64), np.empty(0)), Trivial())
    triple = {"kind": "factors", "states": [2, 2, 3], "factors": [{"scope": [0, 1, 2], "table": [1] * 11 + [2]}]}
    with pytest.raises(Rejected, match="at most two"):
        check(certify.load(triple).model, proof, Budget())
    ledger = Ledger(certify.load(triple).model, Budget())
    potts.solve(ledger, Budget(), method="sdp")
    assert (ledger.by_method, ledger.setbacks.rejections) == ({}, [])
    with pytest.raises(TooLarge):
        check(certify.load({"kind": "factors", "states": [100_000], "factors": []}).model, proof, Budget())


def test_the_encoding_keeps_to_the_memory():
    graph = certify.load({"kind": "factors", "states": [300], "factors": [{"scope": [0], "table": [2] * 300}]}).model
    encoding = Encoding(np.empty(0), np.empty(0, np.int64), np.empty(0))
    assert_demands_what_it_takes(graph, Indicators(encoding, Trivial()))
