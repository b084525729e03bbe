"""Dropping states that no configuration of positive weight uses. See proofs/calculus.md.

The states of all variables are numbered end to end, from `starts_of(graph.states)`.
"""

from dataclasses import replace

import numpy as np

from certify.arrays import Bools, Ints, runs, starts_of
from certify.errors import require
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph

BYTES_PER_READING = 64
"""Memory for one pair of a table entry and a variable of its scope, temporaries included."""

READING_WORK = 100
"""One such pair takes about as long, in each round, as this many operations in a matrix product."""


def owners(graph: FactorGraph) -> Ints:
    """For each place in `graph.scopes`, its table."""
    return np.repeat(np.arange(len(graph.arities)), graph.arities)


def readings(graph: FactorGraph, places: Ints, budget: Budget) -> tuple[Ints, Ints, Ints]:
    """For each of these places in `graph.scopes` and each entry of its table: the place, the entry, and the state
    (counted from 0) that the entry gives the place's variable."""
    tables = owners(graph)[places]
    sizes = graph.sizes[tables]
    budget.demand(memory=BYTES_PER_READING * int(sizes.sum()))
    place = np.repeat(places, sizes)
    state = runs(0 * sizes, sizes) // graph.strides[place] % graph.states[graph.scopes[place]]
    return place, runs(graph.table_starts[tables], sizes), state


def surviving(graph: FactorGraph, rounds: int, mirror: int | None, budget: Budget) -> Bools:
    """The states left after dropping state 0 of `mirror`, and then so many rounds. A round drops each state for which
    some table has no positive entry made of allowed states."""
    budget.demand(memory=16 * graph.states.sum(dtype=float) + 32 * len(graph.values))
    allowed = np.ones(graph.states.sum(), bool)
    if mirror is not None:
        is_spin = type(mirror) is int and 0 <= mirror < graph.n and graph.states[mirror] == 2
        require(is_spin, "`mirror` must be a variable with two states")
        require(is_symmetric(graph), "`mirror` needs a model that is the same with all states reversed")
        allowed[graph.states[:mirror].sum()] = False
    positive = graph.values > -np.inf
    if rounds <= 0 or positive.all():
        return allowed
    has_zero = ~np.logical_and.reduceat(positive, graph.table_starts[:-1])
    places = np.flatnonzero(has_zero[owners(graph)])
    place, entry, state = readings(graph, places, budget)
    first, counts = starts_of(graph.states)[graph.scopes], graph.states[graph.scopes]
    slots = starts_of(counts)  # a slot is a place with one state of its variable
    state_of_slot, watched = runs(first, counts), runs(slots[places], counts[places])
    slot = slots[place] + state
    budget.demand(work=READING_WORK * min(rounds, len(allowed)) * (len(slot) + len(state_of_slot)))
    state = state_of_slot[slot]
    for _ in range(rounds):
        budget.poll()
        positive[entry[~allowed[state]]] = False
        used = np.zeros(slots[-1], bool)
        used[slot[positive[entry]]] = True
        unused = state_of_slot[watched[~used[watched]]]
        if not allowed[unused].any():
            break
        allowed[unused] = False
    return allowed


def restricted(graph: FactorGraph, allowed: Bools) -> tuple[FactorGraph, Bools]:
    """The sum over the allowed states, with a slack for this step alone, and which entries of `graph` it keeps."""
    first = starts_of(graph.states)[:-1]
    states = np.add.reduceat(allowed, first, dtype=np.int64)
    if allowed.all() or not states.all():
        offset = graph.offset if states.all() else -np.inf
        return replace(graph, offset=offset, slack=0.0), np.ones(len(graph.values), bool)
    kept = graph.entries_with(lambda variable, state: allowed[first[variable] + state])
    return FactorGraph.of_logs(states, graph.arities, graph.scopes, graph.values[kept], graph.offset), kept


def is_symmetric(graph: FactorGraph) -> bool:
    """Whether reversing the order of every variable's states leaves each table as it is."""
    return all(np.all(part.values == part.values[reversal(part.sizes)]) for part in graph.parts())


def reversal(lengths: Ints) -> Ints:
    """The indices that reverse each run, when runs of these lengths lie end to end."""
    starts = starts_of(lengths)
    return np.repeat(starts[:-1] + starts[1:] - 1, lengths) - np.arange(starts[-1])
