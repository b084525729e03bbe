"""Guards and charges that no small certificate shows. Most were found missing by `python -m benchmarks.mutants`."""

import importlib
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from msgspec import structs

import certify
from certify.certificate import Certificate
from certify.errors import InputError, Rejected
from certify.formats.tables import logs_of_weights
from certify.kernel.arithmetic import floats, scalar
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.contraction import slices, tensors
from certify.kernel.model import FactorGraph, Ising, terms
from certify.kernel.model.problem import Problem
from certify.kernel.proof import check
from certify.kernel.questions import backward
from certify.kernel.questions.likelihood import Likelihood
from certify.kernel.questions.map import sharpened
from certify.kernel.questions.marginals import Laws
from certify.kernel.questions.maximum import maximum
from certify.kernel.questions.tail import Tail
from certify.kernel.tables import chain
from certify.rules.boundary import Boundary
from tests.support import stored
from tests.support.demands import a_reduction_beyond_any_machine, a_wide_mini_bucket

NONE = np.empty(0, np.int64)


def path_of(name):
    return stored.FOLDER / "accepted" / f"{name}.json"


def opened(name):
    """The instance and the statement of a stored certificate that has no `reading`."""
    return certify.load(stored.model_of(path_of(name))), Certificate.decode(path_of(name).read_bytes()).statement


@pytest.mark.parametrize(
    ("module", "limit", "name", "reason"),
    [
        ("kernel.steps.boundary", "MOST_SPINS", "grid.boundary", "at most 1 spins"),
        ("kernel.paper_steps.polynomials", "MAX_SPINS", "glass.sum-of-squares", "at most 1 spins"),
        ("rules.stars", "MOST_LEGS", "grid.stars", "1 to 1 legs"),
        ("rules.region_code", "LONGEST_REGION", "zeros.mini-bucket", "too long to be interrupted"),
        ("rules.programs", "LONGEST_STEP", "zeros.reduce", "too long to be interrupted"),
        ("rules.peeling.elimination", "WIDEST", "glass.incomplete", "at most 1 spins"),
    ],
)
def test_a_limit_on_size_is_enforced(monkeypatch, module, limit, name, reason):
    monkeypatch.setattr(importlib.import_module(f"certify.{module}"), limit, 1)
    assert reason in stored.refusal(path_of(name))


def test_tables_too_large_to_index_are_refused_whatever_the_memory():
    for document, statement, _ in (a_wide_mini_bucket(), a_reduction_beyond_any_machine()):
        (proof,) = Certificate.decode(f'{{"version":1,"digest":"","statement":{statement}}}').statement.proofs
        with pytest.raises(Rejected, match="too large"):
            check(certify.load(document).model, proof, Budget(memory=math.inf))


def test_every_way_into_the_checker_tests_the_arithmetic(monkeypatch):
    (instance, best), buckets = opened("potts.map-tree"), opened("potts.map-buckets")[1].buckets
    model, laws = instance.model, Laws(instance, NONE)
    monkeypatch.setattr(floats, "UNIT", 1e-3)  # to `require_ieee` this looks like another rounding mode
    for way in (
        lambda: check(model, best.tree, Budget()),
        lambda: maximum(model, best.tree, Budget()),
        lambda: backward.marginals(model, best.tree, Budget()),
        lambda: buckets.peak(model, Budget()),
        lambda: laws.walk(None, np.ones(model.n), laws.blank(), Budget(), slice(None)),
        lambda: slices._checked(lambda *_: None, Budget(), range(1)),
    ):
        with pytest.raises(Rejected, match="round to nearest"):
            way()


def test_the_backward_pass_charges_the_slack_to_its_log_z():
    instance, best = opened("potts.map-tree")
    assert backward.marginals(replace(instance.model, slack=1.0), best.tree, Budget()).log_z.width >= 2


@pytest.mark.parametrize(("name", "field"), [("glass.gaussian", "diagonal"), ("grid.boundary", "fields")])
def test_a_witness_in_memory_must_be_finite(name, field):
    instance, statement = opened(name)
    proof = structs.replace(statement.proofs[0], **{field: getattr(statement.proofs[0], field) + math.inf})
    with pytest.raises(Rejected, match="must be finite"):
        check(instance.model, proof, Budget())


def test_a_sweep_takes_nothing_from_lapack_on_trust(monkeypatch):
    monkeypatch.setattr(Boundary, "basis", lambda self, matrix, *_: np.ones((len(matrix), 1)))
    assert "not orthonormal" in stored.refusal(path_of("grid.boundary"))


def test_a_sweep_that_ends_with_nothing_is_rejected(monkeypatch):
    monkeypatch.setattr(chain.Chain, "rescale", lambda self: self.centre.fill(0.0) or 1.0)
    assert "left nothing" in stored.refusal(path_of("grid.boundary"))


def test_the_centre_of_a_chain_cannot_grow_without_limit():
    full = chain.Chain(list(range(100)))
    for spin in range(chain.WIDEST_CENTRE):
        full.insert(spin, [], [])
    full.right.append((99, np.eye(2, 1)))
    for step in (full.absorb_right, lambda: full.insert(98, [], [])):
        with pytest.raises(Rejected, match="too far apart"):
            step()


@pytest.mark.parametrize("exponent", [0, 5000])
def test_tensors_keep_count_of_their_roundings(exponent):
    exact, rounded = tensors.Tensor([0], np.ones(2)), tensors.Tensor([0], np.ones(2), exponent, 0, 100)
    assert min(tensors.added(exact, rounded).roundings, tensors.added(rounded, exact).roundings) > 100
    assert rounded.arranged([0]).roundings == tensors.centred(replace(rounded, values=np.zeros(2))).roundings == 100
    parts = {(0, ((0, 0),)): rounded.at({0: 0}), (0, ((0, 1),)): exact.at({0: 1})}
    assert backward._assembled({0: exact}, parts)[0].roundings == 100


def test_bounds():
    with pytest.raises(Rejected):
        Bounds(2.0, 1.0)
    assert Bounds(-1e-30, 1.0).width > 1
    assert ZERO.width == 0
    assert Bounds(upper=1.0).in_base_10().upper == pytest.approx(1 / math.log(10))
    tens = Bounds(1.0, 2.0).in_base_10()
    assert arb(repr(tens.lower)) < 1 / arb(10).log() < 2 / arb(10).log() < arb(repr(tens.upper))


def test_whole_steps_never_cut_off_the_largest_energy():
    model = Ising.of_terms(2, [(0, 1)], [5.0])
    assert sharpened(model, Bounds(-1.0, 1.0), 10.5) >= 10
    assert all(sharpened(model, Bounds(0.0, 0.0), 10.0 * steps) == 10 * steps for steps in range(20))


@pytest.mark.parametrize("side", ["at_least", "at_most"])
def test_a_tilt_of_unknown_sign_proves_nothing(side):
    answer = Tail("energy", side, 0.0).conclude(opened("grid.trivial")[0], [Bounds(5.0, 5.0), Bounds(1.0, 1.0)])
    assert (answer.lower, answer.upper) == (0, 1)


def test_curves_need_finite_betas():
    with pytest.raises(InputError, match="finite"):
        stored.verified(path_of("colours.sweep"))[2].at([math.nan])


def test_a_model_without_weight_has_no_probabilities():
    document = {"kind": "factors", "states": [2, 2], "factors": [{"scope": [0], "table": [0, 0]}]}
    instance, laws = certify.load(document, evidence={1: 0}), Laws(opened("grid.trivial")[0], NONE)
    laws.narrow(0, Interval.of(np.zeros(2)))
    for way in (
        lambda: Laws(instance, NONE),
        lambda: Likelihood(1, np.array([0, 1])).conclude(instance, [ZERO]),
        laws.answer,
    ):
        with pytest.raises(InputError, match="no state has positive weight"):
            way()


def test_models_keep_their_slack_and_their_limits(monkeypatch):
    assert FactorGraph.of_factors([2], [], slack=1.0).slack >= 1
    assert FactorGraph.of_logs(NONE, NONE, NONE, np.empty(0), slack=1.0).slack >= 1
    for build in (lambda: FactorGraph.of_factors([2], [], slack=1e101), lambda: Ising.of_terms(1, slack=1e101)):
        with pytest.raises(InputError, match="at most"):
            build()
    monkeypatch.setattr(terms, "MAX_VARIABLES", 1)
    with pytest.raises(InputError, match="the limit is 1"):
        FactorGraph.of_factors([2, 2], [])


def test_a_subnormal_weight_is_far_from_its_decimal():
    logs, slack = logs_of_weights(np.array([7e-324]), np.array([0, 1]))
    assert abs(arb("7e-324").log() - logs[0]) < slack


def test_arrays_are_rounded_outward_too():
    total = Interval.of(np.ones(3)) + np.array([1e-20, 0.0, -1e-20])
    assert total.lo[2] < 1 < total.hi[0]


def test_too_many_roundings_have_no_bound():
    with pytest.raises(Rejected):
        floats.gamma(2**54)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_radius_reaches_both_ends(sign):
    ends = sorted((sign * 1.0, sign * (1 + 2.0**-52)))
    assert Interval(*map(np.array, ends)).radius >= 2.0**-52


def test_scalar_ends():
    assert scalar.to_floats(scalar.hull(scalar.hull(1, 4), scalar.hull(0, 2))) == (0, 4)
    for centre in (1, -1):
        low, high = scalar.to_floats(scalar.hull(centre - Fraction(1, 2**100), centre + Fraction(1, 2**100)))
        assert low < centre < high
    assert scalar._series(scalar.hull(0, 2.0**-200), lambda k: (1, k)).b > 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"beta": math.nan}, "must be finite"),
        ({"evidence": {-1: 0}}, "variables are 0 to 1"),
        ({"evidence": {0: 2}}, "states are 0 to 1"),
    ],
)
def test_a_problem_checks_its_own_beta_and_evidence(options, reason):
    with pytest.raises(InputError, match=reason):
        Problem(Ising.of_terms(2), **options)
