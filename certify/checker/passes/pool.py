"""Log tables on spins, held in one array so that a compiled loop can make and discard them cheaply.

The pool is an array of 64-bit words, read as integers for bookkeeping and as doubles for entries. A table is the
index of its first word. It holds a link to another table, its number of spins, those spins, and then its entries,
the last spin changing fastest. Word 0 counts the words in use and word 1 + b links the discarded tables on b spins.
"""

import numpy as np
from numba import njit

from certify.arrays import Floats, Ints
from certify.errors import TooLarge

MOST_SPINS = 30
HEADER = 2 + MOST_SPINS
NONE = 0
"""The end of a list of tables."""

kernel = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For functions that only compiled code calls. Without the wrappers for Python they compile much sooner."""


def new_pool(words: int) -> Ints:
    """Only the words that come into use are ever touched."""
    try:
        pool = np.empty(HEADER + words, np.int64)
    except (MemoryError, ValueError):
        raise TooLarge("this machine cannot set aside as much as --memory allows") from None
    pool[:HEADER] = NONE
    pool[0] = HEADER
    return pool


@kernel
def scope_of(pool: Ints, table: int) -> Ints:
    return pool[table + 2 : table + 2 + pool[table + 1]]


@kernel
def entries_of(pool: Ints, table: int) -> Floats:
    start = table + 2 + pool[table + 1]
    return pool[start : start + (1 << pool[table + 1])].view(np.float64)


@kernel
def allocate(pool: Ints, scope: Ints) -> int:
    """A table on these spins, with its entries not yet set."""
    spins = len(scope)
    if spins > MOST_SPINS:
        raise MemoryError
    table = pool[1 + spins]
    if table != NONE:
        pool[1 + spins] = pool[table]
    else:
        table = pool[0]
        pool[0] += 2 + spins + (1 << spins)
        if pool[0] > len(pool):
            raise MemoryError
    pool[table + 1] = spins
    for i in range(spins):
        pool[table + 2 + i] = scope[i]
    return table


@kernel
def discard(pool: Ints, table: int) -> None:
    pool[table] = pool[1 + pool[table + 1]]
    pool[1 + pool[table + 1]] = table


@kernel
def _stride(pool: Ints, table: int, spin: int) -> int:
    """How far apart two entries are that differ only in this spin; 0 if the table does not depend on it."""
    spins = pool[table + 1]
    for i in range(spins):
        if pool[table + 2 + i] == spin:
            return 1 << (spins - 1 - i)
    return 0


@kernel
def _offsets(pool: Ints, table: int, scope: Ints, offsets: np.ndarray) -> None:
    """For each state of the spins in `scope`, the table's entry when its other spins are in state 0."""
    offsets[0] = 0
    for bit in range(len(scope)):
        stride, done = _stride(pool, table, scope[len(scope) - 1 - bit]), 1 << bit
        for i in range(done):
            offsets[done + i] = offsets[i] + stride


@kernel
def combine(pool: Ints, scope: Ints, a: int, b: int, spin: int, side: int) -> int:
    """A new table on `scope`: the sum of a and b if `side` is 0, the larger if it is 1, the smaller if it is −1.

    Of the spins outside `scope`, `spin` is read in state 1 in b, and all others in state 0.
    """
    table, slow = allocate(pool, scope), max(0, len(scope) // 2 - 1)
    rows, columns = 1 << slow, 1 << (len(scope) - slow)
    offsets = np.empty((4, columns), np.uint32)
    row_a, row_b, column_a, column_b = offsets[0], offsets[1], offsets[2], offsets[3]
    _offsets(pool, a, scope[:slow], row_a)
    _offsets(pool, b, scope[:slow], row_b)
    _offsets(pool, a, scope[slow:], column_a)
    _offsets(pool, b, scope[slow:], column_b)
    result, first, second = entries_of(pool, table), entries_of(pool, a), entries_of(pool, b)[_stride(pool, b, spin) :]
    for row in range(rows):
        out, x, y = result[row * columns :], first[row_a[row] :], second[row_b[row] :]
        for i in range(columns):
            p, q = x[column_a[i]], y[column_b[i]]
            out[i] = p + q if side == 0 else max(p, q) if side > 0 else min(p, q)
    return table


@kernel
def unite(pool: Ints, a: int, b: int, union: Ints) -> int:
    """Write the spins of two tables with sorted scopes into `union`, in order, and return how many there are."""
    i, j, count = a + 2, b + 2, 0
    end_a, end_b = i + pool[a + 1], j + pool[b + 1]
    while i < end_a or j < end_b:
        spin = pool[i] if j == end_b or (i < end_a and pool[i] < pool[j]) else pool[j]
        i += i < end_a and pool[i] == spin
        j += j < end_b and pool[j] == spin
        union[count] = spin
        count += 1
    return count
