"""The tables that `exact` contracts, and a validated tree over them. See proofs/exact.md."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from certify.arrays import Bools, Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.floats import magnitude
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.tensors import BLOCK
from certify.kernel.support import restricted, surviving

MAX_ENERGY = 2.0**48
"""Keeps every binary exponent far inside an int64."""

BYTES_KEPT = 16
"""For an entry of a tensor: a value and, at worst, an exponent."""

BYTES_WORKING = 40
"""More for an entry of the operands and result of the current merge: rescaled and rearranged copies."""

MERGE_WORK = 10**5
"""Python's part in one merge takes about as long as this many operations in a matrix product."""


@dataclass(frozen=True, eq=False)
class Network:
    """A model without the states that carry no weight. Z is that of `graph`, or twice that if `mirrored`."""

    graph: FactorGraph  # no variable is in exactly one table, and the slack is only that of getting here
    allowed: Bools  # which states of the model remain
    kept: Bools  # which table entries of the model remain
    mirrored: bool

    @staticmethod
    def of(model: FactorGraph, mirror: int | None, rounds: int, budget: Budget) -> Network | None:
        """None if Z = 0."""
        if model.offset == -math.inf:
            return None
        require(magnitude(model.largest_terms) <= MAX_ENERGY, f"`exact` needs energies of at most {MAX_ENERGY:.1e}")
        budget.demand(memory=BYTES_KEPT * model.states.sum(dtype=float) + 2 * BYTES_WORKING * len(model.values))
        allowed = surviving(model, rounds, mirror, budget)
        graph, kept = restricted(model, allowed)
        if graph.offset == -math.inf:
            return None
        lonely = np.flatnonzero(np.bincount(graph.scopes, minlength=graph.n) == 1)
        graph = replace(
            graph,
            arities=np.concatenate((graph.arities, np.ones_like(lonely))),
            scopes=np.concatenate((graph.scopes, lonely)),
            values=np.concatenate((graph.values, np.zeros(graph.states[lonely].sum()))),
        )
        return Network(graph, allowed, kept, mirror is not None)

    @cached_property
    def scopes(self) -> list[list[int]]:
        variables, at = self.graph.scopes.tolist(), self.graph.scope_starts.tolist()
        return [variables[start:stop] for start, stop in pairwise(at)]

    @cached_property
    def degrees(self) -> Ints:
        """The number of tables that each variable is in."""
        return np.bincount(self.graph.scopes, minlength=self.graph.n)


class Merge(NamedTuple):
    left: int
    right: int
    result: int
    gone: list[int]  # the variables that no other tensor has


class Cost(NamedTuple):
    work: int  # multiplications, or their like
    peak: int  # bytes in tensors, if each is dropped once it is used
    total: int  # if all are kept
    left: int  # in those that are not used up
    working: int  # bytes in temporaries


@dataclass(frozen=True)
class Tree:
    """Tensors 0 to m − 1 are the tables, and merge k makes tensor m + k. The last is a number."""

    shared: list[Merge]  # done once
    repeated: list[Merge]  # done for each state of the sliced variables
    sliced: dict[int, int]  # each with its number of states
    shared_cost: Cost
    slice_cost: Cost

    @property
    def slices(self) -> int:
        return math.prod(self.sliced.values())

    def without_shared(self) -> Tree:
        """All that a slice needs to know."""
        return replace(self, shared=[])

    def held(self, number: int) -> dict[int, int]:
        """The states of the sliced variables in the slice with this number."""
        states = {}
        for variable, count in self.sliced.items():
            number, states[variable] = divmod(number, count)
        return states

    @staticmethod
    def of(network: Network, merges: Ints, sliced: Ints, shared: int, budget: Budget) -> Tree:
        """Validate the witness, and find what each merge sums over and what it costs."""
        graph, tables = network.graph, len(network.scopes)
        count = max(tables - 1, 0)
        require_length(merges, 2 * count, "merges")
        require_distinct(merges, 2 * count, "merges")
        require(np.all(merges < tables + np.arange(2 * count) // 2), "`merges` uses a tensor before it is made")
        require_distinct(sliced, graph.n, "sliced")
        require(len(sliced) <= 50 and np.all(network.degrees[sliced] > 0), "`sliced` must be a few variables in use")
        require(0 <= shared <= count, "`shared` must be a number of merges")

        states, holders = graph.states.tolist(), network.degrees.tolist()
        held = {v: states[v] for v in sliced.tolist()}
        for v in held:
            holders[v] += 1  # so that it is never summed in a merge
        steps = list(zip(merges[::2].tolist(), merges[1::2].tolist(), range(tables, tables + count), strict=True))
        scopes = dict(enumerate(map(set, network.scopes)))
        first, first_cost = _traced(steps[:shared], scopes, holders, states, budget)
        scopes = {number: scope.difference(held) for number, scope in scopes.items()}
        rest, rest_cost = _traced(steps[shared:], scopes, holders, states, budget)
        tree = Tree(first, rest, held, first_cost, rest_cost)
        budget.demand(work=first_cost.work + min(tree.slices, 2**100) * (rest_cost.work + MERGE_WORK))
        return tree


def _traced(
    steps: list[tuple[int, int, int]],
    scopes: dict[int, set[int]],
    holders: list[int],
    states: list[int],
    budget: Budget,
) -> tuple[list[Merge], Cost]:
    """Carry out merges on the scopes alone. `holders` counts the tensors that have each variable."""
    sizes = {number: math.prod([states[v] for v in scope]) for number, scope in scopes.items()}
    merges, work, widest, longest = [], 0, 0, 0
    live = total = peak = sum(sizes.values())
    for left, right, result in steps:
        a, b, gone, common, terms = scopes.pop(left), scopes.pop(right), [], 1, 1
        for v in a & b:
            holders[v] -= 1
            common *= states[v]
            if holders[v] == 1:
                gone.append(v)
                terms *= states[v]
        scopes[result] = (a | b).difference(gone)
        sizes[result] = size = sizes[left] * sizes[right] // common // terms
        touched = sizes[left] + sizes[right] + size
        if touched > widest:
            widest = touched
            budget.demand(memory=BYTES_KEPT * size)  # at once, before the numbers grow without limit
        peak = max(peak, live + size)
        live += size - sizes[left] - sizes[right]
        total += size
        work, longest = work + size * terms + MERGE_WORK, max(longest, size * terms)
        merges.append(Merge(left, right, result, gone))
    working = BYTES_WORKING * (widest + min(longest, BLOCK))
    return merges, Cost(work, BYTES_KEPT * peak, BYTES_KEPT * total, BYTES_KEPT * live, working)
