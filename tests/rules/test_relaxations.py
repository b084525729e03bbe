"""The rules sdp, gaussian, quadratic, stars, triangles and rounding, with their solvers."""

import math
import tracemalloc

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.errors import Rejected, TooLarge
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.paper_steps.gaussian import radius_law
from certify.kernel.proof import check
from certify.kernel.steps.squares import two_point_sums
from certify.rules.gaussian import Gaussian
from certify.rules.quadratic import Quadratic, touching_points
from certify.rules.rounding import Rounding
from certify.rules.rule import Trivial
from certify.rules.sdp import Sdp
from certify.rules.stars import Stars, majorised
from certify.rules.triangles import Triangles
from certify.solvers import rounding
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations import cuts, quadratic, reference, spectral
from certify.solvers.relaxations.dual import Dual
from certify.solvers.relaxations.stars import independent_stars
from certify.testing.strategies import ising_models
from tests.support import oracle
from tests.support.solving import solved

TRIANGLE = {"kind": "ising", "n": 3, "couplings": [[0, 1, -1], [0, 2, -1], [1, 2, -1]], "fields": [0.3, 0, 0]}
relaxations = pytest.mark.parametrize("method", ["sdp", "logdet", "gaussian"])


def converged(document, solve, **options):
    ledger = Ledger(certify.load(document).model, Budget())
    solve(ledger, Budget().within(1e5), **options)
    return ledger.by_method[options.get("method") or next(iter(ledger.by_method))]


@pytest.mark.containment
@relaxations
@given(ising_models(), st.sampled_from([None, None, "pairwise", "triangle"]))
def test_the_dual_solver_gives_true_bounds(method, document, inequalities):
    ledger = solved(document, spectral.solve, 0.05, method=method, inequalities=inequalities)
    assert method in ledger.by_method
    assert ledger.by_method[method].upper < math.inf


@pytest.mark.containment
@relaxations
@settings(max_examples=10)
@given(ising_models(max_spins=6), st.sampled_from([None, "triangle"]))
def test_scs_gives_true_bounds(method, document, inequalities):
    solved(document, reference.solve, 1e5, method=method, inequalities=inequalities)  # SCS reads the real clock


@pytest.mark.containment
@pytest.mark.parametrize("solver", [quadratic, rounding])
@given(ising_models(min_spins=1))
def test_quadratic_and_rounding_give_true_bounds(solver, document):
    solved(document, solver.solve)


@relaxations
@pytest.mark.parametrize("inequalities", [None, "pairwise", "triangle"])
@pytest.mark.parametrize(("family", "field"), [("sk", 0.0), ("sk", 1.0), ("ferromagnet", 0.0)])
def test_the_two_solvers_agree(method, inequalities, family, field):
    document = certify.generate(family, 9, seed=1, coupling=2.5, field=field)
    fast, plain = (
        converged(document, s.solve, method=method, inequalities=inequalities) for s in (spectral, reference)
    )
    assert fast.upper == pytest.approx(plain.upper, rel=1e-5 if method == "logdet" else 2e-4)


def test_the_low_rank_solver_finds_the_same_optimum(monkeypatch):
    document = certify.generate("sk", 30, seed=5, field=0.5)
    dual = converged(document, spectral.solve, method="sdp")
    monkeypatch.setattr(spectral, "LOW_RANK_FROM", 0)
    assert converged(document, spectral.solve, method="sdp").upper == pytest.approx(dual.upper, rel=1e-4)


def test_logdet_is_the_optimum_of_the_printed_program():
    document = certify.generate("sk", 12, seed=2, coupling=1.5, field=0.5)
    optimum = reference.solve_program(certify.load(document).model, 0.75, np.empty((0, 3), int), 1e5)[0]
    proved = converged(document, spectral.solve, method="logdet").upper
    assert proved == pytest.approx(optimum + 6 * math.log(math.pi * math.e / 2), rel=1e-5)


def test_each_method_is_tighter_than_the_one_before():
    document = certify.generate("sk", 14, seed=3, field=0.2)
    uppers = [converged(document, spectral.solve, method=method).upper for method in ("sdp", "logdet", "gaussian")]
    uppers.append(converged(document, quadratic.solve).upper)
    assert uppers == sorted(uppers, reverse=True)
    truth = oracle.log_z(document)
    assert uppers[-1] - truth < (uppers[-2] - truth) / 5


def test_rounding_beats_mean_field_at_high_temperature():
    document = certify.generate("sk", 12, seed=3, coupling=0.3)
    gain = converged(document, rounding.solve).lower - 12 * math.log(2)
    assert gain > 0.6 * (oracle.log_z(document) - 12 * math.log(2))  # 2/π of the second-order term


def test_a_solver_stopped_after_one_step_gives_a_looser_true_bound():
    document = certify.generate("sk", 10, seed=4, coupling=3)
    model = certify.load(document).model
    dual = Dual(model, spectral.UNIFORM_RADII)
    dual.descend(Budget(), tolerance=0, steps=1)
    early = check(model, Gaussian(dual.point.at / dual.scale), Budget()).upper
    assert early > converged(document, spectral.solve, method="logdet").upper > oracle.log_z(document)


@settings(max_examples=150)
@given(ising_models(max_spins=6), st.integers(0, 10**6), st.sampled_from([0.1, 1, 10, 1e4]))
def test_arbitrary_witnesses_are_rejected_or_true(document, seed, size):
    model, random, truth = certify.load(document).model, np.random.default_rng(seed), oracle.log_z(document)
    n, gone = model.n, random.integers(model.n + 1)
    diagonal, triangles = size * random.normal(1, 1, n + 1), cuts.all_pairwise(n)
    stars = independent_stars(model)
    legs = np.bincount(model.lifted_terms[0].ravel(), minlength=n)[stars]
    proofs = [
        Stars(stars, random.normal(0, 0.1, np.sum(legs * (legs - 1) // 2)), Trivial()),
        Sdp(diagonal),
        Gaussian(diagonal[:n]),
        Gaussian(diagonal[:n], random.uniform(0, 4)),
        Quadratic(random.permutation(n)[:gone], abs(diagonal[:gone])),
        Triangles(triangles.ravel(), random.exponential(0.1, len(triangles)), Sdp(diagonal)),
        Rounding(random.permutation(n), random.normal(size=n), size * random.normal(size=n * (n - 1) // 2)),
    ]
    ledger = Ledger(model, Budget())
    for proof in proofs:
        assert oracle.contains(ledger.submit("forged", proof), truth), proof
    assert len(ledger.setbacks.rejections) <= 1  # only a failed Cholesky factorisation; other defects are charged


def floats(*values):
    return np.array(values, float)


ORDER, NINES, SDP = np.arange(3), floats(9, 9, 9), Sdp(floats(9, 9, 9, 9))


@pytest.mark.parametrize(
    "proof",
    [
        Sdp(NINES),
        Sdp(floats(9, 9, 9, math.nan)),
        Gaussian(floats(9, 9)),
        Gaussian(floats(9, 9, -math.inf)),
        Gaussian(NINES, -0.5),
        Gaussian(NINES, math.nan),
        Quadratic(np.array([0, 1, 1]), NINES),
        Quadratic(np.array([0, 1, 3]), NINES),
        Quadratic(np.array([0, 1, -1]), NINES),
        Quadratic(ORDER, floats(9)),
        Quadratic(ORDER, -NINES),
        Quadratic(ORDER, floats(9, 9, math.nan)),
        Stars(ORDER[:2], floats(0, 0), Trivial()),
        Stars(np.array([1, 1]), floats(0, 0), Trivial()),
        Stars(ORDER[:1], floats(0), Trivial()),
        Stars(ORDER[:1], floats(0, 0, math.nan), Trivial()),
        Triangles(2 * ORDER, floats(-1), SDP),
        Triangles(2 * ORDER, floats(math.nan), SDP),
        Triangles(2 * ORDER, floats(1e200), SDP),
        Triangles(2 * ORDER, floats(1, 1), SDP),
        Triangles(np.array([0, 1, 2]), floats(1), SDP),
        Triangles(np.array([0, 2, 8]), floats(1), SDP),
        Triangles(np.array([-2, 2, 4]), floats(1), SDP),
        Rounding(np.array([0, 1, 1]), floats(0, 0, 0), NINES),
        Rounding(ORDER[:2], floats(0, 0, 0), NINES),
        Rounding(ORDER, floats(0, 0), NINES),
        Rounding(ORDER, floats(0, 0, 0), floats(1)),
        Rounding(ORDER, floats(8.5, 0, 0), NINES),
        Rounding(ORDER, floats(0, 0, 0), floats(1, 1, math.nan)),
    ],
)
def test_malformed_witnesses_are_rejected(proof):
    with pytest.raises(Rejected):
        check(certify.load(TRIANGLE).model, proof, Budget())


def test_a_star_with_three_legs_is_replaced_exactly():
    star = {"kind": "ising", "n": 4, "couplings": [[0, 1, 0.7], [0, 2, -1.1], [0, 3, 0.4]]}
    x = np.array([[1, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]])
    couplings = np.log(2 * np.cosh(x @ [0.7, -1.1, 0.4])) @ (x[:, [0, 0, 1]] * x[:, [1, 2, 2]]) / 4
    whole = certify.load(star).model
    model = majorised(Goal(whole, Budget()), whole, ORDER[:1], couplings).model
    document = star | {"n": 3, "couplings": [[*p, w] for p, w in zip(model.pairs.tolist(), couplings, strict=True)]}
    assert 0 <= oracle.log_z(document) + model.offset + model.slack - oracle.log_z(star) < 1e-12


@pytest.mark.parametrize("proof", [Triangles(2 * ORDER, floats(50), Trivial()), Stars(ORDER[:1], NINES, Trivial())])
def test_a_larger_model_passes_on_no_lower_bound(proof):
    assert check(certify.load(TRIANGLE).model, proof, Budget()).lower == -math.inf


def test_an_ising_rule_rejects_other_models():
    with pytest.raises(Rejected, match="binary pairwise"):
        check(certify.load({"kind": "factors", "states": [3], "factors": []}).model, Sdp(floats(1, 1)), Budget())


@pytest.mark.parametrize("xi", [None, 1e-3, 0.7, 5.0])
@pytest.mark.parametrize("pivot", [1e-3, 0.9, 1, 1.01, 1.5, 4, 50])
def test_two_point_sums_hold_at_any_touching_point(pivot, xi):
    touching = Interval.of(xi or touching_points(pivot))
    bound, root = float(two_point_sums(Interval.of(pivot), touching).hi), arb(pivot).sqrt()
    sums = [((-((root + s) ** 2) / 2).exp() + (-((root - s) ** 2) / 2).exp()).log() for s in np.linspace(0, 8, 400)]
    assert all(value <= bound for value in sums)
    assert xi is not None or any(value > bound - 1e-4 for value in sums)


@pytest.mark.parametrize("centre", [0.0, 0.5, 3.0])
def test_the_law_of_the_radius_against_quadrature(centre):
    edges = np.linspace(0, centre + 10, 200_001)
    r, step = (edges[1:] + edges[:-1]) / 2, edges[1]
    density = np.exp(-((r - centre) ** 2) / 2)
    density /= density.sum() * step
    second = density @ r**2 * step
    gap = math.log(2 * math.pi * math.e * second) / 2 + density @ np.log(density) * step
    assert [float(x.mid) for x in radius_law(centre)] == pytest.approx(
        [(density @ r * step) ** 2 / second, gap], abs=1e-8
    )


@pytest.mark.parametrize("proof", [Quadratic(ORDER[:1], floats(9)), Stars(ORDER[:0], floats(), Trivial())])
def test_the_memory_demanded_covers_a_dense_remainder(proof):
    model = certify.load(certify.generate("sk", 400, seed=1)).model
    tracemalloc.start()
    try:
        check(model, proof, Budget())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    with pytest.raises(TooLarge):
        check(model, proof, Budget(memory=peak))
