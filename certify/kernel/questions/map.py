"""A state, and bounds on the largest log weight. See proofs/statements.md."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from certify.arrays import Ints
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic.floats import magnitude, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising, Model
from certify.kernel.model.problem import Problem
from certify.kernel.proof import Proof, check_all
from certify.kernel.questions.maximum import maximum
from certify.kernel.questions.question import Answer, Question, rejecting_bad_input


@dataclass(frozen=True, eq=False)
class Best(Answer):
    """lower ≤ the log weight of `state` ≤ the largest log weight ≤ upper."""

    state: list[int] | None  # None if no state of positive weight is known
    lower: float
    upper: float
    found: Bounds  # the log weight of `state`
    cut: Best | None = None  # the same in units of cut weight, if the file is a graph to cut


class Map(Question, frozen=True, tag="map"):
    state: Ints | None = None  # of the free variables, the auxiliary ones too
    tree: Proof | None = None  # a `Plan` for max-sum
    buckets: Proof | None = None  # for max-sum in parts
    scale: float = 1.0
    proofs: list[Proof] = []  # about the energy times `scale`

    @rejecting_bad_input()
    def check(self, problem: Problem, budget: Budget) -> Best:
        require(0 < self.scale < math.inf, "`scale` must be positive")
        upper = ceiling(check_all(problem.model.scaled(self.scale), self.proofs, budget), self.scale)
        if self.tree is not None:
            upper = min(upper, maximum(problem.model, self.tree, budget)[0].upper)
        if self.buckets is not None:
            from certify.kernel.tables.machine import largest_energy

            require(hasattr(self.buckets, "maxima"), "`buckets` must be a witness of `mini-bucket`")
            job = self.buckets.maxima(problem.model.as_factors, budget)  # type: ignore[attr-defined]
            upper = min(upper, largest_energy(Goal(problem.model, budget), *job))
        return self.conclude(problem, upper)

    def conclude(self, problem: Problem, upper: float) -> Best:
        """The answer, given a bound on the largest log weight."""
        model, state = problem.model, None
        weight = ZERO if self.state is None else log_weight(problem.pruned.lifted(problem.pruned.strict), self.state)
        bounds = Bounds(weight.lower, sharpened(model, weight, upper))
        if self.state is not None and weight.lower > -math.inf:
            every = problem.held.copy()
            every[every < 0] = self.state
            state = every[: problem.n].tolist()
        cut = None
        if problem.cut_unit * problem.beta > 2.0**-500 and state is not None:  # so that the quotients are finite
            unit = Interval.outward(problem.beta, problem.beta) * problem.cut_unit
            ends = Interval(np.array([bounds.lower, weight.lower]), np.array([bounds.upper, weight.upper])) / unit
            cut = _best(state, Bounds.of(ends[0]), Bounds.of(ends[1]))
        return _best(state, bounds, weight, cut)


def _best(state: list[int] | None, bounds: Bounds, found: Bounds, cut: Best | None = None) -> Best:
    bounds = bounds.printable()
    return Best(state, bounds.lower, bounds.upper, found.printable(), cut)


def ceiling(log_z: Bounds, scale: float) -> float:
    """No log weight is above this, given bounds on log Z of the energy times `scale`."""
    return -math.inf if log_z.upper == -math.inf else up(log_z.upper / scale)


def log_weight(model: Model, state: Ints) -> Bounds:
    require_length(state, model.n, "state")
    require(np.all((state >= 0) & (state < model.states)), "`state` gives a variable a state that it does not have")
    point = model.conditioned(np.arange(model.n), state)
    return Bounds(point.offset, point.offset).widened(point.slack)


def sharpened(model: Model, weight: Bounds, upper: float) -> float:
    """If all energies differ by multiples of a whole number, the largest is a whole number of steps above `weight`."""
    if not isinstance(model, Ising) or weight.lower == -math.inf:
        return upper
    jumps = 2 * np.append(model.couplings, model.fields)
    if not (jumps.any() and magnitude(jumps) <= 2**50 and np.all(jumps == np.rint(jumps)) and upper < 1e300):
        return upper
    step = int(np.gcd.reduce(np.abs(jumps).astype(np.int64)))
    steps = math.floor(up(up(upper - weight.lower) / step))
    return min(upper, sum_up(weight.upper, model.slack, float(steps * step)))
