"""Z is the sum of its parts over the states of one variable. See proofs/split.md."""

import math
from dataclasses import replace

import numpy as np

from certify.arrays import starts_of
from certify.errors import require
from certify.kernel.arithmetic.elementary import exp, log
from certify.kernel.arithmetic.floats import sum_up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph, Model
from certify.kernel.passes.support import restricted, supported
from certify.kernel.proof import Proof, check_all
from certify.rules.rule import Rule

ROUNDS = 100
"""Of propagating zeros in a branch."""


class Split(Rule, frozen=True, tag="split"):
    variable: int
    branches: list[list[Proof]]  # for each state

    def bound(self, model: Model, budget: Budget) -> Bounds:
        require(0 <= self.variable < model.n, "the variable to split on does not exist")
        require(len(self.branches) == model.states[self.variable], "a split needs one branch for each state")
        models = (branch(model, self.variable, state, budget) for state in range(len(self.branches)))
        return total([check_all(part, proofs, budget) for part, proofs in zip(models, self.branches, strict=True)])


def branch(model: Model, variable: int, state: int, budget: Budget) -> Model:
    """One case, without the states that its zeros rule out and the variables that this settles.

    Its slack is for this step alone.
    """
    model = replace(model, slack=0.0).conditioned(np.array([variable]), np.array([state]))
    if not isinstance(model, FactorGraph) or np.all(model.values > -np.inf):
        return model
    allowed = supported(model, np.ones(model.states.sum(), bool), ROUNDS, budget)
    if not np.logical_or.reduceat(allowed, starts_of(model.states)[:-1]).all():
        return replace(model, offset=-math.inf)
    pruned, _ = restricted(model, allowed, budget)
    settled = np.flatnonzero(pruned.states == 1)
    return replace(pruned, slack=sum_up(model.slack, pruned.slack)).conditioned(settled, 0 * settled)


def total(parts: list[Bounds]) -> Bounds:
    """Bounds on log Σ Zᵢ from finite or zero bounds on each log Zᵢ."""
    lower, upper = _log_sum([part.lower for part in parts]), _log_sum([part.upper for part in parts])
    return Bounds(lower.lower, upper.upper)


def _log_sum(logs: list[float]) -> Bounds:
    finite = np.array([value for value in logs if value != -math.inf])
    if len(finite) == 0:
        return ZERO
    return Bounds.of(log(exp(Interval.of(finite) - finite.max()).sum()) + finite.max())
