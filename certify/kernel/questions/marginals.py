"""The probability of each state of each variable, and of chosen pairs. See proofs/statements.md."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from certify.arrays import Floats, Ints, Ragged, runs, starts_of
from certify.errors import InputError, require
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic.elementary import exp
from certify.kernel.arithmetic.floats import TINY, gamma, require_ieee
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph, Model
from certify.kernel.model.problem import Problem
from certify.kernel.proof import Proof, Witness, check_all
from certify.kernel.questions import backward
from certify.kernel.questions.lone import lone_laws, lone_variables
from certify.kernel.questions.question import Answer, Question, rejecting_bad_input, require_law
from certify.kernel.support import is_symmetric
from certify.machine.lanes import in_lanes

if TYPE_CHECKING:
    from certify.kernel.questions.walks import Walker

MAX_OUTCOMES = 30_000_000
BYTES_PER_OUTCOME = 170


@dataclass(frozen=True, eq=False)
class Probabilities(Answer):
    """`marginals[v][s]` and `pairs[i, j][s, t]` are [lower, upper]."""

    marginals: Ragged = field(repr=False)
    pairs: dict[tuple[int, int], Floats] = field(repr=False)
    widths: Floats = field(repr=False)  # for each free variable, that of its widest interval
    ends: Floats = field(repr=False)  # the intervals of the free variables and their pairs, which the rest is made of
    estimates: Ragged | None = field(default=None, repr=False)  # not proved; a query adds them on request


class Cases(Witness, frozen=True):
    law: int
    proofs: list[list[Proof]]  # for each outcome of the law, about the model conditioned on it


class Marginals(Question, frozen=True, tag="marginals"):
    pairs: Ints  # variables of the file, two by two
    tree: Proof | None = None  # a `Plan` about `Laws.joined`
    cutoffs: Floats | None = None  # for each law, where its walks end; 0 for no walks
    cases: list[Cases] = []

    @rejecting_bad_input()
    def check(self, problem: Problem, budget: Budget) -> Probabilities:
        laws = Laws(problem, self.pairs)
        budget.demand(memory=BYTES_PER_OUTCOME * max(float(laws.starts[-1]), 2.0 * len(self.pairs)))
        if self.tree is not None:
            laws.narrow_all(backward.marginals(laws.joined, self.tree, budget))
        if self.cutoffs is not None:
            require_length(self.cutoffs, len(laws.sizes), "cutoffs")
            from certify.kernel.questions.walks import Walker  # it loads Numba

            walker, found = Walker.of(laws.model.as_factors, budget), laws.blank()
            in_lanes(partial(laws.walk, walker, self.cutoffs, found, budget), budget.machine.cores, "walks")
            laws.narrow(0, found)
        for cases in self.cases:
            require(0 <= cases.law < len(laws.sizes), "`law` names no variable or pair")
            require(len(cases.proofs) == laws.sizes[cases.law], "`proofs` must hold one list for each outcome")
            outcomes = zip(laws.outcomes(cases.law), cases.proofs, strict=True)
            laws.narrow(cases.law, shares([check_all(model, proofs, budget) for model, proofs in outcomes]))
        return laws.answer()


class Laws:
    """Bounds on the laws of the free variables, then of the pairs of free variables, with outcomes end to end."""

    def __init__(self, problem: Problem, pairs: Ints) -> None:
        held, states = problem.held, problem.base.states
        require(len(pairs) % 2 == 0, "`pairs` must hold an even number of variables")
        self.asked = pairs = pairs.reshape(-1, 2)
        if not (np.all((pairs >= 0) & (pairs < problem.n)) and np.all(pairs[:, 0] != pairs[:, 1])):
            raise InputError(f"a pair needs two different variables between 0 and {problem.n - 1}")
        if states.sum(dtype=float) + states[pairs].prod(axis=1, dtype=float).sum() > MAX_OUTCOMES:
            raise InputError(f"the limit on the number of probabilities is {MAX_OUTCOMES:,}")
        self.problem, self.model = problem, problem.pruned.shape
        require_law(check_all(self.model, [], Budget()))
        self.pairs = (np.cumsum(held < 0) - 1)[pairs[np.all(held[pairs] < 0, axis=1)]]
        self.sizes = np.append(self.model.states, self.model.states[self.pairs].prod(axis=1))
        self.starts = starts_of(self.sizes)
        self.known = Interval(np.zeros(self.starts[-1]), np.ones(self.starts[-1]))
        lone = lone_variables(self.model.as_factors)
        own, found = np.flatnonzero(np.repeat(lone, self.model.states)), lone_laws(self.model.as_factors, lone)
        self.known.lo[own], self.known.hi[own] = found.lo, found.hi
        self.needs_proof = len(self.pairs) > 0 or not lone.all()
        if is_symmetric(self.model.as_factors):
            even = np.repeat(self.sizes == 2, self.sizes)
            self.known.lo[even] = self.known.hi[even] = 0.5

    def scope(self, law: int) -> Ints:
        return np.array([law]) if law < self.model.n else self.pairs[law - self.model.n]

    def outcomes(self, law: int) -> Iterator[Model]:
        scope = self.scope(law)
        return (self.model.conditioned(scope, np.array(state)) for state in np.ndindex(*self.model.states[scope]))

    @cached_property
    def joined(self) -> Model:
        """The model with a table of ones on each pair."""
        if len(self.pairs) == 0:
            return self.model
        graph: FactorGraph = self.model.as_factors
        arities, values = np.full(len(self.pairs), 2), np.zeros(self.sizes[graph.n :].sum())
        graph = replace(graph, arities=np.append(graph.arities, arities), scopes=np.append(graph.scopes, self.pairs))
        return replace(graph, values=np.append(graph.values, values))

    def narrow(self, law: int, found: Interval) -> None:
        """With bounds for this law, and for as many of the next as they cover. A NaN says nothing."""
        part = self.known[self.starts[law] : self.starts[law] + len(found.lo)]
        part.lo[:], part.hi[:] = np.fmax(part.lo, found.lo), np.fmin(part.hi, found.hi)

    def narrow_all(self, found: backward.ExactMarginals) -> None:
        self.narrow(0, found.states)
        self.narrow(self.model.n, found.entries[len(self.model.as_factors.values) :])

    def blank(self) -> Interval:
        return Interval(*np.full((2, self.starts[-1]), np.nan))

    def walk(self, shared: Walker, cutoffs: Floats, found: Interval, budget: Budget, lane: slice) -> None:
        """Write into `found` the bounds for a part of the laws with a positive cutoff. They outlast an OutOfTime."""
        require_ieee()
        walker, laws = shared.twin(), np.flatnonzero(cutoffs > 0)[lane]
        walker.singles(laws[laws < self.model.n], cutoffs, self.starts, found, budget)
        for law in laws[laws >= self.model.n]:
            joint, part = walker.pair(self.scope(law), cutoffs[law], budget), slice(*self.starts[law : law + 2])
            found.lo[part], found.hi[part] = joint.lo, joint.hi

    def answer(self) -> Probabilities:
        held, states = self.problem.held, self.problem.base.states
        known = self._as_meant()
        totals = Interval(*(np.add.reduceat(end, self.starts[:-1]).repeat(self.sizes) for end in (known.lo, known.hi)))
        totals *= Interval.around(1.0, gamma(2 * int(self.sizes.max(initial=1))))
        lo = np.fmax(known.lo, (1 - (Interval.of(totals.hi) - known.hi)).lo)
        hi = np.fmin(known.hi, (1 - (Interval.of(totals.lo) - known.lo)).hi)
        if np.any(lo > hi):  # the bounds hold whenever Z > 0
            require_law(ZERO)
        printable = Interval.outward(lo, hi).clip(0.0, hi > 0)
        ends, singles = np.column_stack((printable.lo, printable.hi)), self.starts[self.model.n]
        widths = np.maximum.reduceat(np.diff(ends[:singles]).ravel(), self.starts[: self.model.n])

        marginals = by_variable(self.problem, ends[:singles])
        joint, pairs = iter(np.split(ends, self.starts[self.model.n :])[1:]), {}
        for i, j in self.asked.tolist():
            both_free = held[i] < 0 and held[j] < 0  # if not, each product below has a factor 0 or 1
            pairs[i, j] = next(joint).reshape(-1, states[j], 2) if both_free else marginals[i][:, None] * marginals[j]
        return Probabilities(marginals, pairs, widths[: self.model.n - len(self.problem.auxiliary)], ends)

    def _as_meant(self) -> Interval:
        """From the laws of the stored model to those of the user's."""
        with np.errstate(all="ignore"):  # a huge slack makes the factor infinite, and 0·∞ is NaN
            moved = self.known * exp(Interval.around(0.0, 2 * self.model.as_factors.slack))
        moved = Interval(moved.lo, np.where(self.known.hi > 0, moved.hi, 0.0))
        if self.problem.pruned.margin < math.inf:
            moved += Interval.around(0.0, TINY)
        return Interval(np.fmax(moved.lo, 0.0), np.fmin(moved.hi, 1.0))


def by_variable(problem: Problem, rows: Floats) -> Ragged:
    """From a row for each state of each free variable to a block for each variable of the file."""
    held, states = problem.held, problem.base.states
    starts, free = starts_of(states), held < 0
    every = np.zeros((starts[-1], *rows.shape[1:]))
    every[starts[:-1][~free] + held[~free]] = 1.0
    every[runs(starts[:-1][free], states[free])] = rows
    return Ragged(every[: starts[problem.n]], starts[: problem.n + 1])


def shares(logs: list[Bounds]) -> Interval:
    """The share of each of some numbers in their sum, from bounds on their logarithms."""
    peak = max(log.upper for log in logs)
    require_law(Bounds(upper=peak))
    with np.errstate(all="ignore"):
        sizes = exp(Interval(np.array([log.lower for log in logs]), np.array([log.upper for log in logs])) - peak)
        others = Interval((Interval.of(sizes.lo).sum() - sizes.lo).lo, (Interval.of(sizes.hi).sum() - sizes.hi).hi)
        others = others.clip(0.0, math.inf)
        least = Interval.of(sizes.lo) / (Interval.of(sizes.lo) + others.hi)
        return Interval(least.lo, (Interval.of(sizes.hi) / (Interval.of(sizes.hi) + others.lo)).hi)
