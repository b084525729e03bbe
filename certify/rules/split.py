"""Z is the sum of its parts over the states of one variable. See proofs/rules/split.md."""

import numpy as np

from certify.errors import require
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph, Model
from certify.kernel.proof import Proof
from certify.kernel.steps.cases import split
from certify.kernel.steps.states import prune, settle
from certify.rules.rule import Rule, prove_all

ROUNDS = 100
"""Of propagating zeros in a branch."""


class Split(Rule, frozen=True, tag="split"):
    variable: int
    branches: list[list[Proof]]  # for each state

    def steps(self, goal: Goal, model: Model) -> None:
        require(0 <= self.variable < model.n, "the variable to split on does not exist")
        require(len(self.branches) == model.states[self.variable], "a split needs one branch for each state")
        split(goal, int(self.variable), lambda state, case: prove_all(simplified(case), self.branches[state]))


def simplified(case: Goal) -> Goal:
    """Without the states that its zeros rule out and the variables that this settles."""
    if isinstance(case.model, FactorGraph) and np.any(case.model.values == -np.inf):
        return settle(prune(case, ROUNDS))
    return case
