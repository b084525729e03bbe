"""The tables to contract, and a validated tree over them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from certify.arrays import Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.floats import magnitude
from certify.kernel.budget import Budget
from certify.kernel.contraction.tensors import BYTES_KEPT, BYTES_WORKING
from certify.kernel.model import FactorGraph

MAX_ENERGY = 2.0**48
"""Keeps every binary exponent far inside an int64."""


class Network(NamedTuple):
    graph: FactorGraph  # no variable is in exactly one table
    scopes: list[list[int]]
    degrees: Ints  # the number of tables that each variable is in

    @staticmethod
    def of(graph: FactorGraph, budget: Budget) -> Network:
        """Adds a table of ones for each variable that is in only one table."""
        budget.demand(memory=2 * BYTES_WORKING * len(graph.values))
        require(magnitude(graph.largest_terms) <= MAX_ENERGY, f"`exact` needs energies of at most {MAX_ENERGY:.1e}")
        lonely = np.flatnonzero(np.bincount(graph.scopes, minlength=graph.n) == 1)
        arities, scopes = np.append(graph.arities, np.ones_like(lonely)), np.append(graph.scopes, lonely)
        values = np.append(graph.values, np.zeros(graph.states[lonely].sum()))
        graph, flat = replace(graph, arities=arities, scopes=scopes, values=values), scopes.tolist()
        listed = [flat[start:stop] for start, stop in pairwise(graph.scope_starts.tolist())]
        return Network(graph, listed, np.bincount(scopes, minlength=graph.n))


class Merge(NamedTuple):
    left: int
    right: int
    result: int
    gone: tuple[int, ...]  # the variables that no other tensor has
    terms: int  # their joint states
    operands: int  # entries in the two tensors
    size: int  # and in the result


class Stage(NamedTuple):
    entries: int  # in all tensors, before the merges
    merges: tuple[Merge, ...]


class Tree(NamedTuple):
    """Tensors 0 to m − 1 are the tables, and merge k makes tensor m + k. The last is a number."""

    shared: Stage  # done once
    repeated: Stage  # done for each state of the sliced variables
    sliced: tuple[tuple[int, int], ...]  # each with its number of states

    @property
    def slices(self) -> int:
        return math.prod(count for _, count in self.sliced)

    def without_shared(self) -> Tree:
        """All that a slice needs to know."""
        return self._replace(shared=Stage(0, ()))

    def held(self, number: int) -> dict[int, int]:
        """The states of the sliced variables in the slice with this number."""
        states = {}
        for variable, count in self.sliced:
            number, states[variable] = divmod(number, count)
        return states

    @staticmethod
    def of(network: Network, merges: Ints, sliced: Ints, shared: int, budget: Budget) -> Tree:
        """Validate the witness, and find what each merge sums over."""
        merges, sliced, tables = np.asarray(merges), np.asarray(sliced), len(network.scopes)
        count = max(tables - 1, 0)
        require_length(merges, 2 * count, "merges")
        require_distinct(merges, 2 * count, "merges")
        require(np.all(merges < tables + np.arange(2 * count) // 2), "`merges` uses a tensor before it is made")
        require_distinct(sliced, network.graph.n, "sliced")
        require(len(sliced) <= 50 and np.all(network.degrees[sliced] > 0), "`sliced` must be a few variables in use")
        require(isinstance(shared, int | np.integer) and 0 <= shared <= count, "`shared` must be a number of merges")

        states, holders = network.graph.states.tolist(), network.degrees.tolist()
        held = {v: states[v] for v in sliced.tolist()}
        for v in held:
            holders[v] += 1  # so that it is never summed in a merge
        steps = list(zip(merges[::2].tolist(), merges[1::2].tolist(), range(tables, tables + count), strict=True))
        scopes = dict(enumerate(map(set, network.scopes)))
        first = _traced(steps[:shared], scopes, holders, states, budget)
        scopes = {number: scope.difference(held) for number, scope in scopes.items()}
        return Tree(first, _traced(steps[shared:], scopes, holders, states, budget), tuple(held.items()))


def _traced(
    steps: Sequence[tuple[int, ...]], scopes: dict[int, set[int]], holders: list[int], states: list[int], budget: Budget
) -> Stage:
    """Carry out merges on the scopes alone. `holders` counts the tensors that have each variable."""
    sizes = {number: math.prod([states[v] for v in scope]) for number, scope in scopes.items()}
    entries, merges = sum(sizes.values()), []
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
        budget.demand(memory=BYTES_KEPT * size)  # at once, before the numbers grow without limit
        merges.append(Merge(left, right, result, tuple(gone), terms, sizes[left] + sizes[right], size))
    return Stage(entries, tuple(merges))
