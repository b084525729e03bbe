"""Sum some variables out exactly, and prove bounds for the model that is left. See proofs/rules/reduce.md."""

import numpy as np

from certify.arrays import Ints
from certify.kernel.arguments import require_distinct
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.proof import Proof
from certify.rules.programs import program_of
from certify.rules.removal import carried_out
from certify.rules.rule import FactorRule, prove_all


class Reduce(FactorRule, frozen=True, tag="reduce"):
    order: Ints
    proofs: list[Proof]

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        prove_all(summed_out(goal, model, self.order), self.proofs)


def summed_out(goal: Goal, model: FactorGraph, order: Ints) -> Goal:
    """A goal with the same Z on the other variables, renumbered in order."""
    require_distinct(order, model.n, "order")
    no_laws = np.empty(0, np.int64)
    return carried_out(goal, model, program_of(model, order, no_laws, no_laws, goal.budget), np.empty(0))
