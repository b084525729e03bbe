"""Chernoff's bound on the probability that a statistic passes a threshold. See proofs/statements.md."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from certify.arrays import Floats, runs
from certify.errors import InputError, require
from certify.kernel.arithmetic.elementary import exp
from certify.kernel.arithmetic.floats import TINY, down, magnitude, rounding_error, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.model import FactorGraph, Ising, Model
from certify.kernel.model.problem import Problem
from certify.kernel.model.terms import MAX_ENERGY, require_moderate
from certify.kernel.questions.question import Answer, DerivedQuestion, log_ratio, require_law


@dataclass(frozen=True, eq=False)
class Chance(Answer):
    """lower ≤ the probability of `event` ≤ upper."""

    lower: float
    upper: float
    log_upper: float  # still of use where `upper` has reached the smallest double
    event: str
    weights: Floats | None


class Tail(DerivedQuestion, frozen=True, tag="tail"):
    statistic: Literal["magnetisation", "energy", "linear"]
    side: Literal["at_least", "at_most"]
    threshold: float
    weights: Floats | None = None  # of a linear statistic
    tilt: float = 0.0  # the second model's energy is larger by about this multiple of the statistic

    def as_meant_for(self, problem: Problem) -> Tail:
        """Turns a question about the file's own E into one about the stored energy, and back: a cost is minus that."""
        if not (self.statistic == "energy" and problem.minimises):
            return self
        return replace(self, side="at_most" if self.side == "at_least" else "at_least", threshold=0.0 - self.threshold)

    def models(self, problem: Problem) -> Iterator[Model]:
        yield problem.model
        yield self.tilted(problem)

    def tilted(self, problem: Problem) -> Model:
        if not abs(self.threshold) <= MAX_ENERGY:
            raise InputError(f"the threshold is {self.threshold}; it must be at most {MAX_ENERGY:g} in size")
        if (self.statistic == "linear") != (self.weights is not None):
            raise InputError("a linear statistic needs weights, and no other statistic takes them")
        if self.statistic == "energy":
            return problem.at_beta(problem.beta + self.tilt).model
        held, states = problem.held, problem.base.states
        weights = np.ones(problem.n) if self.weights is None else self.weights
        if weights.shape != (problem.n,):
            raise InputError(f"there are {weights.size} weights for {problem.n} variables")
        weights = np.pad(weights, (0, len(problem.auxiliary)))
        if self.statistic == "magnetisation" and np.any(states != 2):
            raise InputError("the magnetisation is for variables with two states; use a linear statistic")
        require_moderate(weights, self.tilt)
        spins = self._on_spins(problem)
        values = runs(0 * states, states)
        terms: Floats = np.repeat(self.tilt * weights, states) * (2 * values - 1 if spins else values)
        # A weight as written, its product with the tilt and then with the value: three roundings, or underflows.
        underflow = up(up(4 * TINY * up(1 + abs(self.tilt))) * magnitude(values + 1))
        # A huge tilt could bring back the states that are neglected.
        model = problem.model if 4 * magnitude(terms) <= problem.pruned.margin else problem.whole
        slack = sum_up(model.slack, rounding_error(terms, 3), underflow)
        free, constants = terms[np.repeat(held < 0, states)], terms[np.repeat(held, states) == values]
        sites = np.arange(model.n)
        if isinstance(model, Ising):
            fields, constants = np.append(model.fields, free[1::2]), np.append(constants, model.offset)
            return Ising.of_terms(model.n, model.pairs, model.couplings, np.tile(sites, 2), fields, constants, slack)
        arities = np.concatenate((model.arities, np.ones_like(sites), np.zeros(len(constants), np.int64)))
        tables = np.concatenate((model.values, free, constants))
        return FactorGraph.of_logs(model.states, arities, np.append(model.scopes, sites), tables, model.offset, slack)

    def exponent(self, problem: Problem, log_z: Bounds, tilted: Bounds) -> float:
        """A bound on the log probability that the statistic is at the threshold or beyond, as the tilt points."""
        level = Interval.outward(self.threshold, self.threshold)
        return (log_ratio(tilted, log_z) + Bounds.of(-self._rate(problem) * level)).upper

    def conclude(self, problem: Problem, bounds: list[Bounds]) -> Chance:
        require(len(bounds) == 2, "`proofs` must hold one list for the model and one for the tilted model")
        require_law(bounds[1])
        exponent = min(0.0, up(self.exponent(problem, *bounds)))
        rate = self._rate(problem) if self.side == "at_least" else -self._rate(problem)
        chance = float(exp(exponent).hi)
        lower = max(0.0, down(down(1 - chance))) if rate.hi < 0 else 0.0
        upper, log_upper = (min(1.0, up(chance)), exponent) if rate.lo > 0 else (1.0, 0.0)
        return Chance(lower, upper, log_upper, self._event(problem), self.weights)

    def _rate(self, problem: Problem) -> Interval:
        """The multiple of the statistic that really is added."""
        if self.statistic != "energy":
            return Interval.of(self.tilt)
        return (problem.beta + self.tilt) - Interval.outward(problem.beta, problem.beta)

    def _on_spins(self, problem: Problem) -> bool:
        return self.statistic == "magnetisation" or isinstance(problem.base, Ising)

    def _event(self, problem: Problem) -> str:
        asked = self.as_meant_for(problem)
        relation = f"{'≥' if asked.side == 'at_least' else '≤'} {asked.threshold!r}".removesuffix(".0")
        if self.statistic == "energy":
            return f"E {relation}, where a state's weight is exp({'−' if problem.minimises else ''}beta·E)"
        values = "xᵢ = ±1" if self._on_spins(problem) else "xᵢ is the number of the state"
        return f"Σ {'xᵢ' if self.weights is None else 'aᵢxᵢ'} {relation}, where {values}"
