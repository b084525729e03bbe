"""log Z is convex in the energy, so upper bounds for two energies give one for their mean. See proofs/blend.md."""

import math
from dataclasses import replace

import numpy as np

from certify.arrays import Floats
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic.floats import magnitude
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising, Model
from certify.kernel.model.terms import require_moderate
from certify.kernel.proof import Proof, check_all
from certify.kernel.steps.basic import on_spins
from certify.rules.rule import Rule


class Blend(Rule, frozen=True, tag="blend"):
    share: float  # ρ, of the first
    shift: Floats  # δ: the first energy is θ + (1 − ρ)δ and the second θ − ρδ
    first: list[Proof]
    second: list[Proof]

    def view(self, goal: Goal) -> tuple[Goal, Model]:
        return (goal, goal.model) if goal.model.as_ising is None else on_spins(goal)

    def bound(self, model: Model, budget: Budget) -> Bounds:
        require(0 < self.share < 1, "the share must lie strictly between 0 and 1")
        one, other = ends_of(model, self.share, self.shift)
        first, second = check_all(one, self.first, budget).upper, check_all(other, self.second, budget).upper
        if -math.inf in (first, second):
            return ZERO
        share = Interval.of(self.share)
        return Bounds(upper=float((share * first + (1 - share) * second).hi))


def ends_of(model: Model, share: float, shift: Floats) -> tuple[Model, Model]:
    """Their slack is for this step alone. A shift is laid out like the couplings and fields, or the tables."""
    return _moved(model, (1 - Interval.of(share)) * shift), _moved(model, Interval.of(-share) * shift)


def _moved(model: Model, step: Interval) -> Model:
    terms = np.concatenate((model.couplings, model.fields)) if isinstance(model, Ising) else model.values
    require_length(step.lo, len(terms), "shift")
    finite = terms > -np.inf
    moved = step + np.where(finite, terms, 0.0)
    terms, slack = np.where(finite, moved.mid, -np.inf), magnitude(moved.radius)
    require_moderate(moved.mid, slack)
    if isinstance(model, Ising):
        couplings, fields = np.split(terms, [len(model.pairs)])
        return Ising.of_terms(model.n, model.pairs, couplings, np.arange(model.n), fields, [model.offset], slack)
    return replace(model, values=terms, slack=slack)
