import contextlib
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.errors import Rejected
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.rules.layer import Layer
from certify.solvers import layer, mean_field
from certify.testing.strategies import ising_models
from tests.support import oracle
from tests.support.solving import solved

SEEDS = st.integers(0, 2**32)


def without_pairs(document, unwanted):
    return document | {"couplings": [term for term in document["couplings"] if not unwanted(*term[:2])]}


def shares_for(chances):
    return mean_field.shares_of(np.column_stack((1 - chances, chances)).ravel(), np.full(len(chances), 2))


def mean_log_ratio(document, kept, chances):
    """E ln(weight / probability) for the product law, with the first spins summed out."""
    weights, value = oracle.weights(document), oracle.ball(0)
    for rest in itertools.product((0, 1), repeat=kept):
        chance = math.prod((oracle.ball(p if s else 1 - p) for p, s in zip(chances, rest, strict=True)), start=1)
        starts = itertools.product((0, 1), repeat=document["n"] - kept)
        value += chance * (sum(weights[start + rest] for start in starts) / chance).log()
    return value


@settings(max_examples=50)
@given(ising_models(max_spins=7), SEEDS, st.sampled_from((1e-6, 0.05, 0.3, 1.0, 10.0)), st.integers(0, 30))
def test_any_waves_stay_below_the_value_of_the_law(document, seed, frequency, waves):
    random = np.random.default_rng(seed)
    summed = int(random.integers(document["n"] + 1))
    document = without_pairs(document, lambda i, j: max(i, j) < summed)
    chances = random.integers(1, 64, document["n"] - summed) / 64
    proof = Layer(random.permutation(summed), shares_for(chances), frequency, waves)
    lower = check(certify.load(document).model, proof, Budget()).lower
    assert lower <= mean_log_ratio(document, len(chances), chances)


def test_enough_waves_reach_the_value_of_the_law():
    document = without_pairs(certify.generate("sk", 8, coupling=2, field=0.5), lambda i, j: max(i, j) < 3)
    chances = np.array([0.125, 0.5, 0.75, 0.25, 0.875])
    lower = check(certify.load(document).model, Layer(np.arange(3), shares_for(chances), 0.1, 100), Budget()).lower
    assert 0 < mean_log_ratio(document, 5, chances) - lower < 1e-8


@pytest.mark.containment
@given(ising_models(max_spins=8), st.booleans())
def test_the_solver_is_true_and_answers_for_bipartite_models(document, bipartite):
    if bipartite:
        document = without_pairs(document, lambda i, j: i % 2 == j % 2)
    applies = bipartite and len(certify.load(document).model.pairs) > 0
    ledger = solved(document, layer.solve, seconds=5, required=applies, least_degree=0)
    if applies:
        assert "mean-field" in ledger.by_method


@pytest.mark.containment
def test_a_boltzmann_machine_gains_most_of_what_mean_field_loses():
    document = without_pairs(certify.generate("sk", 12, coupling=0.7, field=0.2), lambda i, j: i % 2 == j % 2)
    truth = float(oracle.log_z(document))
    summed, plain = solved(document, layer.solve, 5, least_degree=0), solved(document, mean_field.solve, 5)
    assert truth - summed.bounds.lower < (truth - plain.bounds.lower) / 4


@given(
    ising_models(max_spins=5),
    st.lists(st.integers(-1, 5), max_size=3),
    st.floats() | st.floats(0, 10),
    st.integers(-1, 20) | st.just(2**62),
)
def test_a_damaged_witness_is_rejected_or_true(document, summed, frequency, waves):
    shares = shares_for(np.full(max(0, document["n"] - len(summed)), 0.5))
    with contextlib.suppress(Rejected):
        proof = Layer(np.array(summed, np.int64), shares, frequency, waves)
        assert oracle.contains(check(certify.load(document).model, proof, Budget()), oracle.log_z(document))


def test_neighbours_cannot_both_be_summed():
    proof = Layer(np.array([0, 2]), shares_for(np.array([0.5])), 0.3, 10)
    with pytest.raises(Rejected, match="neighbours"):
        check(certify.load(certify.generate("sk", 3)).model, proof, Budget())
