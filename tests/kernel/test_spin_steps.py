"""The steps on Ising models and those of the papers, with any arguments, and their charges for rounding."""

import contextlib
import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from flint import arb, arb_mat
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.errors import Rejected
from certify.kernel.arguments import WHOLE
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.paper_steps.convexity import blend, ends_of
from certify.kernel.paper_steps.encoding import encode, encoded_ceiling
from certify.kernel.paper_steps.gaussian import gaussian_entropy, log_gram_determinant
from certify.kernel.paper_steps.polynomials import add_polynomials
from certify.kernel.paper_steps.truncation import clipped_means
from certify.kernel.steps.basic import trivial
from certify.kernel.steps.laws import _at_mean, _by_waves, gaussian_signs, product_law, summed_layer, weighted_sum
from certify.kernel.steps.local import _differences, recouple
from certify.kernel.steps.squares import excess, lifted, squares
from certify.kernel.steps.symmetry import count, mirror
from certify.rules.decimate import decimated
from certify.rules.sdp import Sdp
from certify.testing.strategies import ising_models
from tests.support import oracle

seeds = st.integers(0, 10**6).map(np.random.default_rng)
NONE = np.empty(0, np.int64)
PATH = Ising.of_terms(3, [(0, 1), (1, 2)], [0.5, -1.0], [2], [0.25])


def log_z(model):
    """Of the energy as stored."""
    if isinstance(model, Ising):
        couplings = [[*pair, w] for pair, w in zip(model.pairs.tolist(), model.couplings.tolist(), strict=True)]
        document = {"kind": "ising", "n": model.n, "couplings": couplings, "fields": model.fields.tolist()}
    else:
        factors = [{"scope": scope, "log_table": table.ravel().tolist()} for scope, table in model.factors]
        document = {"kind": "factors", "states": model.states.tolist(), "factors": factors}
    return oracle.log_z(document | {"offset": model.offset})


def assert_leads_truly(model, goal):
    difference = log_z(model) - log_z(goal.model)
    assert not difference < arb(goal._gap.lower) - goal.model.slack
    assert not difference > arb(goal._gap.upper) + goal.model.slack


def calls(model, random, size):
    """Each step with arguments of the right shapes."""
    n, gone = model.n, int(random.integers(model.n + 1))

    def normal(*shape):
        return size * random.normal(size=shape)

    def shares(spins):
        ups = random.integers(WHOLE + 1, size=spins)
        return np.column_stack((WHOLE - ups, ups)).ravel()

    order, pairs = random.permutation(n), np.column_stack(np.triu_indices(n - gone + 1, 1))
    tips, orthogonal = np.append(order[1:], n)[:, None], np.linalg.qr(normal(n, n))[0] * size
    couplings, legs = normal(n * (n - 1) // 2, 1), lifted(model)[order[0], tips]
    return [
        (squares, np.tril(normal(n + 1, n)), order[:gone], abs(normal(gone)), pairs, normal(len(pairs))),
        (recouple, tips, couplings, order[:1], legs, bool(gone % 2)),
        (recouple, tips, couplings, NONE, np.empty((n, 0)), bool(gone % 2)),
        (mirror, order[0]),
        (count, random.integers(3, size=n)),
        (product_law, shares(n)),
        (summed_layer, shares(n - 1), order[:1], random.uniform(0.01, 3), 3 * gone),
        (gaussian_signs, order, random.normal(size=n), normal(n * (n - 1) // 2)),
        (gaussian_entropy, np.vstack((orthogonal, normal(n))), random.random(n), random.uniform(0, 4)),
        (clipped_means, normal(2, n + 1), gone + 1),
        (add_polynomials, random.integers(2**n, size=3), normal(6), 2, random.integers(n, size=4), abs(normal(8))),
        (encode, normal(0), random.integers(2 * n, size=4), abs(normal(2))),
        (encoded_ceiling, normal(0), NONE, normal(0), normal(n + 1, 2)),
        (blend, random.random(), normal(len(model.pairs) + n), lambda _, case: trivial(case)),
    ]


def damaged(argument, random):
    if not isinstance(argument, np.ndarray) or not argument.size or random.random() < 0.6:
        return argument
    argument, whole = argument.copy(), argument.dtype == np.int64
    values = [-1, 0, 1, 2, 2**62] if whole else [0, -1, 2, 1e-320, 1e90, 1e300, math.inf, math.nan]
    argument.flat[random.integers(argument.size)] = random.choice(values)
    return argument


@settings(max_examples=100)
@given(ising_models(min_spins=1, max_spins=5), seeds, st.sampled_from([1e-3, 0.5, 3]), st.booleans())
def test_any_arguments_are_rejected_or_give_the_truth(document, random, size, hostile):
    model = certify.load(document).model
    for take, *arguments in calls(model, random, size):
        root = Goal(model, Budget())
        with contextlib.suppress(Rejected):
            if goal := take(root, *(damaged(x, random) if hostile else x for x in arguments)):
                assert_leads_truly(model, goal)
                trivial(goal)
        assert oracle.contains(root.bounds, oracle.log_z(document)), take


@pytest.mark.parametrize(
    ("take", "arguments"),
    [
        (add_polynomials, (np.array([0]), np.zeros(1), 1, np.arange(2), np.ma.masked_less([-9.0, -9, 0, 0], 0))),
        (gaussian_signs, (np.ma.array([0, 1, 1], mask=[0, 0, 1]), np.ones(3), np.zeros(3))),
        (summed_layer, (np.full(4, WHOLE // 2), np.ma.array([0], mask=[0]), 1.0, 3)),
        (product_law, (np.ma.array(np.full(6, WHOLE // 2)),)),
    ],
)
def test_a_mask_hides_nothing_from_the_checks(take, arguments):
    with pytest.raises(Rejected, match=r"plain array|must not be negative"):
        take(Goal(PATH, Budget()), *arguments)


def test_the_undamaged_arguments_are_accepted():
    model = Ising.of_terms(3, PATH.pairs, PATH.couplings)
    for take, *arguments in calls(model, np.random.default_rng(0), 1.0):
        root = Goal(model, Budget())
        if goal := take(root, *arguments):
            trivial(goal)
        assert math.isfinite(root.bounds.lower) or math.isfinite(root.bounds.upper), take


@pytest.mark.parametrize(
    ("reason", "take", "arguments"),
    [
        ("trapezoidal", squares, (np.ones((4, 2)), np.arange(2), [1, 1], NONE, [])),
        ("trapezoidal", squares, (np.eye(4, 1), np.arange(2), [1, 1], NONE, [])),
        ("positive", squares, (np.eye(4), np.arange(1), [-1], NONE, [])),
        ("out of range", squares, (np.eye(4), np.arange(1), [1], [0, 3], [1])),
        ("distinct", squares, (np.eye(4), np.array([0, 0]), [1, 1], NONE, [])),
        ("all terms", recouple, ([[1]], np.empty((0, 1)), np.array([0]), [[0.4]], True)),
        ("all terms", recouple, ([[1]], np.empty((0, 1)), np.array([2]), [[-1.0]], True)),
        ("neighbours", recouple, ([[1, 2]], np.empty((0, 2)), np.array([0, 1]), [[0.5, -1.0]], True)),
        ("distinct", recouple, ([[1, 1]], np.empty((0, 2)), np.array([0, 0]), [[0.25, 0.25]], True)),
        ("or none", recouple, ([[1, 1]], np.empty((0, 2)), np.array([0]), [[0.5]], True)),
        ("distinct spins", recouple, ([[3], [3]], [[1.0]], NONE, np.empty((2, 0)), True)),
        ("without fields", mirror, (0,)),
        ("whole numbers", count, (np.full(3, math.nan),)),
        ("must lie between", product_law, (np.full(6, WHOLE / 2),)),
        ("weight from", gaussian_entropy, (np.eye(4, 3), [1, 1, 2], None)),
        ("not negative", gaussian_entropy, (np.eye(4, 3), [1, 1, 1], -1)),
        ("does not fit", clipped_means, (np.ones((1, 3)), 2)),
    ],
)
def test_what_a_proof_relies_on_is_checked(reason, take, arguments):
    with pytest.raises(Rejected, match=reason):
        take(Goal(PATH, Budget()), *arguments)


def test_a_truth_value_is_not_taken_for_a_mask():
    assert mirror(Goal(Ising.of_terms(1), Budget()), False).model.n == 0


@given(seeds, st.integers(1, 8), st.sampled_from([0, 1e-15, 1e-3]))
def test_the_excess_bounds_the_exact_residual(random, n, noise):
    factor, change = random.normal(size=(n, n)), noise * random.normal(size=(n, n)) / 2
    matrix, exact = change + change.T - factor @ factor.T, arb_mat(factor.tolist())
    residual = arb_mat(matrix.tolist()) + exact * exact.transpose()
    assert sum(map(abs, residual.entries())) <= 2 * excess(matrix, factor, Budget()) < n * n * (5 * noise + 1e-12)


def test_every_block_of_rows_counts():
    assert 600 <= 2 * excess(-2 * np.eye(600), np.eye(600), Budget()) < 600.001
    factor = np.tril(np.random.default_rng(0).normal(size=(600, 600)))
    assert 2 * excess(np.ones((600, 600)), factor, Budget()) == pytest.approx(abs(1 + factor @ factor.T).sum())
    logarithm, norms = log_gram_determinant(np.diag(np.arange(1.0, 601)), Budget())
    assert arb(float(logarithm.lo)) < 2 * arb(601).lgamma() < arb(float(logarithm.hi))
    assert norms.mid == pytest.approx(np.arange(1.0, 601) ** 2)


@pytest.mark.parametrize("diagonal", [-1.0, 1 - 1e-12, 1.0])
def test_a_diagonal_that_is_too_small_is_raised_at_no_further_cost(diagonal):
    Sdp(np.full(2, diagonal)).prove(goal := Goal(Ising.of_terms(1, sites=[0], fields=[1.0]), Budget()))
    assert 0 <= goal.bounds.upper - 1 - arb(2).log() < 1e-12


@given(seeds, st.integers(1, 8), st.sampled_from([0, 1e-3, 0.02]))
def test_the_determinant_is_enclosed(random, n, skew):
    factor = np.linalg.qr(random.normal(size=(n, n)))[0] * random.uniform(1, 2, n) + skew * random.normal(size=(n, n))
    logarithm, _ = log_gram_determinant(factor, Budget())
    assert arb(float(logarithm.lo)) <= (arb_mat(factor.tolist()).det() ** 2).log() <= arb(float(logarithm.hi))


def test_a_singular_factor_has_no_determinant_bound():
    assert not log_gram_determinant(np.ones((2, 2)), Budget())[0].lo > -np.inf


def holds(interval, value):
    return arb(interval.lo.item()) <= value <= arb(interval.hi.item())


@given(seeds, st.sampled_from([1e-3, 1, 1e6]))
def test_the_range_of_a_group_is_enclosed(random, size):
    legs, couplings = size * random.normal(size=(2, 3))
    couplings = (abs(legs[[0, 0, 1]] + legs[[1, 2, 2]]) - abs(legs[[0, 0, 1]] - legs[[1, 2, 2]])) / 2 + couplings / 100
    change = _differences(couplings[:, None], legs[:, None], Budget())
    for x, y in itertools.product((-1, 1), repeat=2):
        field = sum(map(arb, legs * (x, y, 1)))
        assert holds(change, (2 * field.cosh()).log() - sum(map(arb, couplings * (x * y, x, y))))


@given(seeds, st.sampled_from([1e-3, 1, 1e6]))
def test_steps_that_keep_z_charge_their_rounding(random, size):
    model = Ising.of_terms(4, [(0, 1), (0, 2), (0, 3)], size * random.normal(size=3))
    for goal in mirror(Goal(model, Budget()), 1), decimated(Goal(model, Budget()), np.array([0])):
        assert_leads_truly(model, goal)
        assert goal.model.slack < 1e-13 * (1 + size)
    even = Ising.of_terms(4, [(0, 1), (0, 2), (0, 3)], np.full(3, size * random.normal()))
    assert_leads_truly(even, count(Goal(even, Budget()), np.array([0, 1, 1, 1])))


@given(seeds)
def test_means_under_a_product_law_are_enclosed(random):
    weights, means, counts = random.normal(size=50), random.uniform(-1, 1, 50), np.array([50])
    weights[-1] = -(weights[:-1] @ means[:-1]) / means[-1]
    for scale in 1, 2.0**60:  # the mean all but cancels, so its rounding shows
        mean = sum(arb(scale * w) * arb(m) for w, m in zip(weights, means, strict=True))
        assert holds(weighted_sum(scale * weights, means, 1), mean)
        assert holds(_at_mean(scale * weights, means, counts), (2 * mean.cosh()).log())
    angle, frequency = random.uniform(10, 20), 2.0**-10
    wave = 2 * (1 - arb(angle).cos()) / (arb.pi() * frequency / 2).sinh()
    assert holds(_by_waves(np.array([angle]), np.ones(1), np.array([1]), frequency, 1, Budget()), arb(2).log() + wave)


@given(seeds)
def test_the_ends_of_a_blend_are_within_their_slack(random):
    share, shift = random.random(), random.normal(size=5)
    for end, move in zip(ends_of(PATH, share, shift), (1 - arb(share), -arb(share)), strict=True):
        terms = zip(np.append(PATH.couplings, PATH.fields), shift, np.append(end.couplings, end.fields), strict=True)
        assert sum(abs(arb(term) + move * arb(step) - arb(moved)) for term, step, moved in terms) <= end.slack


def test_a_default_run_loads_no_step_of_the_papers():
    run = "import certify.scheduler.catalogue, sys\n"
    run += "certify.check(certify.generate('sk', 8, seed=1)); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", run], text=True).split()
    assert "certify.kernel.steps.squares" in loaded
    assert not {"certify.kernel.paper_steps", "certify.kernel.arithmetic.scalar"} & set(loaded)


@given(seeds, st.sampled_from([1, 2.0**-3]))
def test_the_rounding_and_underflow_of_a_weight_are_charged(random, size):
    chances = size * random.uniform(0.99, 1, 400)
    assert holds(weighted_sum(np.array([1e99]), np.prod(chances)[None], 400), math.prod(map(arb, chances)) * 1e99)
