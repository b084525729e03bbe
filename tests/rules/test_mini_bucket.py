import contextlib
import itertools
import math

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import certify
from certify.certificate import Certificate
from certify.errors import Rejected, TooLarge
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.kernel.arithmetic.elementary import EXP_ERROR, LOG_ERROR
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.kernel.questions.log_z import LogZ
from certify.machine.jit import kernel
from certify.rules.mini_bucket import LEAST_WEIGHT, MiniBucket
from certify.rules.regions import Regions
from certify.solvers import mini_bucket, trw
from certify.solvers.ledger import Ledger
from certify.solvers.mini_bucket.influence import STYLES
from certify.solvers.mini_bucket.ladder import Planners, anneal
from certify.solvers.mini_bucket.tuning import Tuner
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import mostly_proved, solved

MODELS = ising_models(max_spins=9) | factor_models(max_variables=6)
GRID = certify.generate("grid", 3, seed=1, coupling=1.5, field=0.5, periodic=True)
LONG = 1000  # seconds: the solvers stop by themselves


def tuned(document, limit, style=STYLES[0], side=1, sweeps=8):
    model = certify.load(document).model.as_factors
    tuner = Tuner(model, Planners(model).get(style, Budget()).plan(1e6, limit, Budget()), side, Budget())
    anneal(tuner, Budget(), sweeps)
    return model, tuner.proof()


def ints(*values):
    return np.array(values, np.int64)


@kernel
def exp_and_log(x, y):
    return exp_normal(x), log_normal(y)


@given(st.floats(-700, 700), st.floats(1e-300, 1e300) | st.floats(0.5, 3))
@settings(max_examples=300)
def test_the_compiled_functions_keep_their_error_bounds(x, y):
    power, logarithm = exp_and_log(x, y)
    assert abs(power - arb(x).exp()) <= EXP_ERROR * arb(x).exp()
    assert abs(logarithm - arb(y).log()) <= LOG_ERROR * abs(arb(logarithm))


@pytest.mark.containment
@pytest.mark.parametrize("solve", [mini_bucket.solve, mini_bucket.solve_lower], ids=["upper", "lower"])
@mostly_proved
@given(MODELS, st.sampled_from((1, 4, 8, 20)))
def test_truncated_bounds_contain_log_z(solve, document, limit):
    solved(document, solve, LONG, limit=limit)


@pytest.mark.containment
@given(MODELS)
def test_tree_reweighting_contains_log_z(document):
    solved(document, trw.solve, LONG)


@pytest.mark.containment
@given(MODELS)
def test_without_a_limit_small_models_are_exact(document):
    truth = oracle.log_z(document)
    upper = solved(document, mini_bucket.solve, LONG).bounds.upper
    assert upper == truth if truth == -math.inf else upper - truth < 1e-7 * max(1, abs(upper))


@pytest.mark.containment
def test_tree_reweighting_is_exact_on_a_tree():
    document = {"kind": "ising", "n": 9, "couplings": [[(v - 1) // 2, v, v / 3 - 1.2] for v in range(1, 9)]}
    assert solved(document, trw.solve, LONG).bounds.upper - oracle.log_z(document) < 1e-9


@pytest.mark.containment
def test_tree_reweighting_finds_the_best_weights_of_a_triangle():
    couplings = [[1, 2, 0.2], [0, 2, 0.5], [0, 1, 1.0]]  # each opposite the spin of its number
    ledger = solved({"kind": "ising", "n": 3, "couplings": couplings}, trw.solve, LONG)
    first, w = ledger.upper.proof.order[0], np.linspace(0.01, 0.99, 999)
    a, b = (couplings[k][2] for k in range(3) if k != first)
    split = w * np.log(2 * np.cosh(a / w)) + (1 - w) * np.log(2 * np.cosh(b / (1 - w)))
    assert ledger.bounds.upper == pytest.approx(math.log(4 * math.cosh(couplings[first][2])) + split.min(), abs=1e-3)


@pytest.mark.parametrize(("style", "side"), [(None, 1), (STYLES[0], 1), (STYLES[0], -1)])
def test_shifts_and_larger_tables_tighten_a_bound_that_is_not_exact(style, side):
    def gap(model, proof):
        bounds = check(model, proof, Budget())
        return side * ((bounds.upper if side > 0 else bounds.lower) - float(oracle.log_z(GRID)))

    model, proof = tuned(GRID, 32, style, side, sweeps=16)
    assert 1e-6 < gap(model, proof) < gap(model, replace(proof, shifts=0 * proof.shifts))
    assert 0 < gap(*tuned(GRID, 512, style, side)) < 1e-9


@given(MODELS, st.sampled_from((1, 8, math.inf)))
def test_the_largest_weight_is_bounded(document, limit):
    model, weights = certify.load(document).model, oracle.weights(document).values()
    for proof, state in mini_bucket.peaks(model, Budget(), limit):
        upper = proof.peak(model.as_factors, Budget())
        assert all(weight.is_zero() or weight.log() <= upper for weight in weights)
        if limit == math.inf and upper > -math.inf and len(proof.shifts) == 0:
            assert model.conditioned(np.arange(model.n), state).offset > upper - 0.01


@settings(max_examples=300)
@given(MODELS, st.sampled_from((None, STYLES[0])), st.sampled_from((1, -1)), st.randoms(use_true_random=True))
def test_a_damaged_witness_is_rejected_or_true(document, style, side, random):
    model, proof = tuned(document, random.choice((4, 8, 16)), style, side, sweeps=2)
    owner = random.choice((proof, proof.regions))
    name = random.choice([name for name in owner.__struct_fields__ if name != "regions"])
    array = getattr(owner, name).copy()
    if len(array) == 0 or random.random() < 0.1:
        array = np.append(array, 1) if random.random() < 0.5 else array[1:]
    elif random.random() < 0.4:
        np.random.default_rng(random.getrandbits(32)).shuffle(array)
    else:
        wild = (0, 1, 2, -1, -2, 2**62) if array.dtype == np.int64 else (0, 0.3, 1, -1, 9, 1e308, np.nan, -np.inf)
        array[random.randrange(len(array))] = random.choice(wild)
    damaged = replace(owner, **{name: array})
    with contextlib.suppress(Rejected):
        bounds = check(model, damaged if owner is proof else replace(proof, regions=damaged), Budget())
        assert oracle.contains(bounds, oracle.log_z(document))


@pytest.mark.parametrize(
    ("side", "damage", "reason"),
    [
        (1, lambda p: replace(p, weights=np.where(p.weights == 1, 1 - 1e-15, p.weights)), "add up"),
        (1, lambda p: replace(p, order=p.order[::-1]), "add up"),
        (1, lambda p: replace(p, weights=p.weights * (p.weights == 1)), "size of a weight"),
        (1, lambda p: replace(p, shifts=p.shifts + np.inf), "finite"),
        (1, lambda p: replace(p, regions=replace(p.regions, homes=0 * p.regions.homes)), "lacks"),
        (1, lambda p: replace(p, regions=replace(p.regions, parents=0 * p.regions.parents)), "before its parent"),
        (1, lambda p: replace(p, regions=replace(p.regions, parents=0 * p.regions.parents - 1)), "without a parent"),
        (-1, lambda p: replace(p, order=p.order[::-1]), "add up"),
        (-1, lambda p: replace(p, weights=np.where(p.weights == 1, 0.5, p.weights)), "add up"),
    ],
)
def test_each_condition_of_the_proof_is_enforced(side, damage, reason):
    model, proof = tuned(GRID, 32, side=side)
    check(model, proof, Budget())
    with pytest.raises(Rejected, match=reason):
        check(model, damage(proof), Budget())


@pytest.mark.parametrize(("sign", "corner"), [(1, 3.0), (1, 0.0), (-1, 3.0)])
def test_a_message_may_go_to_a_region_of_an_earlier_variable(sign, corner):
    """The chain 1 – 2 – 0. The message of 1 passes through the region of 0, which is first in the order."""
    tables = [{"scope": [2, 1], "table": [corner, 0, 2, 5, 1, 7]}, {"scope": [0, 2], "table": [1, 2, 3, 4, 5, 6]}]
    document = {"kind": "factors", "states": [2, 2, 3], "factors": tables}
    scopes, link = ints(1, 2, 0, 2, 2, 1), (ints(1), ints(0), ints(1), ints(2))
    regions = Regions(ints(2, 2, 1, 1), scopes, ints(1, 1, 1, 1), ints(1, 2, -1, -1), ints(0, 1), *link)
    proof = MiniBucket(ints(0, 1, 2), regions, np.array([1, 1, 1, sign * LEAST_WEIGHT]), np.array([0.5, -1, 2]))
    bounds, truth = check(certify.load(document).model, proof, Budget()), oracle.log_z(document)
    assert oracle.contains(bounds, truth)
    assert (bounds.upper if sign > 0 else bounds.lower) == pytest.approx(float(truth), abs=1e-10)


def test_a_message_that_is_sent_ahead_keeps_both_sides_of_an_exact_witness():
    document = {"kind": "ising", "n": 3, "couplings": [[0, 2, 0.5], [1, 2, -1.5]]}
    regions = Regions(ints(2, 2, 1), ints(1, 2, 0, 2, 2), ints(1, 1, 1), ints(1, 2, -1), ints(1, 0), *[ints()] * 4)
    bounds = check(certify.load(document).model, MiniBucket(ints(0, 1, 2), regions, np.ones(3), np.empty(0)), Budget())
    assert oracle.contains(bounds, oracle.log_z(document))
    assert bounds.width < 1e-12


def test_weights_for_the_peak_prove_nothing_about_log_z():
    model, proof = tuned(GRID, 32)
    with pytest.raises(Rejected, match="add up"):
        check(model, replace(proof, weights=0 * proof.weights + LEAST_WEIGHT), Budget())
    with pytest.raises(Rejected, match="positive"):
        tuned(GRID, 32, side=-1)[1].peak(model, Budget())


def test_a_huge_region_is_refused_before_it_is_made():
    model = certify.load({"kind": "ising", "n": 40, "couplings": []}).model
    regions = Regions(ints(40), np.arange(40), ints(40), ints(-1), *itertools.repeat(ints(), 5))
    with pytest.raises(TooLarge):
        check(model, MiniBucket(np.arange(40), regions, np.ones(1), np.empty(0)), Budget())


def test_a_plan_keeps_to_the_memory():
    budget = Budget(memory=2e6)
    ledger = Ledger(certify.load(certify.generate("lattice", 5, seed=1)).model, budget)
    mini_bucket.solve(ledger, budget)
    assert ledger.upper.method == "mini-bucket"
    assert ledger.setbacks.rejections == []


def test_a_certificate_survives_json():
    instance, (model, proof) = certify.load(GRID), tuned(GRID, 32)
    certificate = Certificate.decode(Certificate.of(instance, LogZ([proof])).encode())
    assert certificate.check(instance, Budget()).upper == pytest.approx(check(model, proof, Budget()).upper, abs=1e-12)
