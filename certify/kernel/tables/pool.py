"""The memory of the table machine, and its one account of rounding. See proofs/calculus.md.

The energy is the sum of the tables in the registers and of the model's tables that are not loaded yet. A table is a
block of words: its variables, and then its entries, with the last variable changing fastest.
"""

from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import Rejected, TooLarge
from certify.machine.jit import checked_inner

ADDRESS, WIDTH, SIZE, ODD = range(4)
"""The columns of a register. An empty one has the address 0."""

MOST_BITS = 31
"""A table has at most 2 to this power of entries. Blocks come in a size for each power."""

USED, HIGHEST, REMOVED, WORK, RECORDED, BUSY, NOT_ABOVE, NOT_BELOW = range(MOST_BITS + 1, MOST_BITS + 9)
"""Places in `counts`, after the first free block of each size. The last two mark a side that is no longer bounded."""

_SIZE_BITS = 2**63 - 1
_MINUS_INFINITY = int(np.float64(-np.inf).view(np.int64))


class Pool(NamedTuple):
    """Only the kernel may look inside. Rules have `width_of`, `variable_of`, `entry_of` and `work_of`."""

    states: Ints
    holders: Ints  # how many tables have each variable, or −k once it is the k-th to be removed
    registers: Ints
    spans: Floats  # for each register, a bound on the size of its finite entries
    words: Ints
    numbers: Floats  # the same memory
    counts: Ints
    error: Floats  # one number: the rounding so far, in units of 2u
    scratch: Ints


class Table(NamedTuple):
    address: int
    scope: Ints
    entries: Floats


@checked_inner
def charge(pool: Pool, roundings: int, span: float) -> None:
    """For a table that is off by so many roundings of numbers up to this size. The 1 covers underflow."""
    pool.error[0] += roundings * (span + 1)


@checked_inner
def width_of(pool: Pool, table: int) -> int:
    if not (0 <= table < len(pool.registers) and pool.registers[table, ADDRESS] > 0):
        raise Rejected("a register holds no table")
    return pool.registers[table, WIDTH]


@checked_inner
def variable_of(pool: Pool, table: int, place: int) -> int:
    return pool.words[pool.registers[table, ADDRESS] + place]


@checked_inner
def entry_of(pool: Pool, table: int, place: int) -> float:
    return pool.numbers[pool.registers[table, ADDRESS] + pool.registers[table, WIDTH] + place]


@checked_inner
def work_of(pool: Pool) -> int:
    return pool.counts[WORK]


@checked_inner
def created(pool: Pool, table: int, scope: Ints) -> Table:
    """A new table, whose entries are to be filled in and then measured or confined."""
    if not (0 <= table < len(pool.registers) and pool.registers[table, ADDRESS] == 0):
        raise Rejected("a register is not free")
    size = 1
    for place in range(len(scope)):
        v = scope[place]
        if not (0 <= v < len(pool.states) and pool.holders[v] >= 0 and pool.states[v] > 1):
            raise Rejected("a variable is not there")
        for earlier in range(place):
            if scope[earlier] == v:
                raise Rejected("a scope repeats a variable")
        if float(size) * pool.states[v] > 1 << MOST_BITS:
            raise TooLarge("a table of the proof is too large")
        size *= pool.states[v]
        pool.holders[v] += 1
    bits = _bits_for(size)
    address = pool.counts[bits]
    if address > 0:
        pool.counts[bits] = pool.words[address]
    else:
        address = pool.counts[USED]
        pool.counts[USED] += bits + (1 << bits)  # the width is at most `bits`
        if pool.counts[USED] > len(pool.words):
            raise TooLarge("the proof's tables need more than --memory leaves for them")
    for place in range(len(scope)):
        pool.words[address + place] = scope[place]
    row = pool.registers[table]
    row[ADDRESS], row[WIDTH], row[SIZE], row[ODD] = address, len(scope), size, 0
    pool.counts[HIGHEST] = max(pool.counts[HIGHEST], table + 1)
    return table_in(pool, table)


@checked_inner
def table_in(pool: Pool, table: int) -> Table:
    width, address = width_of(pool, table), pool.registers[table, ADDRESS]
    start = address + width
    return Table(address, pool.words[address:start], pool.numbers[start : start + pool.registers[table, SIZE]])


@checked_inner
def measure(pool: Pool, table: int) -> None:
    """Sizes are compared by their bits, which vectorises, and which puts NaN above every number."""
    start = pool.registers[table, ADDRESS] + pool.registers[table, WIDTH]
    entries, largest = pool.words[start : start + pool.registers[table, SIZE]], 0
    for bits in entries:
        largest = max(largest, 0 if bits == _MINUS_INFINITY else bits & _SIZE_BITS)
    confine(pool, table, np.int64(largest).view(np.float64))


@checked_inner
def confine(pool: Pool, table: int, span: float) -> None:
    """Record a bound on the size of a new table's finite entries."""
    if not span <= 1e300:
        raise Rejected("the arithmetic overflowed or gave no number")
    pool.spans[table] = span
    pool.counts[WORK] += pool.registers[table, SIZE] + 64


@checked_inner
def taken(pool: Pool, table: int) -> Table:
    """Empty a register. Its table lasts until it is freed."""
    content = table_in(pool, table)
    for v in content.scope:
        pool.holders[v] -= 1
    pool.registers[table, ADDRESS] = 0
    return content


@checked_inner
def free(pool: Pool, table: Table) -> None:
    bits = _bits_for(len(table.entries))
    pool.words[table.address], pool.counts[bits] = pool.counts[bits], table.address


@checked_inner
def _bits_for(size: int) -> int:
    bits = 0
    while 1 << bits < size:
        bits += 1
    return bits
