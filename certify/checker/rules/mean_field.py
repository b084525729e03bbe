"""Any law of independent variables gives a lower bound: its entropy plus its mean energy. See proofs/mean-field.md."""

import numpy as np

from certify.arrays import Bools, Floats, Ints, starts_of
from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.passes.laws import probabilities
from certify.checker.passes.support import readings
from certify.checker.proof import Rule
from certify.model import FactorGraph, Ising, Model
from certify.rigor.elementary import entropy_terms
from certify.rigor.floats import TINY, magnitude, rounding_error, sum_up, up
from certify.rigor.intervals import Interval


class MeanField(Rule, frozen=True, tag="mean-field"):
    shares: Ints  # for each variable, for each state

    def bound(self, model: Model, budget: Budget) -> Bounds:
        laws = probabilities(self.shares, model.states)
        if isinstance(model, Ising):
            energy = _mean_spin_energy(model, laws[1::2] - laws[::2])
        else:
            chances, possible = _entry_chances(model, laws, budget)
            if np.any(model.values[possible] == -np.inf):
                return Bounds()
            energy = _total(model.values[possible], chances[possible], int(model.arities.max(initial=1)))
        return Bounds(lower=float((entropy_terms(laws).sum() + energy + model.offset).lo))


def _mean_spin_energy(model: Ising, means: Floats) -> Interval:
    i, j = model.pairs.T
    return _total(model.fields, means, 1) + _total(model.couplings, means[i] * means[j], 2)


def _entry_chances(model: FactorGraph, laws: Floats, budget: Budget) -> tuple[Floats, Bools]:
    """The probability of each table entry, and whether it is positive, which an underflow could hide."""
    places, entries, states = readings(model, np.arange(len(model.scopes)), budget)
    chance = laws[starts_of(model.states)[model.scopes[places]] + states]
    chances, possible = np.ones(len(model.values)), np.ones(len(model.values), bool)
    np.multiply.at(chances, entries, chance)
    possible[entries[chance == 0]] = False
    return chances, possible


def _total(energies: Floats, weights: Floats, factors: int) -> Interval:
    """Σ energy·weight, where each weight is the rounded product of at most so many numbers in [−1, 1]."""
    terms = energies * weights
    underflow = up(magnitude(energies) * (2 * factors * TINY))
    return Interval.of(terms).sum() + Interval.around(0.0, sum_up(rounding_error(terms, factors), underflow))
