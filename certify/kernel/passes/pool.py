"""Log tables on spins, held in one array so that a compiled loop can make and discard them cheaply.

The pool is an array of 64-bit words, read as integers for bookkeeping and as doubles for entries. A table is the
index of its first word. It holds a link to another table, its width (the number of its spins), those spins, and then
its entries, the last spin changing fastest.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import TooLarge
from certify.kernel.passes.pointers import as_doubles, tail
from certify.machine.jit import inner

WIDEST = 30
NONE = 0
"""The end of a list of tables."""

# The pool begins with the number of words in use, the capacity, and a list of discarded tables for each width. Work
# space follows: the scope of the table that is being made, and four lists of offsets.
USED, CAPACITY, DISCARDED = range(3)
SCOPE = DISCARDED + WIDEST + 1
OFFSETS, MOST_OFFSETS = SCOPE + 2 * WIDEST, 2 ** (WIDEST // 2 + 1)
FIRST_TABLE = OFFSETS + 4 * MOST_OFFSETS


def new_pool(words: int) -> Ints:
    """Only the words that come into use are ever touched."""
    try:
        pool = np.empty(FIRST_TABLE + words, np.int64)
    except (MemoryError, ValueError):
        raise TooLarge("this machine cannot set aside as much as --memory allows") from None
    clear(pool)
    return pool


def clear(pool: Ints) -> None:
    pool[USED], pool[CAPACITY], pool[DISCARDED:SCOPE] = FIRST_TABLE, len(pool), NONE


@inner
def entries_of(pool: Ints, table: int) -> Floats:
    return as_doubles(tail(pool, table + 2 + pool[table + 1]))


@inner
def allocate(pool: Ints, scope: Ints, width: int) -> int:
    """A table on the first `width` spins of `scope`, with its entries not yet set."""
    table = pool[DISCARDED + width]
    if table != NONE:
        pool[DISCARDED + width] = pool[table]
    else:
        table = pool[USED]
        pool[USED] += 2 + width + (1 << width)
        if pool[USED] > pool[CAPACITY]:
            raise MemoryError
    pool[table + 1] = width
    for i in range(width):
        pool[table + 2 + i] = scope[i]
    return table


@inner
def discard(pool: Ints, table: int) -> None:
    pool[table] = pool[DISCARDED + pool[table + 1]]
    pool[DISCARDED + pool[table + 1]] = table


@inner
def stride(pool: Ints, table: int, spin: int) -> int:
    """How far apart two entries are that differ only in this spin; 0 if the table does not depend on it."""
    width = pool[table + 1]
    for i in range(width):
        if pool[table + 2 + i] == spin:
            return 1 << (width - 1 - i)
    return 0


@inner
def combine(pool: Ints, width: int, a: int, b: int, shift: int, side: int) -> int:
    """A new table on `width` spins, which are at SCOPE. Each entry comes from the entries of a and b for its state.

    It is their sum if `side` is 0, the larger if it is 1 and the smaller if it is −1. A spin that the new table
    lacks is read in state 0, and b is read `shift` entries further on.
    """
    table, slow = allocate(pool, tail(pool, SCOPE), width), (width - 1) // 2 if width else 0
    for which in range(4):  # the offsets in a and in b of each row, which the slow spins select, then of each column
        offsets, done = tail(pool, OFFSETS + which * MOST_OFFSETS), 1
        first, end = (0, slow) if which < 2 else (slow, width)
        offsets[0] = 0
        for place in range(end - 1, first - 1, -1):
            step = stride(pool, b if which & 1 else a, pool[SCOPE + place])
            for i in range(done):
                offsets[done + i] = offsets[i] + step
            done *= 2
    columns, in_a, in_b = 1 << (width - slow), OFFSETS + 2 * MOST_OFFSETS, OFFSETS + 3 * MOST_OFFSETS
    for row in range(1 << slow):
        x = tail(entries_of(pool, a), pool[OFFSETS + row])
        y = tail(entries_of(pool, b), pool[OFFSETS + MOST_OFFSETS + row] + shift)
        out = tail(entries_of(pool, table), row * columns)
        for i in range(columns):
            p, q = x[pool[in_a + i]], y[pool[in_b + i]]
            out[i] = p + q if side == 0 else (p if p > q else q) if side > 0 else (p if p < q else q)
    return table


@inner
def unite(pool: Ints, a: int, b: int) -> int:
    """Write the spins of two tables with sorted scopes at SCOPE, in order, and return how many there are."""
    i, j, width = a + 2, b + 2, 0
    end_a, end_b = i + pool[a + 1], j + pool[b + 1]
    while i < end_a or j < end_b:
        spin = pool[i] if j == end_b or (i < end_a and pool[i] < pool[j]) else pool[j]
        i += i < end_a and pool[i] == spin
        j += j < end_b and pool[j] == spin
        pool[SCOPE + width] = spin
        width += 1
    return width
