"""Weighted mini-buckets with cost shifts, on regions that may overlap. See proofs/rules/mini-bucket.md."""

from typing import TYPE_CHECKING

import numpy as np

from certify.arrays import Bools, Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.floats import magnitude
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.model.terms import MAX_ENERGY
from certify.kernel.steps.basic import trivial
from certify.rules.detaching import detached
from certify.rules.regions import Regions
from certify.rules.rule import FactorRule

if TYPE_CHECKING:  # what touches the machine is imported late, as it loads Numba
    from certify.rules.region_code import Job

LEAST_WEIGHT = 2.0**-40
"""The machine's unit of weight. It is in effect a maximum, and its negative a minimum."""


class MiniBucket(FactorRule, frozen=True, tag="mini-bucket"):
    order: Ints
    regions: Regions
    weights: Floats  # one for each region
    shifts: Floats  # one table for each link

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        from certify.kernel.tables.machine import eliminate
        from certify.rules.region_code import job_of

        require_length(self.order, model.n, "order")
        require_distinct(self.order, model.n, "order")
        self._validate(model, goal.budget)
        regions, weights, shifts = self.regions, self.weights, self.shifts
        due, proper, prompt = _timing(regions, self.order)
        if not _side(regions, weights, prompt, model.n) and _side(regions, weights, proper, model.n):
            summed = proper & (weights > 0)
            regions, weights, shifts = detached(model, regions, weights, shifts, summed, summed & ~prompt, goal.budget)
            due, _, prompt = _timing(regions, self.order)
            prompt[len(proper) :] = False  # the new roots only drop
        side, shares = _side(regions, weights, prompt, model.n), _shares(weights, prompt)
        require(side != 0, "the weights of a variable must add up to 1, or be one 1 and negative numbers")
        turns = np.empty_like(due)
        turns[np.argsort(2 * due + (shares > 0), kind="stable")] = np.arange(len(due))
        exact_but_for_new_roots = len(weights) > len(proper) and np.all(weights == 1)
        for way in (1, -1) if exact_but_for_new_roots else (side,):
            trivial(eliminate(goal, *job_of(model, regions, shifts, turns, shares, way, goal.budget)))

    def maxima(self, model: FactorGraph, budget: Budget) -> "Job":
        """For `largest_energy`: every region takes the maximum over its head."""
        from certify.rules.region_code import job_of

        require(np.all(self.weights > 0), "a bound on the largest weight needs positive weights")
        self._validate(model, budget)
        turns = np.arange(len(self.weights))
        return job_of(model, self.regions, self.shifts, turns, np.zeros_like(turns), 1, budget)

    def peak(self, model: FactorGraph, budget: Budget) -> float:
        """The bound on the largest log weight that this gives as the `buckets` of a `Map`."""
        from certify.kernel.tables.machine import largest_energy

        return largest_energy(Goal(model, budget), *self.maxima(model, budget))

    def _validate(self, model: FactorGraph, budget: Budget) -> None:
        (_, shift_sizes), sizes = self.regions.validated_sizes(model, budget), np.abs(self.weights)
        require_length(self.weights, len(self.regions.arities), "weights")
        require(np.all((sizes >= LEAST_WEIGHT) & (sizes <= 1)), "the size of a weight must be from 2⁻⁴⁰ to 1")
        require_length(self.shifts, int(shift_sizes.sum()), "shifts")
        require(magnitude(self.shifts) <= MAX_ENERGY, "the shifts must be finite")


def _timing(regions: Regions, order: Ints) -> tuple[Ints, Bools, Bools]:
    """For each region: the rank of the earliest variable in it or its ancestors, and whether it is proper, and prompt.

    A *proper* region eliminates just its earliest variable. It is *prompt* if that is before all of its ancestors' too.
    """
    rank, starts = np.argsort(order)[regions.scopes], starts_of(regions.arities)[:-1]
    earliest = np.minimum.reduceat(rank, starts)
    due, proper = _least_on_the_way_up(earliest, regions.parents), (regions.heads == 1) & (rank[starts] == earliest)
    return due, proper, proper & (earliest < np.append(due, len(order))[regions.parents])


def _shares(weights: Floats, counted: Bools) -> Ints:
    return np.where(counted & (weights > 0), np.floor(weights / LEAST_WEIGHT), 0).astype(np.int64)


def _side(regions: Regions, weights: Floats, counted: Bools, n: int) -> int:
    """1 if summing the `counted` regions gives an upper bound, −1 if it gives only a lower one, and otherwise 0."""
    covered = np.bincount(regions.scopes[starts_of(regions.arities)[:-1]], _shares(weights, counted) * LEAST_WEIGHT, n)
    if np.all(weights > 0) and np.all(covered >= 1):
        return 1
    return -1 if np.all((weights < 0) | (counted & (weights == 1))) and np.all(covered == 1) else 0


def _least_on_the_way_up(values: Ints, parents: Ints) -> Ints:
    """For each node of a forest, the least value from it to its root. Each round looks twice as far."""
    ahead = parents = np.where(parents < 0, np.arange(len(parents)), parents)
    while np.any(values[parents] < values):
        values, ahead = np.minimum(values, values[ahead]), ahead[ahead]
    return values
