"""An order of variables that can be summed out without making a table of more variables than one that it replaces."""

from typing import NamedTuple

import numpy as np

from certify.arrays import Bools, Ints
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.support import owners
from certify.solvers.loops import fitted

NONE = -1
LONG = 10_000
"""Rounding grows as the square of the length of a chain that is summed from its end. So with more variables than this,
links are summed out too, every other one at a time."""
LINK_ENTRIES = 512
"""The most joint states of such a link and its two neighbours."""
BATCH = 2**19
"""About so many slots are visited between two looks at the clock."""


class Peeling(NamedTuple):
    """The scopes that are left. A slot is a place in a scope, and each variable has a linked list of its slots."""

    states: Ints
    starts: Ints
    arities: Ints  # 0 once a table has gone into another
    scopes: Ints  # NONE once the variable is summed out
    owners: Ints
    firsts: Ints
    nexts: Ints
    queue: Ints  # a ring
    queued: Bools
    disturbed: Bools  # a neighbour has gone since it joined the queue
    seen: Ints  # the last turn in which it was met
    order: Ints


def peeled(model: FactorGraph, budget: Budget) -> Ints:
    """Variables whose neighbours all lie in one of their tables, and links, in an order in which that stays true."""
    n, slots = model.n, len(model.scopes)
    budget.demand(memory=64 * n + 32 * slots + 24 * len(model.arities))
    peeling = Peeling(
        np.array(model.states),
        model.scope_starts,
        np.array(model.arities),
        np.array(model.scopes),
        owners(model),
        np.full(n, NONE),
        np.full(slots, NONE),
        np.arange(n),
        np.ones(n, bool),
        np.zeros(n, bool),
        np.full(n, NONE),
        np.empty(n, np.int64),
    )
    fitted(_link, slots + n)(peeling)
    widest, link_entries = int(model.arities.max(initial=1)), LINK_ENTRIES if n > LONG else 0
    turn, end, count = 0, n, 0
    while turn < end:
        budget.poll()
        turn, end, count = fitted(_peel, slots + n)(peeling, widest, link_entries, turn, end, count)
    return peeling.order[:count]


def _link(p: Peeling) -> None:
    for slot in range(len(p.scopes)):
        if p.arities[p.owners[slot]] > 1:
            p.nexts[slot], p.firsts[p.scopes[slot]] = p.firsts[p.scopes[slot]], slot


def _peel(p: Peeling, widest: int, link_entries: int, turn: int, end: int, count: int) -> tuple[int, int, int]:
    """Serve the queue from `turn` to `end`, with `count` variables in the order. Returns the three, advanced."""
    states, starts, arities, scopes, tables, firsts, nexts, queue, queued, disturbed, seen, order = p
    around, work = np.empty(2 * widest + 2, np.int64), 0
    while turn < end and work < BATCH:
        v, turn, work = queue[turn % len(queue)], turn + 1, work + 1
        if disturbed[v]:
            disturbed[v], queue[end % len(queue)], end = False, v, end + 1
            continue
        # List the neighbours, until there are too many, and find v's slot in its widest table.
        queued[v], seen[v], degree, own, arity, before, slot = False, turn, 0, NONE, 1, NONE, firsts[v]
        while slot != NONE and degree <= widest:
            table, work = tables[slot], work + 1
            if arities[table] > 1:
                if arities[table] > arity:
                    own, arity = slot, arities[table]
                for other in range(starts[table], starts[table + 1]):
                    u = scopes[other]
                    if u != NONE and seen[u] != turn:
                        seen[u], around[degree], degree = turn, u, degree + 1
                before = slot
            elif before == NONE:
                firsts[v] = nexts[slot]
            else:
                nexts[before] = nexts[slot]
            slot = nexts[slot]
        link = degree == arity == 2 and states[v] * states[around[0]] * states[around[1]] <= link_entries
        if degree >= arity and not link:
            continue
        order[count], count, slot = v, count + 1, firsts[v]
        while slot != NONE:
            arities[tables[slot]], slot = 0, nexts[slot]
        if link:  # the first table stands for the output, with the second neighbour in v's slot
            u = around[1]
            arities[tables[own]], scopes[own], nexts[own], firsts[u] = 2, u, firsts[u], own
        elif own != NONE:
            arities[tables[own]], scopes[own] = degree, NONE
        for k in range(degree):
            u = around[k]
            if queued[u]:
                disturbed[u] = True
            else:
                queued[u], queue[end % len(queue)], end = True, u, end + 1
    return turn, end, count
