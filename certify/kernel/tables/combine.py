"""Two tables with different scopes, entry by entry."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.tables.pool import Pool, Table
from certify.machine.jit import checked_inner

SMALLER, SUM_OF, LARGER, ADDED = -1, 0, 1, 2
"""The last is the sum where the first table is the result itself, which is faster."""

AXES, LONGEST_ROW = 32, 1024
SCRATCH = 4 * AXES + 2 * LONGEST_ROW


@checked_inner
def stride_of(states: Ints, scope: Ints, variable: int) -> int:
    """How far apart two entries are whose states of this variable differ by 1; 0 if it is not in the scope."""
    stride = 0
    for v in scope:
        stride = 1 if v == variable else stride * states[v]
    return stride


@checked_inner
def combine(pool: Pool, result: Table, how: int, a: Table, b: Table) -> None:
    """A variable that the result lacks is read in state 0. The last few variables span a row, and the rest pick one."""
    scope, scratch = result.scope, pool.scratch
    a_strides, b_strides, digits = scratch[AXES : 2 * AXES], scratch[2 * AXES : 3 * AXES], scratch[3 * AXES :]
    in_a, in_b = scratch[4 * AXES :], scratch[4 * AXES + LONGEST_ROW :]
    columns, slow, in_a[0], in_b[0] = 1, len(scope), 0, 0
    for axis in range(len(scope) - 1, -1, -1):
        v, digits[axis] = scope[axis], 0
        a_step, b_step = stride_of(pool.states, a.scope, v), stride_of(pool.states, b.scope, v)
        a_strides[axis], b_strides[axis], longer = a_step, b_step, columns * pool.states[v]
        if slow == axis + 1 and columns * columns < 4 * len(result.entries) and longer <= LONGEST_ROW:
            for i in range(longer - columns):
                in_a[np.uint64(i + columns)], in_b[np.uint64(i + columns)] = in_a[i] + a_step, in_b[i] + b_step
            columns, slow = longer, axis
    at_a, at_b = 0, 0
    for start in range(0, len(result.entries), columns):
        _row(result.entries[start : start + columns], how, a.entries[at_a:], in_a, b.entries[at_b:], in_b)
        for axis in range(slow - 1, -1, -1):
            step = 1 if digits[axis] + 1 < pool.states[scope[axis]] else -digits[axis]
            digits[axis], at_a, at_b = digits[axis] + step, at_a + step * a_strides[axis], at_b + step * b_strides[axis]
            if step == 1:
                break


@checked_inner
def _row(row: Floats, how: int, a: Floats, in_a: Ints, b: Floats, in_b: Ints) -> None:
    """Unsigned indices spare the test for negative ones, and `min` lets the compiler drop three more tests."""
    for i in range(min(len(row), len(in_b)) if how == ADDED else 0):
        row[i] += b[np.uint64(in_b[i])]
    for i in range(min(len(row), len(in_a), len(in_b)) if how == SUM_OF else 0):
        row[i] = a[np.uint64(in_a[i])] + b[np.uint64(in_b[i])]
    for i in range(min(len(row), len(in_a), len(in_b)) if how in (SMALLER, LARGER) else 0):
        p, q = a[np.uint64(in_a[i])], b[np.uint64(in_b[i])]
        row[i] = (p if p > q else q) if how > 0 else (p if p < q else q)
