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
from certify.kernel.goal import Goal
from certify.kernel.proof import check
from certify.rules.rule import Trivial
from certify.rules.sum_of_squares import SumOfSquares
from certify.solvers import hierarchy
from certify.testing.strategies import ising_models
from tests.rules.memory import assert_demands_what_it_takes
from tests.support import oracle
from tests.support.solving import solved

# Its sum is odd, so the pentagon's energy is at most 2. Level 1 and the triangles allow 5/2.
PENTAGON = {"kind": "ising", "n": 5, "couplings": [[i, j, -1.0] for i, j in itertools.combinations(range(5), 2)]}


@pytest.fixture(autouse=True)
def _finer_ticks(machine):
    """The child proof has half a second whatever the limit, and needs some thousands of steps to converge."""
    machine.clock.tick /= 20


def upper(document, method, level=1, local=0, seconds=60):
    ledger = solved(document, hierarchy.solve, seconds, method=method, level=level, local=local)
    assert method in ledger.by_method
    return ledger.by_method[method].upper


def optimum_by_cvxpy(document, level, local):
    """The slides' log-determinant program, with one variable for each set of spins."""
    n = document["n"]
    sets = [frozenset(spins) for k in range(n + 1) for spins in itertools.combinations(range(n), k)]
    mean = dict(zip(sets, [1, *cp.Variable(len(sets) - 1)], strict=True))
    basis = [spins for spins in sets if len(spins) <= level]
    matrix = cp.bmat([[mean[a ^ b] for b in basis] for a in basis])
    constraints = [matrix >> 0]
    for spins in (spins for spins in sets if len(spins) == local + 1):
        parts = [part for part in sets if part <= spins]
        constraints += [sum((-1) ** len(part & down) * mean[part] for part in parts) >= 0 for down in parts]
    energy = sum(w * mean[frozenset((i, j))] for i, j, w in document["couplings"])
    energy += sum(h * mean[frozenset([i])] for i, h in enumerate(document["fields"]))
    entropy = cp.log_det(matrix[: n + 1, : n + 1] + np.diag([0] + [1 / 3] * n)) + n * math.log(math.pi * math.e / 2)
    return cp.Problem(cp.Maximize(energy + entropy / 2), constraints).solve(cp.SCS, eps=1e-7)


@pytest.mark.containment
@settings(max_examples=25)
@given(ising_models(max_spins=6), st.sampled_from(["sdp", "logdet", "gaussian"]), st.integers(1, 3), st.integers(0, 4))
def test_the_bounds_contain_log_z(document, method, level, local):
    ledger = solved(document, hierarchy.solve, 0.03, method=method, level=level, local=local)
    assert method in ledger.by_method or document["n"] == 0


@pytest.mark.containment
@settings(max_examples=25)
@given(ising_models(max_spins=5, min_spins=1), st.booleans())
def test_the_top_level_reaches_the_integer_optimum(document, by_lasserre):
    n = document["n"]
    best = max(float(weight.log()) for weight in oracle.weights(document).values())
    bound = upper(document, "sdp", level=n) if by_lasserre else upper(document, "sdp", local=max(n - 1, 1))
    size = 1 + sum(abs(w) for *_, w in document["couplings"]) + sum(map(abs, document.get("fields", [])))
    assert 0 <= bound - (best + n * math.log(2)) <= 1e-5 * size


@pytest.mark.containment
def test_the_levels_are_strictly_nested():
    relaxed = [upper(PENTAGON, "sdp", *levels) - 5 * math.log(2) for levels in ((1, 0), (1, 2), (2, 0), (3, 0), (1, 4))]
    assert relaxed == pytest.approx([2.5, 2.5, 2.5, 2, 2], abs=1e-4)


@pytest.mark.containment
@pytest.mark.parametrize(("level", "local"), [(1, 1), (1, 2), (1, 3), (2, 0), (2, 4)])
def test_logdet_agrees_with_cvxpy(level, local):
    document = certify.generate("sk", 5, seed=1, coupling=3.0, field=0.5)
    assert upper(document, "logdet", level, local) == pytest.approx(optimum_by_cvxpy(document, level, local), abs=2e-4)


@given(ising_models(max_spins=5, min_spins=1), st.integers(0, 99), st.sampled_from([1e-160, 0.1, 1e4]))
def test_no_witness_lowers_the_energy_of_any_state(document, seed, size):
    model, random = certify.load(document).model, np.random.default_rng(seed)
    monomials, subsets = random.integers(2**model.n, size=2 + seed % 3), random.integers(model.n, size=3 * (seed % 2))
    polynomials, tables = size * random.standard_normal(len(monomials)), size * random.random(8 * (seed % 2))
    higher = SumOfSquares(monomials, polynomials, 3, subsets, tables, Trivial()).penalised(Goal(model, Budget())).model
    for state, weight in oracle.weights(document).items():
        x = 2 * np.array(state) - 1
        terms = [higher.offset, *(higher.fields * x), *(higher.couplings * x[higher.pairs].prod(axis=1))]
        assert sum(map(oracle.ball, [*terms, higher.slack, model.slack])) >= weight.log()


@pytest.mark.parametrize(
    "change",
    [
        {"monomials": np.array([0, 32])},
        {"monomials": np.array([0, -1])},
        {"monomials": np.empty(0, np.int64)},
        {"polynomials": np.ones(3)},
        {"polynomials": np.array([1, math.nan])},
        {"polynomials": np.array([1, 1e200])},
        {"size": 0},
        {"size": 10**30},
        {"subsets": np.array([0, 5])},
        {"subsets": np.array([0, 1, 2])},
        {"tables": np.array([1, 1, 1, -1e-300])},
        {"tables": np.array([1, 1, 1, math.inf])},
        {"tables": np.ones(5)},
    ],
)
def test_bad_witnesses_are_rejected(change):
    model = certify.load(PENTAGON).model
    proof = SumOfSquares(np.array([0, 7]), np.ones(2), 2, np.array([0, 4]), np.ones(4), Trivial())
    assert check(model, proof, Budget()).upper < math.inf
    with pytest.raises(Rejected):
        check(model, replace(proof, **change), Budget())


def test_a_witness_that_is_too_large_is_refused():
    proof = SumOfSquares(np.zeros(10**5, np.int64), np.empty(0), 1, np.empty(0, np.int64), np.empty(0), Trivial())
    with pytest.raises(TooLarge):
        check(certify.load(PENTAGON).model, proof, Budget())


@pytest.mark.parametrize(
    ("n", "level", "local", "reason"),
    [(30, 5, 0, "order 174,437"), (30, 1, 9, "local probabilities"), (14, 1, 99, "--local"), (63, 2, 0, "62 spins")],
)
def test_too_large_a_level_gets_a_note_and_a_lower_level(n, level, local, reason):
    model = certify.generate("sk", n, coupling=3.0)
    result = certify.check(model, methods="logdet", level=level, local=local, time_limit=60)
    assert result.methods["upper"] == "logdet"
    assert any(reason in note and "level 1" in note for note in result.notes)


@pytest.mark.containment
def test_the_certificate_verifies():
    result = certify.check(PENTAGON, methods="sdp", level=3, time_limit=60)
    assert result.upper == pytest.approx(2 + 5 * math.log(2), abs=1e-4)
    assert certify.verify(PENTAGON, certify.Certificate.decode(result.certificate.encode())).upper == result.upper


def test_whole_coefficients_do_not_wrap_round_when_squared():
    proof = SumOfSquares(np.array([0]), np.array([3_037_000_500]), 1, np.empty(0, np.int64), np.empty(0), Trivial())
    assert oracle.contains(check(certify.load(PENTAGON).model, proof, Budget()), oracle.log_z(PENTAGON))


def test_squares_and_tables_together_keep_to_the_memory():
    model, random = certify.load({"kind": "ising", "n": 62}).model, np.random.default_rng(0)
    monomials, subsets = random.integers(2**62, size=256), random.integers(62, size=4 * 4096)
    proof = SumOfSquares(monomials, np.ones(256), 4, subsets, np.ones(256**2), Trivial())
    assert_demands_what_it_takes(model, proof)
