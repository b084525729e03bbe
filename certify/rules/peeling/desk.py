"""What a pass remembers about the machine's tables. Every scope is kept sorted in the order of elimination."""

from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import TooLarge
from certify.kernel.tables.machine import ADD, Handle, perform
from certify.machine.jit import checked_inner, inlined

NONE = 0
"""The end of a list of registers. Register 0 is never used."""

DONE, FRESH, FREE, CONSTANTS, ENTRIES = range(5)
"""Places in `tallies`: spins eliminated, registers ever used, the first free one, constants not yet added up, and
entries peeled."""

MOST_CONSTANTS = 16


class Desk(NamedTuple):
    ranks: Ints  # each spin's place in the order
    buckets: Ints  # the first table of each spin's bucket
    links: Ints  # the next register in a bucket, or the next free one
    tallies: Ints
    constants: Ints
    tables: Ints  # those of the present bucket
    spins: Ints  # the later spins that they depend on
    influence: Floats
    holders: Ints  # how many of those tables depend on each spin
    scope: Ints  # of the table that is being made
    operands: Ints


def new_desk(order: Ints, registers: int) -> Desk:
    n, lists = len(order), (MOST_CONSTANTS + 1, registers, len(order))
    tallies = np.array([0, 1, NONE, 0, 0])
    buckets, links, holders, scope, operands = (np.zeros(size, np.int64) for size in (n, registers, n, 64, 2))
    constants, tables, spins = (np.zeros(size, np.int64) for size in lists)
    ranks = np.argsort(order)
    return Desk(ranks, buckets, links, tallies, constants, tables, spins, np.zeros(n), holders, scope, operands)


@checked_inner
def claim(desk: Desk) -> int:
    """An empty register."""
    table = desk.tallies[FREE]
    if table != NONE:
        desk.tallies[FREE] = desk.links[table]
        return table
    if desk.tallies[FRESH] == len(desk.links):
        raise TooLarge("the proof's tables need more than --memory leaves for them")
    desk.tallies[FRESH] += 1
    return desk.tallies[FRESH] - 1


@inlined
def added(machine: Handle, desk: Desk, width: int, tables: Ints) -> int:
    """The register of their sum, on the first `width` spins of the desk's scope."""
    total, zero = claim(desk), np.int64(0)  # plain literals would have Numba compile the callee again
    perform(machine, np.int64(ADD), total, zero, zero, desk.scope[:width], tables, desk.influence[:0])
    for table in tables:
        desk.links[table], desk.tallies[FREE] = desk.tallies[FREE], table
    return total


@inlined
def apply(machine: Handle, desk: Desk, kind: int, a: int, b: int, c: int) -> None:
    """An instruction that has no lists."""
    perform(machine, kind, a, b, c, desk.scope[:0], desk.scope[:0], desk.influence[:0])
