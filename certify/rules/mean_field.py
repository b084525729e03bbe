"""Any law of independent variables gives a lower bound: its entropy plus its mean energy. See proofs/mean-field.md."""

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.arithmetic.elementary import entropy_terms
from certify.kernel.arithmetic.floats import TINY, magnitude, rounding_error, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising, Model
from certify.kernel.model.factors import PART
from certify.kernel.passes.laws import probabilities
from certify.rules.rule import Rule

BYTES_PER_STATE, BYTES_PER_ENTROPY, BYTES_PER_COUPLING, BYTES_PER_ENTRY = 40, 160, 48, 64
"""Temporaries included. Entropies and entries count for one part at a time."""


class MeanField(Rule, frozen=True, tag="mean-field"):
    shares: Ints  # for each variable, for each state

    def bound(self, model: Model, budget: Budget) -> Bounds:
        held = BYTES_PER_STATE * len(self.shares) + BYTES_PER_ENTROPY * min(len(self.shares), PART)
        budget.demand(memory=held + (BYTES_PER_COUPLING * len(model.pairs) if isinstance(model, Ising) else 0))
        laws, entropy = probabilities(self.shares, model.states), Interval.of(0.0)
        for first in range(0, len(laws), PART):
            budget.poll()
            entropy += entropy_terms(laws[first : first + PART]).sum()
        if isinstance(model, Ising):
            energy = _mean_spin_energy(model, laws[1::2] - laws[::2])
        else:
            energy, firsts = Interval.of(0.0), starts_of(model.states)
            for part in model.parts():
                budget.poll()
                budget.demand(memory=held + BYTES_PER_ENTRY * len(part.values))
                possible = part.products(lambda v, s: laws[firsts[v] + s] > 0)  # an underflow could hide this
                if np.any(part.values[possible] == -np.inf):
                    return Bounds()
                chances = part.products(lambda v, s: laws[firsts[v] + s])[possible]
                energy += _total(part.values[possible], chances, int(part.arities.max(initial=1)))
        return Bounds(lower=float((entropy + energy + model.offset).lo))


def _mean_spin_energy(model: Ising, means: Floats) -> Interval:
    i, j = model.pairs.T
    return _total(model.fields, means, 1) + _total(model.couplings, means[i] * means[j], 2)


def _total(energies: Floats, weights: Floats, factors: int) -> Interval:
    """Σ energy·weight, where each weight is the rounded product of at most so many numbers in [−1, 1]."""
    terms = energies * weights
    underflow = up(magnitude(energies) * (2 * factors * TINY))
    return Interval.of(terms).sum() + Interval.around(0.0, sum_up(rounding_error(terms, factors), underflow))
