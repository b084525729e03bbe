"""Bounding the sum of one spin's tables by a single table on a few spins."""

import numpy as np

from certify.kernel.tables.machine import DROP, Handle
from certify.kernel.tables.pool import entry_of, variable_of, width_of
from certify.machine.jit import checked_inner, inlined
from certify.rules.peeling.desk import Desk, added, apply

SPARE = 1
"""A partial sum may have this many spins more than the result, so that several tables share one extremum."""

CANDIDATES = 40
"""How many tables are considered at a time for the next addition."""

KEPT = np.inf
"""The influence of a spin once it is chosen."""


@checked_inner
def survey(machine: Handle, desk: Desk, count: int) -> int:
    """List the later spins, each with the mean change that its flip makes to the first spin's log odds, on a sample."""
    pool, listed = machine.pool, 0
    for table in desk.tables[:count]:
        width = width_of(pool, table)
        half = 1 << (width - 1)
        samples = half if half <= 32 else 32 + half // 256
        for place in range(1, width):
            spin, change = variable_of(pool, table, place), 0.0
            if desk.holders[spin] == 0:
                desk.spins[listed], desk.influence[spin] = spin, 0.0
                listed += 1
            for sample in range(samples):
                i = (sample * 0x9E3779B97F4B) & (half - 1)
                j = i ^ (half >> place)
                flipped = entry_of(pool, table, half + j) - entry_of(pool, table, j)
                change += abs(flipped - (entry_of(pool, table, half + i) - entry_of(pool, table, i)))
            desk.influence[spin] += change / samples
            desk.holders[spin] += 1
    return listed


@checked_inner
def choose_kept(desk: Desk, listed: int, most: int, price: float) -> int:
    """Keep the most influential spins, while each is worth the entries that it adds. Returns how many."""
    for kept in range(most):
        best, largest = -1, -1.0
        for spin in desk.spins[:listed]:
            if largest < desk.influence[spin] < KEPT:
                best, largest = spin, desk.influence[spin]
        if not largest >= price * (1 << kept):
            return kept
        desk.influence[best] = KEPT
    return most


@checked_inner
def unite(machine: Handle, desk: Desk, a: int, b: int) -> int:
    """Write the spins of two tables into the desk's scope, and return how many there are."""
    pool, i, j, width = machine.pool, 0, 0, 0
    end_a, end_b = width_of(pool, a), width_of(pool, b)
    while i < end_a or j < end_b:
        x, y = variable_of(pool, a, i) if i < end_a else -1, variable_of(pool, b, j) if j < end_b else -1
        spin = x if y < 0 or (x >= 0 and desk.ranks[x] < desk.ranks[y]) else y
        desk.scope[width] = spin
        i, j, width = i + (x == spin), j + (y == spin), width + 1
    return width


@checked_inner
def closest_pair(machine: Handle, desk: Desk, last: int) -> int:
    """Move a smallest table to the end of the list, and find the one with which it has the fewest spins in all."""
    tables, first = desk.tables, last - CANDIDATES if last > CANDIDATES else 0
    for i in range(first, last):
        if width_of(machine.pool, tables[i]) < width_of(machine.pool, tables[last]):
            tables[i], tables[last] = tables[last], tables[i]
    partner, fewest = first, len(desk.scope)
    for i in range(first, last):
        if width_of(machine.pool, tables[i]) < fewest:
            together = unite(machine, desk, tables[i], tables[last])
            if together < fewest:
                partner, fewest = i, together
    return partner


@inlined
def thin(machine: Handle, desk: Desk, table: int, forced: int, side: int) -> None:
    """Drop the spin `forced` from a table, and those that are not kept and that no other table holds."""
    for place in range(width_of(machine.pool, table) - 1, 0, -1):
        spin = variable_of(machine.pool, table, place)
        if spin == forced or (desk.holders[spin] == 1 and desk.influence[spin] != KEPT):
            apply(machine, desk, np.int64(DROP), table, spin, side)
            desk.holders[spin] -= 1


@checked_inner
def hold(machine: Handle, desk: Desk, table: int, change: int) -> None:
    for place in range(1, width_of(machine.pool, table)):
        desk.holders[variable_of(machine.pool, table, place)] += change


@inlined
def bound_sum(machine: Handle, desk: Desk, count: int, kept: int, side: int) -> int:
    """Replace tables that share their first spin by one on that spin and the kept ones."""
    tables, no_spin = desk.tables, np.int64(-1)
    for table in tables[:count]:
        thin(machine, desk, table, no_spin, side)
    for last in range(count - 1, 0, -1):
        partner = closest_pair(machine, desk, last)
        a, b = tables[partner], tables[last]
        width = unite(machine, desk, a, b)
        while width > 1 + kept + SPARE and width > width_of(machine.pool, a) and width > width_of(machine.pool, b):
            weakest = desk.scope[1]
            for spin in desk.scope[2:width]:
                if desk.influence[spin] < desk.influence[weakest]:
                    weakest = spin
            thin(machine, desk, a, weakest, side)
            thin(machine, desk, b, weakest, side)
            width = unite(machine, desk, a, b)
        hold(machine, desk, a, np.int64(-1))
        hold(machine, desk, b, np.int64(-1))
        desk.operands[0], desk.operands[1] = a, b
        tables[partner] = added(machine, desk, width, desk.operands)
        hold(machine, desk, tables[partner], np.int64(1))
        thin(machine, desk, tables[partner], no_spin, side)
    return tables[0]
