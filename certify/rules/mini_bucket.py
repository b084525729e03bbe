"""Weighted mini-buckets with cost shifts, on regions that may overlap. See proofs/mini-bucket.md."""

import math
from itertools import pairwise

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.floats import gamma, magnitude, require_ieee, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.model.terms import MAX_ENERGY
from certify.kernel.passes.regions import Regions
from certify.rules.rule import FactorRule

LEAST_WEIGHT = 2.0**-40
"""In effect a maximum. Its negative is in effect a minimum."""

ENTRIES_BETWEEN_POLLS = 2**22
LONGEST_REGION = 2**34
"""In entries times terms. The clock is not read inside a region."""


class MiniBucket(FactorRule, frozen=True, tag="mini-bucket"):
    order: Ints
    regions: Regions
    weights: Floats  # one for each region
    shifts: Floats  # one table for each link

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        require_length(self.order, model.n, "order")
        require_distinct(self.order, model.n, "order")
        value, regions, weights = self._value(model, budget), self.regions, self.weights
        # A region is *proper* if it eliminates just one variable, which is the earliest of its scope.
        rank, starts = np.argsort(self.order)[regions.scopes], starts_of(regions.arities)[:-1]
        proper = (regions.heads == 1) & (rank[starts] == np.minimum.reduceat(rank, starts))
        counted = proper & (weights > 0)
        # Whole multiples of LEAST_WEIGHT, which add up exactly for as long as it matters: until they pass 1.
        shares = np.floor(weights[counted] / LEAST_WEIGHT) * LEAST_WEIGHT
        covered = np.bincount(regions.scopes[starts[counted]], shares, model.n)
        above = np.all(weights > 0) and np.all(covered >= 1)
        below = np.all((weights < 0) | (proper & (weights == 1))) and np.all(covered == 1)
        require(above or below, "the weights of a variable must add up to 1, or be one 1 and negative numbers")
        return Bounds(value.lower if below else -math.inf, value.upper if above else math.inf)

    def peak(self, model: FactorGraph, budget: Budget) -> float:
        """An upper bound on the largest log weight of a state, slack included. Any positive weights will do."""
        require_ieee()
        require(np.all(self.weights > 0), "a bound on the largest weight needs positive weights")
        if model.offset == -math.inf:
            return -math.inf
        with np.errstate(all="ignore"):
            return self._value(model, budget).widened(model.slack).upper

    def _value(self, model: FactorGraph, budget: Budget) -> Bounds:
        """An enclosure of the offset plus the messages that have no parent."""
        from certify.kernel.passes.region_kernels import evaluate

        layout, count, sizes = self.regions.layout(model, budget), len(self.regions.arities), np.abs(self.weights)
        require_length(self.weights, count, "weights")
        require(np.all((sizes >= LEAST_WEIGHT) & (sizes <= 1)), "the size of a weight must be from 2⁻⁴⁰ to 1")
        require_length(self.shifts, int(layout.shift_starts[-1]) - len(model.values), "shifts")
        require(magnitude(self.shifts) <= MAX_ENERGY, "the shifts must be finite")
        terms = np.diff(layout.term_starts)
        work = layout.sizes * np.maximum(terms, 1)
        require(np.all(work <= LONGEST_REGION), "one region of the proof is too long to be interrupted")
        pool = np.empty(layout.message_starts[-1])
        np.concatenate((model.values, self.shifts), out=pool[: layout.message_starts[0]])
        table, totals = np.empty((2, layout.sizes.max(initial=0)))
        for first, last in pairwise(batch_starts(work).tolist()):
            budget.poll()
            evaluate(layout, first, last, self.weights, pool, table, totals)
        roots = pool[layout.message_starts[:-1][self.regions.parents == -1]]
        if np.any(roots == -np.inf):
            return ZERO

        summands = layout.sizes // np.diff(layout.message_starts)
        starts = np.concatenate((model.table_starts[:-1], layout.shift_starts[:-1], layout.message_starts[:-1]))
        pool[pool == -np.inf] = 0.0  # in place, as the budget has no room for a copy
        largest = np.maximum.reduceat(np.abs(pool, out=pool), starts)
        in_sums = magnitude(up(np.repeat(terms, terms) * largest[layout.term_tables]))
        in_logs = magnitude((log(summands) * 16 + 4 * summands + 16).hi)
        error = up(gamma(2) * sum_up(in_sums, in_logs, magnitude(largest[len(largest) - count :])))
        return Bounds.of(Interval.of(roots).sum() + model.offset).widened(error)


def batch_starts(sizes: Ints) -> Ints:
    """Where to look at the clock, in a run of regions of these sizes. The last entry is their number."""
    return np.append(np.flatnonzero(np.diff(np.cumsum(sizes) // ENTRIES_BETWEEN_POLLS, prepend=-1)), len(sizes))
