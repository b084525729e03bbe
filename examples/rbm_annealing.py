"""Checking annealed importance sampling for an RBM's log Z: a hurried run is refuted, and a careful one passes."""

import numpy as np

import certify
from certify.testing import Refuted, assert_estimate

random = np.random.default_rng(0)
weights = random.normal(0, 0.7, (60, 14))
visible_bias, hidden_bias = random.normal(0, 0.5, 60), random.normal(0, 0.5, 14)


def annealed_log_z(steps, chains=100):
    """From the uniform law to the RBM on 0/1 units, with the hidden layer summed out."""

    def log_weight(visible, beta):
        return beta * visible @ visible_bias + np.logaddexp(0, beta * (visible @ weights + hidden_bias)).sum(axis=1)

    def draw(logits):
        return (random.logistic(size=logits.shape) < logits).astype(float)

    visible, log_ratios = draw(np.zeros((chains, 60))), np.zeros(chains)
    for before, beta in zip(np.arange(steps) / steps, np.arange(1, steps + 1) / steps, strict=True):
        log_ratios += log_weight(visible, beta) - log_weight(visible, before)
        hidden = draw(beta * (visible @ weights + hidden_bias))
        visible = draw(beta * (hidden @ weights.T + visible_bias))
    return (60 + 14) * np.log(2) + np.logaddexp.reduce(log_ratios) - np.log(chains)


proved = certify.check(certify.from_rbm(weights, visible_bias, hidden_bias))
print(f"log Z is in [{proved.lower}, {proved.upper}]")
for steps in (2, 1000):
    estimate = annealed_log_z(steps)
    try:
        assert_estimate(proved, estimate, tolerance=0.2)
        print(f"{steps} steps: {estimate:.3f} passes")
    except Refuted as evidence:
        print(f"{steps} steps: {evidence}")
