"""Every way of making a model keeps its energy within the slack of what the user meant."""

import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import certify
from certify.formats.claims import Claim
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.proof import check_all
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle

documents = ising_models(max_spins=5) | factor_models(max_variables=4) | factor_models(4, 2, 2, zeros=False)


def energy(model, state):
    entries = [model.offset] + [table[tuple(state[v] for v in scope)] for scope, table in model.as_factors.factors]
    return -math.inf if -math.inf in entries else sum(map(Fraction, entries))


def assert_within_slack(model, weights):
    for state, weight in weights.items():
        if weight.is_zero():
            assert energy(model, state) == -math.inf
        else:
            assert abs(oracle.ball(energy(model, state)) - weight.log()) <= model.slack + 1e-50


@given(documents, st.sampled_from([1.0, 0.1, 37.3]), st.sampled_from([Fraction, oracle.as_written]), st.data())
def test_scaling_converting_and_conditioning(document, beta, number, data):
    weights = oracle.weights(document | {"beta": beta}, number)
    model = certify.load(document).base.scaled(beta)
    held = {v: data.draw(st.integers(0, k - 1)) for v, k in enumerate(model.states) if data.draw(st.booleans())}
    rest = {
        tuple(s for v, s in enumerate(state) if v not in held): weight
        for state, weight in weights.items()
        if all(state[v] == s for v, s in held.items())
    }
    for view in filter(None, (model, model.as_factors, model.as_factors.as_ising)):
        assert_within_slack(view, weights)
        assert_within_slack(view.conditioned(np.array(list(held), int), np.array(list(held.values()), int)), rest)


def test_terms_that_cancel_are_charged():
    terms = [1e16, 1.0, -1e16]
    for model in (
        Ising.of_terms(2, [[0, 1]] * 3, terms),
        Ising.of_terms(2, sites=[0, 0, 0], fields=terms),
        Ising.of_terms(2, constants=[1e16, 1.0]),
        FactorGraph.of_factors([2, 2], [((), [1e16]), ((), [1.0])]),
        FactorGraph.of_factors([2, 2], [((0, 1), [1e17, 1.0, 1.0, 1.0])]).as_ising,
    ):
        assert model.slack >= 1


@given(documents)
def test_the_trivial_bound_is_true(document):
    assert oracle.contains(check_all(certify.load(document).model, [], Budget()), oracle.log_z(document))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Ising.of_terms(2, [[0, 0]], [1.0]),
        lambda: Ising.of_terms(2, [[0, 2]], [1.0]),
        lambda: Ising.of_terms(2, [[-1, 1]], [1.0]),
        lambda: Ising.of_terms(2, sites=[2], fields=[1.0]),
        lambda: Ising.of_terms(2, [[0, 1]], [math.nan]),
        lambda: Ising.of_terms(2, [[0, 1]], [1e101]),
        lambda: Ising.of_terms(2, [[0, 1]], [1e90]).scaled(1e300),
        lambda: Ising.of_terms(10**8),
        lambda: FactorGraph.of_factors([2], [((0,), [0.0, math.inf])]),
        lambda: FactorGraph.of_factors([2], [((0,), [0.0, -math.inf])]).scaled(-1.0),
    ],
)
def test_impossible_models_are_refused(build):
    with pytest.raises(certify.InputError):
        build()


def test_the_digest_tells_models_apart_and_ignores_their_spelling():
    base = {"kind": "ising", "n": 3, "couplings": [[0, 1, 0.5], [1, 2, -1.0]], "fields": [0.1, 0, 0]}
    changes = [{}, {"fields": [0.100000000001, 0, 0]}, {"beta": 2}, {"offset": 1}, {"kind": "cut"}]
    changes += [{"couplings": [[0, 2, 0.5], [1, 2, -1.0]]}, {"couplings": [[0, 1, 0.5], [1, 2, 1.0]]}]
    for one, other in itertools.combinations(changes, 2):
        assert certify.load(base | one).digest != certify.load(base | other).digest
    assert certify.load(base, evidence={0: 1}).digest != certify.load(base).digest
    respelled = base | {"name": "x", "couplings": [[2, 1, -1], [0, 1, 0.25], [1, 0, 0.25]], "fields": [0.1, -0.0, 0]}
    assert certify.load(respelled).digest == certify.load(base).digest


@pytest.mark.parametrize(
    ("kind", "numbers", "lower", "upper", "verdict"),
    [
        ("at_most", ["2"], 1, 2, "proved"),
        ("at_most", ["1"], 1, 2, "undecided"),
        ("at_most", ["0.1"], 0.1, 2, "refuted"),  # the double 0.1 is above one tenth
        ("at_most", ["-1e999999"], -math.inf, -math.inf, "proved"),
        ("at_least", ["1"], 1, 2, "proved"),
        ("at_least", ["2"], 1, 2, "undecided"),
        ("at_least", ["-5"], -math.inf, -math.inf, "refuted"),
        ("value", ["1.5", "0.5"], 1, 2, "proved"),
        ("value", ["1.5", "0.4"], 1, 2, "undecided"),
        ("value", ["3", "0.9"], 1, 2, "refuted"),
        ("value", ["0", "0.9"], 1, 2, "refuted"),
        ("value", ["1", "1e-5000"], 1, 1.5, "undecided"),
    ],
)
def test_claims(kind, numbers, lower, upper, verdict):
    assert Claim(kind, *map(Decimal, numbers)).verdict(lower, upper) == verdict
