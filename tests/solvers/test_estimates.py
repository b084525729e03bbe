import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.kernel.budget import Budget
from certify.solvers.estimates import logdet_means, sum_product
from certify.solvers.relaxations import cuts, reference, spectral
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import solved


def true_marginals(document):
    weights = oracle.weights(document)
    states, z = document.get("states") or [2] * document["n"], sum(weights.values())
    return [
        float(sum(weight for state, weight in weights.items() if state[v] == s) / z)
        for v, count in enumerate(states)
        for s in range(count)
    ]


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([1.0, 100.0]), st.sampled_from([0.0, 0.3]))
def test_sum_product_is_exact_on_forests(seed, spread, zeros):
    rng = random.Random(seed)
    states = [rng.randint(2, 3) for _ in range(7)]
    factors = []
    for scope in ([2, 0, 1], [2, 3], [4, 3], [1, 5], [0], [4], [0]):
        size = math.prod(states[v] for v in scope)
        table = [math.exp(rng.uniform(-spread, spread)) * (k == 0 or rng.random() >= zeros) for k in range(size)]
        factors.append({"scope": scope, "table": table})
    document = {"kind": "factors", "states": states, "factors": factors}
    estimate = sum_product(certify.load(document).model, Budget())
    assert estimate.converged
    assert estimate.marginals == pytest.approx(true_marginals(document), abs=1e-4)
    assert estimate.log_z == pytest.approx(float(oracle.log_z(document)), abs=1e-3)


@given(factor_models() | ising_models(max_spins=6))
def test_sum_product_stopped_early_still_gives_laws(document):
    model = certify.load(document).model
    if model.offset == -math.inf:
        with pytest.raises(certify.InputError):
            sum_product(model, Budget())
        return
    estimate = sum_product(model, Budget().within(0.005))
    assert np.bincount(np.arange(model.n).repeat(model.states), estimate.marginals, model.n) == pytest.approx(1)
    assert math.isfinite(estimate.log_z)


def test_on_a_ring_the_bethe_value_is_that_of_an_endless_chain():
    model = certify.load({"kind": "ising", "n": 5, "couplings": [[i, (i + 1) % 5, 0.7] for i in range(5)]}).model
    assert sum_product(model, Budget()).log_z == pytest.approx(5 * math.log(2 * math.cosh(0.7)))
    assert not sum_product(model, Budget().within(0), start=np.tile([0.0, 1.0], 5)).converged


def test_the_log_determinant_means_agree_with_cvxpy():
    document = certify.generate("sk", 7, coupling=2.0, field=0.5)
    model = certify.load(document).model
    estimate = logdet_means(model, Budget())
    _, moments, _, _ = reference.solve_program(model, 0.75, cuts.all_pairwise(7), 1e5)
    assert estimate.converged
    assert estimate.moments == pytest.approx(moments, abs=2e-3)
    assert estimate.marginals == pytest.approx(true_marginals(document), abs=0.1)
    with pytest.raises(certify.InputError, match="binary pairwise"):
        logdet_means(certify.load(certify.generate("potts", 2)).model, Budget())


@pytest.mark.containment
@pytest.mark.parametrize("beta", [0.1, 1, 10, 1000])
def test_the_zero_temperature_limits_come_at_the_proved_rates(beta):
    n, document = 8, certify.generate("sk", 8, field=0.3)
    integer = max(float(weight.log()) for weight in oracle.weights(document).values())
    relaxed = solved(document, spectral.solve, 60, method="sdp").by_method["sdp"].upper - n * math.log(2)
    cold = document | {"beta": beta}
    exact, logdet = certify.check(cold, methods="exact"), solved(cold, spectral.solve, 60, method="logdet")
    assert integer <= exact.upper / beta
    assert exact.lower / beta <= integer + n * math.log(2) / beta
    assert 0.1764 * n <= logdet.by_method["logdet"].upper - beta * relaxed <= 0.8697 * n
