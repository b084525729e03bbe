"""Every answer against brute force, with `exact` and without, and again from its certificate."""

import contextlib
import itertools
import math

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.kernel.budget import Budget
from certify.kernel.questions.marginals import Marginals
from certify.queries.provenance import holds_proof
from certify.testing.strategies import factor_models, ising_models
from tests.queries.truth import EXACT, INEXACT, holds, posed, total, verified, weights_given
from tests.support import oracle
from tests.support.solving import mostly_proved, require_proof

both_ways = pytest.mark.parametrize("options", [EXACT, INEXACT], ids=["exact", "inexact"])
few = settings(max_examples=30)


def undefined(weights, options, query, *arguments, **more):
    """Whether Z = 0. Then `exact` must say so, and other methods may."""
    if not total(weights).is_zero():
        return False
    refusal = pytest.raises(certify.InputError, match="no state has positive weight")
    with refusal if options is EXACT else contextlib.suppress(certify.InputError):
        query(*arguments, **more, **options)
    return True


def assert_laws_hold(answer, weights):
    laws = [((v,), law) for v, law in enumerate(answer.marginals)] + list(answer.pairs.items())
    for scope, law in laws:
        for outcome in np.ndindex(law.shape[:-1]):
            mass = total(weights, lambda state: tuple(state[v] for v in scope) == outcome)  # noqa: B023
            assert holds(law[outcome][0], mass / total(weights), law[outcome][1]), (scope, outcome)


def require_proof_in(answer, model):
    require_proof(model, holds_proof(answer.certificate.statement))


def some_pairs(instance):
    return list(itertools.permutations(range(instance.base.n), 2))[::5]


@pytest.mark.containment
@both_ways
@mostly_proved
@few
@given(posed())
def test_marginals(options, case):
    instance, _, weights = case
    if undefined(weights, options, certify.marginals, instance):
        return
    answer = certify.marginals(instance, pairs=some_pairs(instance), **options)
    require_proof_in(answer, instance.model)
    assert_laws_hold(answer, weights)
    again = verified(instance, answer)
    assert len(again.marginals) == instance.base.n
    assert all(map(np.allclose, again.marginals, answer.marginals))
    assert options is INEXACT or np.all(answer.widths < 1e-8)


@settings(max_examples=120)
@given(posed(), st.sampled_from((0.5, 0.05, 1e-3, 1e-9)))
def test_walks_of_any_length(case, cutoff):
    instance, _, weights = case
    if total(weights).is_zero():
        return
    pairs = np.array(some_pairs(instance), np.int64).reshape(-1, 2)
    laws = instance.model.n + np.count_nonzero(np.all(instance.held[pairs] < 0, axis=1))
    assert_laws_hold(Marginals(pairs.ravel(), cutoffs=np.full(laws, cutoff)).check(instance, Budget()), weights)


@given(posed(ising_models(max_spins=6, scales=(0.3, 1.0, 3.0))))
def test_walks_that_never_stop_are_exact_on_spins(case):
    instance = case[0]
    answer = Marginals(np.empty(0, np.int64), cutoffs=np.full(instance.model.n, 1e-30)).check(instance, Budget())
    assert np.all(answer.widths < 1e-8)


@pytest.mark.containment
@both_ways
@mostly_proved
@few
@given(posed())
def test_map(options, case):
    instance, _, weights = case
    # Annealing reads the pretended clock a hundred times or more, and must not use up the time before a bound starts.
    answer = certify.map(instance, **options | {"time_limit": max(options["time_limit"], 1.0)})
    # A state that meets the trivial bound is its own proof, and may be found before any other.
    require_proof(instance.model, holds_proof(answer.certificate.statement) or answer.upper - answer.lower < 1e-8)
    again = verified(instance, answer)
    assert (again.state, again.lower, again.upper) == (answer.state, answer.lower, pytest.approx(answer.upper))
    assert all(weight.is_zero() or not weight.log() > answer.upper for weight in weights.values())
    if answer.state is None:
        assert answer.lower == -math.inf
    else:
        assert holds(answer.lower, weights[tuple(answer.state)].log(), answer.upper)
    if options is EXACT:
        assert answer.upper == pytest.approx(answer.lower, rel=1e-8, abs=1e-8)


@pytest.mark.containment
@both_ways
@mostly_proved
@few
@given(posed(), st.randoms(use_true_random=True))
def test_likelihood(options, case, random):
    instance, _, weights = case
    drawn = random.choices(list(weights), k=4)
    rows = [[random.choice((s, s, math.nan)) for s in state] for state in drawn] * 2
    if undefined(weights, options, certify.likelihood, instance, rows):
        return
    answer = certify.likelihood(instance, rows, **options)
    require_proof_in(answer, instance.model)
    masses = [total(weights, lambda state, row=row: not np.any(np.abs(np.subtract(row, state)) > 0)) for row in rows]
    again = verified(instance, answer)
    assert (again.lower, again.upper) == pytest.approx((answer.lower, answer.upper))
    if any(mass.is_zero() for mass in masses):
        assert answer.lower == -math.inf
        assert options is INEXACT or answer.upper == -math.inf
        return
    truth = sum((mass / total(weights)).log() for mass in masses)
    assert holds(answer.lower, truth, answer.upper)
    assert holds(answer.per_row.lower, truth / len(rows), answer.per_row.upper)
    assert options is INEXACT or answer.upper - answer.lower < 1e-7 * (1 + abs(answer.log_z.upper))


@pytest.mark.containment
@both_ways
@mostly_proved
@few
@given(posed(), st.booleans(), st.booleans(), st.randoms(use_true_random=True))
def test_tail(options, case, of_energy, above, random):
    instance, document, weights = case
    a = [round(random.uniform(-2, 2), 2) for _ in range(instance.base.n)]
    if of_energy:
        unit = oracle.weights(document | {"beta": 1}, oracle.as_written)
        values = {state: unit[state].log() for state in weights if not weights[state].is_zero()}
    else:
        x = (lambda s: s) if document["kind"] == "factors" else (lambda s: 2 * s - 1)
        values = {state: sum(arb(repr(w)) * x(s) for w, s in zip(a, state, strict=True)) + arb(0) for state in weights}
    level = round(float(random.choice([*values.values(), arb(0)])), 2)
    question = {"statistic": "energy" if of_energy else a, "at_least" if above else "at_most": level}
    if undefined(weights, options, certify.tail, instance, **question):
        return
    answer = certify.tail(instance, **question, **options)
    require_proof_in(answer, instance.model)
    excess = {state: (value - arb(repr(level))) * (1 if above else -1) for state, value in values.items()}
    chance = total(weights, lambda state: state in excess and not excess[state] < 0) / total(weights)
    assert holds(answer.lower, chance, answer.upper)
    assert not chance > arb(answer.log_upper).exp()
    again = verified(instance, answer)
    assert (again.lower, again.upper) == pytest.approx((answer.lower, answer.upper))


@st.composite
def formulas(draw):
    document = draw(factor_models(max_variables=6))
    factors = [factor | {"table": [float(x > 0) for x in factor["table"]]} for factor in document["factors"]]
    return document | {"factors": factors}


@pytest.mark.containment
@both_ways
@few
@given(posed(formulas()))
def test_count(options, case):
    instance, _, weights = case
    answer, solutions = certify.count(instance, **options), sum(not weight.is_zero() for weight in weights.values())
    require_proof_in(answer, instance.model)
    assert answer.lower <= solutions <= answer.upper
    assert options is INEXACT or answer.lower == answer.upper
    again = verified(instance, answer)
    assert (again.lower, again.upper) == (answer.lower, answer.upper)


@pytest.mark.containment
@both_ways
@mostly_proved
@few
@given(posed(), st.lists(st.sampled_from((0.0, 0.1, 0.5, 0.7, 1.0, 2.5, -0.3, -1.0)), min_size=1, max_size=3))
def test_sweep(options, case, betas):
    instance, document, weights = case
    betas = [abs(beta) if document["kind"] == "factors" else beta for beta in betas]
    if undefined(weights, options, certify.sweep, instance, betas):
        return
    unit = weights_given(document | {"beta": 1}, instance.evidence)
    energies = [weight.log() for weight in unit.values() if not weight.is_zero()]
    answer = certify.sweep(instance, betas, **options)
    require_proof_in(answer, instance.at_beta(max(betas, key=abs)).model)
    assert np.allclose(verified(instance, answer).energy.hi, answer.energy.hi)
    for curves in (answer, answer.at([0.0, 0.3, 0.7, 3.0])):
        for k, beta in enumerate(arb(repr(beta)) for beta in curves.betas.tolist()):
            z = sum((beta * energy).exp() for energy in energies)
            mean = sum(energy * (beta * energy).exp() for energy in energies) / z
            for found, truth in (curves.log_z, z.log()), (curves.energy, mean), (curves.entropy, z.log() - beta * mean):
                assert holds(found.lo[k], truth, found.hi[k])


@pytest.mark.containment
@pytest.mark.parametrize("bound", ["quadratic", "gaussian", "logdet"])
@both_ways
@settings(max_examples=4)
@given(st.integers(1, 5), st.integers(1, 30), st.integers(0, 99))
def test_fit(bound, options, n, rows, seed):
    data = np.random.default_rng(seed).integers(2, size=(rows, n))
    answer = certify.fit(data, bound=bound, **options)
    require_proof_in(answer, certify.load(answer.model).model)
    weights = oracle.weights(answer.model)
    truth = sum((weights[tuple(row)] / total(weights)).log() for row in data.tolist())
    assert holds(answer.lower, truth, answer.upper)
    assert verified(answer.model, answer).lower == pytest.approx(answer.lower)
