"""Bounding the sum of one spin's tables by a single table on a few spins. See proofs/incomplete.md.

The result is a bound whichever spins are kept and in whatever order the tables are added. Those choices, and the
influences that they rest on, affect only how tight it is and what it costs.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.checker.passes.pool import MOST_SPINS, combine, discard, entries_of, kernel, scope_of, unite

SPARE = 1
"""A partial sum may have this many spins more than the result, so that several tables share one extremum."""

CANDIDATES = 40
"""How many tables are considered at a time for the next addition."""


@kernel
def add_influences(pool: Ints, table: int, influence: Floats) -> None:
    """For each later spin, add the mean change that its flip makes to the first spin's log odds, on a sample."""
    scope, entries = scope_of(pool, table), entries_of(pool, table)
    half = len(entries) // 2
    samples = min(half, 32 + half // 256)
    for sample in range(samples):
        i = (sample * 0x9E3779B97F4B) & (half - 1)
        odds = entries[half + i] - entries[i]
        for place in range(1, len(scope)):
            j = i ^ (half >> place)
            influence[scope[place]] += abs(entries[half + j] - entries[j] - odds) / samples


@kernel
def choose_kept(spins: Ints, influence: Floats, most: int, price: float) -> int:
    """Keep the most influential spins, while each is worth the entries that it adds. Their influence becomes ∞."""
    for kept in range(most):
        best, largest = -1, -1.0
        for spin in spins:
            if largest < influence[spin] < np.inf:
                best, largest = spin, influence[spin]
        if not largest >= price * (1 << kept):
            return kept
        influence[best] = np.inf
    return most


@kernel
def drop(pool: Ints, table: int, spin: int, side: int, holders: Ints) -> int:
    """Replace a table by its maximum (side 1) or minimum (side −1) over one spin."""
    rest, count = np.empty(MOST_SPINS, np.int64), 0
    for other in scope_of(pool, table):
        if other != spin:
            rest[count] = other
            count += 1
    if count == pool[table + 1]:
        return table
    holders[spin] -= 1
    smaller = combine(pool, rest[:count], table, table, spin, side)
    discard(pool, table)
    return smaller


@kernel
def drop_finished(pool: Ints, table: int, side: int, influence: Floats, holders: Ints) -> int:
    """Drop the spins that are not kept and that no other table holds."""
    for place in range(pool[table + 1] - 1, 0, -1):
        spin = scope_of(pool, table)[place]
        if holders[spin] == 1 and influence[spin] != np.inf:
            table = drop(pool, table, spin, side, holders)
    return table


@kernel
def add(pool: Ints, a: int, b: int, widest: int, side: int, influence: Floats, holders: Ints, union: Ints) -> int:
    """Replace two tables by a bound on their sum, dropping the weakest spins first if it would be too wide."""
    widest = max(widest, pool[a + 1], pool[b + 1])
    count = unite(pool, a, b, union)
    while count > widest:
        weakest = union[1]
        for spin in union[2:count]:
            if influence[spin] < influence[weakest]:
                weakest = spin
        a, b = drop(pool, a, weakest, side, holders), drop(pool, b, weakest, side, holders)
        count = unite(pool, a, b, union)
    total = combine(pool, union[:count], a, b, np.int64(-1), np.int64(0))
    for table in (a, b):
        for spin in scope_of(pool, table):
            holders[spin] -= 1
        discard(pool, table)
    for spin in union[:count]:
        holders[spin] += 1
    return drop_finished(pool, total, side, influence, holders)


@kernel
def bound_sum(pool: Ints, tables: Ints, side: int, most: int, price: float, influence: Floats, holders: Ints) -> int:
    """Replace tables that share their first spin by one on that spin and at most `most` others.

    `influence` and `holders` are work space with an entry for each spin. `holders` is zero before and after.
    """
    spins, count = np.empty(MOST_SPINS * len(tables), np.int64), 0
    for table in tables:
        for spin in scope_of(pool, table)[1:]:
            if holders[spin] == 0:
                spins[count], influence[spin] = spin, 0.0
                count += 1
            holders[spin] += 1
        add_influences(pool, table, influence)
    widest = 1 + choose_kept(spins[:count], influence, most, price) + SPARE
    for i in range(len(tables)):
        tables[i] = drop_finished(pool, tables[i], side, influence, holders)

    union = np.empty(2 * MOST_SPINS, np.int64)
    for last in range(len(tables) - 1, 0, -1):
        # Add the smallest table to the one with which it has the fewest spins in all.
        candidates = range(max(0, last - CANDIDATES), last)
        for i in candidates:
            if pool[tables[i] + 1] < pool[tables[last] + 1]:
                tables[i], tables[last] = tables[last], tables[i]
        partner, fewest = 0, len(union) + 1
        for i in candidates:
            if pool[tables[i] + 1] < fewest:
                together = unite(pool, tables[i], tables[last], union)
                if together < fewest:
                    partner, fewest = i, together
        tables[partner] = add(pool, tables[partner], tables[last], widest, side, influence, holders, union)
    for spin in spins[:count]:
        holders[spin] = 0
    holders[scope_of(pool, tables[0])[0]] = 0
    return tables[0]
