"""Independent variables give a lower bound: their entropy plus their mean energy. See proofs/rules/mean-field.md."""

import numpy as np

from certify.arrays import Ints, starts_of
from certify.kernel.arguments import probabilities
from certify.kernel.arithmetic.elementary import entropy_terms
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph, Ising, Model
from certify.kernel.model.factors import PART
from certify.kernel.steps.laws import product_law, weighted_sum
from certify.rules.rule import Rule

BYTES_PER_STATE, BYTES_PER_ENTROPY, BYTES_PER_ENTRY = 40, 160, 64
"""Temporaries included. Entropies and entries count for one part at a time."""


class MeanField(Rule, frozen=True, tag="mean-field"):
    shares: Ints  # for each variable, for each state

    def steps(self, goal: Goal, model: Model) -> None:
        if isinstance(model, Ising):
            return product_law(goal, self.shares)
        return super().steps(goal, model)  # BRIDGE

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        held = BYTES_PER_STATE * len(self.shares) + BYTES_PER_ENTROPY * min(len(self.shares), PART)
        budget.demand(memory=held)
        laws, entropy = probabilities(self.shares, model.states), Interval.of(0.0)
        for first in range(0, len(laws), PART):
            budget.poll()
            entropy += entropy_terms(laws[first : first + PART]).sum()
        energy, firsts = Interval.of(0.0), starts_of(model.states)
        for part in model.parts():
            budget.poll()
            budget.demand(memory=held + BYTES_PER_ENTRY * len(part.values))
            possible = part.products(lambda v, s: laws[firsts[v] + s] > 0)  # an underflow could hide this
            if np.any(part.values[possible] == -np.inf):
                return Bounds()
            chances = part.products(lambda v, s: laws[firsts[v] + s])[possible]
            energy += weighted_sum(part.values[possible], chances, int(part.arities.max(initial=1)))
        return Bounds(lower=float((entropy + energy + model.offset).lo))
