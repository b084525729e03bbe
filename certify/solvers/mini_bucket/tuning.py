"""Shifts and weights for one plan, improved a sweep at a time."""

from itertools import pairwise

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.rules.mini_bucket import LEAST_WEIGHT, MiniBucket
from certify.solvers.mini_bucket.layout import layout_of
from certify.solvers.mini_bucket.matching import match_and_forward
from certify.solvers.mini_bucket.plans import BucketPlan
from certify.solvers.mini_bucket.sweeps import State, backward, forward

ZERO_DEPTH = 25.0
"""The search for shifts takes a zero to lie so many nats below the rest of its table. The checker does not."""

ENTRIES_BETWEEN_POLLS = 2**22
MOMENTUM = 0.7
MEMORY = 0.1
"""The share of the last beliefs that stays in the next. Without it, states that briefly look impossible drift."""


class Tuner:
    """`side` is +1 for an upper bound and −1 for a lower one."""

    def __init__(self, model: FactorGraph, plan: BucketPlan, side: int, budget: Budget) -> None:
        self.model, self.plan, self.side = model, plan, side
        self.layout = layout = layout_of(plan.regions, model, budget)
        count, size, parts = len(layout.sizes), layout.message_starts[-1], np.diff(plan.group_starts)
        # The arena three times, the tables and shifts once more, the copies of the shifts that momentum takes, and the
        # checker's own tables and maps, since a proof is checked while all this is kept.
        given, largest = layout.message_starts[0], layout.sizes.max(initial=0)
        entries = layout.sizes.sum() + 3 * size + given + 4 * (given - len(model.values)) + 5 * largest
        budget.demand(memory=8 * entries + 9 * size + 2 * layout.maps.nbytes)
        arena, starts = np.zeros(size), starts_of(layout.sizes)
        arena[: len(model.values)] = _without_zeros(model)
        self.shifts = arena[len(model.values) : layout.message_starts[0]]
        belief, scratch = np.empty((2, layout.sizes.max(initial=0)))
        links, added = np.bincount(plan.regions.sources, minlength=count), np.flatnonzero(layout.signs > 0)
        bucket_ends = np.zeros(count, np.int64)
        bucket_ends[plan.group_starts[:-1]] = plan.group_starts[1:] * (parts > 1)
        self.state = State(
            arena=arena,
            weights=np.repeat(1 / parts, parts),
            marginals=np.ones(size),
            opposed=np.empty(layout.message_starts[0]),
            conditionals=np.empty(starts[-1]),
            starts=starts,
            belief=belief,
            scratch=scratch,
            slots=np.zeros(len(scratch), np.int64),
            origins=np.zeros(layout.rows.max(initial=0), np.int64),
            entropies=np.empty(count),
            contexts=plan.contexts,
            links=starts_of(links),
            drops=links * plan.dropping,
            bucket_ends=bucket_ends,
            target_terms=added[np.argsort(layout.term_tables[added])][len(model.arities) :],
        )
        self.sweeps, self.temperature, self._previous, self._remembered = 0, 1.0, self.shifts.copy(), np.empty(size)
        self._momentum = np.repeat(MOMENTUM * plan.dropping[plan.regions.sources], np.diff(layout.shift_starts))
        self._batches = list(pairwise(_batch_starts(layout.sizes).tolist()))
        self._forward = forward if plan.has_whole_buckets else match_and_forward
        for kernel in (self._forward, backward):  # compile now, so that the time of a sweep means something
            kernel(layout, self.state, 0, 0)

    def sweep(self, softness: float, budget: Budget, temperature: float = 1.0) -> float:
        """One pass each way, with the weight `softness` on dropped variables and `temperature` on the others.

        Returns the bound for those weights, unchecked.
        """
        layout, state = self.layout, self.state
        state.weights[:] *= temperature / self.temperature
        state.weights[self.plan.dropping] = self.side * softness
        change, self._previous = self.shifts - self._previous, self.shifts.copy()
        self.shifts += np.minimum(self._momentum, max(self.sweeps - 1, 0) / (self.sweeps + 2)) * change
        np.multiply(state.marginals, MEMORY, out=self._remembered)
        for first, last in self._batches:
            budget.poll()
            self._forward(layout, state, first, last)
        for first, last in reversed(self._batches):
            budget.poll()
            backward(layout, state, first, last)
        if self.sweeps:
            state.marginals[:] *= 1 - MEMORY
            state.marginals[:] += self._remembered
        self.sweeps, self.temperature = self.sweeps + 1, temperature
        return self.model.offset + state.arena[layout.message_starts[:-1][self.plan.regions.parents == -1]].sum()

    def proof(self, temperature: float = 1.0) -> MiniBucket:
        weights = self.state.weights * (temperature / self.temperature * (1 + 1e-10))
        weights = np.clip(np.ceil(weights / LEAST_WEIGHT) * LEAST_WEIGHT, LEAST_WEIGHT, 1.0)
        weights[self.plan.dropping] = self.side * LEAST_WEIGHT
        return MiniBucket(self.plan.order, self.plan.regions, weights, self.shifts.round(7))

    def likely_state(self) -> Ints:
        """Each variable, last first, in the state that its mini-buckets like best given the later ones."""
        plan, states, starts = self.plan, self.model.states, self.state.starts
        state, scopes = np.zeros(self.model.n, np.int64), np.split(plan.regions.scopes, np.cumsum(plan.regions.arities))
        for first, last in reversed(list(pairwise(plan.group_starts.tolist()))):
            if not plan.dropping[first]:
                votes = np.zeros(states[scopes[first][0]])
                for region in range(first, last):
                    table = self.state.conditionals[starts[region] : starts[region + 1]].reshape(states[scopes[region]])
                    votes += self.state.weights[region] * np.log(table[:, *state[scopes[region][1:]]])
                state[scopes[first][0]] = votes.argmax()
        return state


def _batch_starts(sizes: Ints) -> Ints:
    """Where to look at the clock, in a run of regions of these sizes. The last entry is their number."""
    return np.append(np.flatnonzero(np.diff(np.cumsum(sizes) // ENTRIES_BETWEEN_POLLS, prepend=-1)), len(sizes))


def _without_zeros(model: FactorGraph) -> Floats:
    least = np.minimum.reduceat(np.where(model.values > -np.inf, model.values, np.inf), model.table_starts[:-1])
    return np.maximum(model.values, np.repeat(np.nan_to_num(least, posinf=0.0), model.sizes) - ZERO_DEPTH)
