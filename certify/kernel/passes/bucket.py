"""Bounding the sum of one spin's tables by a single table on a few spins. See proofs/incomplete.md.

The result is a bound whichever spins are kept and in whatever order the tables are added. Those choices, and the
influences that they rest on, affect only how tight it is and what it costs. `holders` counts, for each later spin,
the tables of the bucket that depend on it.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.passes.pool import SCOPE, WIDEST, combine, discard, entries_of, stride, unite
from certify.machine.jit import inner

SPARE = 1
"""A partial sum may have this many spins more than the result, so that several tables share one extremum."""

CANDIDATES = 40
"""How many tables are considered at a time for the next addition."""

KEPT = np.inf
"""The influence of a spin once it is chosen."""


@inner
def survey(pool: Ints, tables: Ints, count: int, spins: Ints, influence: Floats, holders: Ints) -> int:
    """List the later spins, each with the mean change that its flip makes to the first spin's log odds, on a sample."""
    listed = 0
    for t in range(count):
        entries, width = entries_of(pool, tables[t]), pool[tables[t] + 1]
        half = 1 << (width - 1)
        samples = half if half <= 32 else 32 + half // 256
        for place in range(1, width):
            spin, change = pool[tables[t] + 2 + place], 0.0
            if holders[spin] == 0:
                spins[listed], influence[spin] = spin, 0.0
                listed += 1
            for sample in range(samples):
                i = (sample * 0x9E3779B97F4B) & (half - 1)
                j = i ^ (half >> place)
                change += abs((entries[half + j] - entries[j]) - (entries[half + i] - entries[i]))
            influence[spin] += change / samples
            holders[spin] += 1
    return listed


@inner
def choose_kept(spins: Ints, listed: int, influence: Floats, most: int, price: float) -> int:
    """Keep the most influential spins, while each is worth the entries that it adds. Returns how many."""
    for kept in range(most):
        best, largest = -1, -1.0
        for i in range(listed):
            if largest < influence[spins[i]] < KEPT:
                best, largest = spins[i], influence[spins[i]]
        if not largest >= price * (1 << kept):
            return kept
        influence[best] = KEPT
    return most


@inner
def closest_pair(pool: Ints, tables: Ints, last: int) -> int:
    """Move a smallest table to the end of the list, and find the one with which it has the fewest spins in all."""
    first = last - CANDIDATES if last > CANDIDATES else 0
    for i in range(first, last):
        if pool[tables[i] + 1] < pool[tables[last] + 1]:
            tables[i], tables[last] = tables[last], tables[i]
    partner, fewest = first, 2 * WIDEST
    for i in range(first, last):
        if pool[tables[i] + 1] < fewest:
            together = unite(pool, tables[i], tables[last])
            if together < fewest:
                partner, fewest = i, together
    return partner


@inner
def drop(pool: Ints, table: int, forced: int, side: int, influence: Floats, holders: Ints) -> int:
    """Replace a table by its maximum (side 1) or minimum (side −1) over some spins other than its first.

    They are `forced`, and those that are not kept and that no other table holds.
    """
    for place in range(pool[table + 1] - 1, 0, -1):
        spin, width = pool[table + 2 + place], pool[table + 1] - 1
        if spin == forced or (holders[spin] == 1 and influence[spin] != KEPT):
            for i in range(width):
                pool[SCOPE + i] = pool[table + 2 + i + (i >= place)]
            smaller = combine(pool, width, table, table, stride(pool, table, spin), side)
            discard(pool, table)
            table = smaller
            holders[spin] -= 1
    return table


@inner
def bound_sum(pool: Ints, tables: Ints, count: int, kept: int, side: int, influence: Floats, holders: Ints) -> int:
    """Replace tables that share their first spin by one on that spin and the kept ones."""
    zero, no_spin = np.int64(0), np.int64(-1)  # plain literals would have Numba compile the callees again
    for t in range(count):
        tables[t] = drop(pool, tables[t], no_spin, side, influence, holders)
    for last in range(count - 1, 0, -1):
        partner = closest_pair(pool, tables, last)
        a, b = tables[partner], tables[last]
        width = unite(pool, a, b)
        while width > 1 + kept + SPARE and width > pool[a + 1] and width > pool[b + 1]:
            weakest = pool[SCOPE + 1]
            for i in range(2, width):
                if influence[pool[SCOPE + i]] < influence[weakest]:
                    weakest = pool[SCOPE + i]
            a, b = drop(pool, a, weakest, side, influence, holders), drop(pool, b, weakest, side, influence, holders)
            width = unite(pool, a, b)
        for i in range(1, width):
            holders[pool[SCOPE + i]] -= stride(pool, a, pool[SCOPE + i]) * stride(pool, b, pool[SCOPE + i]) > 0
        total = combine(pool, width, a, b, zero, zero)
        discard(pool, a)
        discard(pool, b)
        tables[partner] = drop(pool, total, no_spin, side, influence, holders)
    return tables[0]
