"""Two tables with different scopes, entry by entry."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.tables.pool import Pool, Table
from certify.machine.jit import checked_inner, checked_loop

SMALLER, SUM_OF, LARGER = -1, 0, 1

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
    """A variable that the result lacks is read in state 0.

    The last few variables span a row, and the rest pick one. A table is plain if its entries for a row are adjacent.
    No array is shorter than a row: `min` only shows that to the compiler, which can then move the tests of indices.
    """
    scope, scratch = result.scope, pool.scratch
    a_strides, b_strides, digits = scratch[AXES : 2 * AXES], scratch[2 * AXES : 3 * AXES], scratch[3 * AXES :]
    in_a, in_b = scratch[4 * AXES :], scratch[4 * AXES + LONGEST_ROW :]
    columns, slow, in_a[0], in_b[0], a_plain, b_plain = 1, len(scope), 0, 0, True, True
    for axis in range(len(scope) - 1, -1, -1):
        v, digits[axis] = scope[axis], 0
        a_step, b_step = stride_of(pool.states, a.scope, v), stride_of(pool.states, b.scope, v)
        a_strides[axis], b_strides[axis], longer = a_step, b_step, columns * pool.states[v]
        if slow == axis + 1 and columns * columns < 4 * len(result.entries) and longer <= LONGEST_ROW:
            for i in range(longer - columns):
                in_a[np.uint64(i + columns)], in_b[np.uint64(i + columns)] = in_a[i] + a_step, in_b[i] + b_step
            columns, slow, a_plain, b_plain = longer, axis, a_plain and a_step == columns, b_plain and b_step == columns
    at_a, at_b = 0, 0
    for start in range(0, len(result.entries), columns):
        row, x, y = result.entries[start : start + columns], a.entries[at_a:], b.entries[at_b:]
        if a_plain and b_plain:
            _plain_row(row, how, x, y)
        elif a_plain or b_plain:
            _half_plain_row(row, how, x if a_plain else y, y if a_plain else x, in_b if a_plain else in_a)
        else:
            _scattered_row(row, how, x, in_a, y, in_b)
        for axis in range(slow - 1, -1, -1):
            step = 1 if digits[axis] + 1 < pool.states[scope[axis]] else -digits[axis]
            digits[axis], at_a, at_b = digits[axis] + step, at_a + step * a_strides[axis], at_b + step * b_strides[axis]
            if step == 1:
                break


# Each kind of row has its own function, so that the compiler makes a tight loop of it for each `how`.


@checked_loop
def _plain_row(row: Floats, how: int, x: Floats, y: Floats) -> None:
    for i in range(min(len(row), len(x), len(y))):
        row[i] = _joined(how, x[i], y[i])


@checked_loop
def _half_plain_row(row: Floats, how: int, x: Floats, y: Floats, in_y: Ints) -> None:
    for i in range(min(len(row), len(x), len(in_y))):
        row[i] = _joined(how, x[i], y[np.uint64(in_y[i])])


@checked_loop
def _scattered_row(row: Floats, how: int, x: Floats, in_x: Ints, y: Floats, in_y: Ints) -> None:
    for i in range(min(len(row), len(in_x), len(in_y))):
        row[i] = _joined(how, x[np.uint64(in_x[i])], y[np.uint64(in_y[i])])


@checked_inner
def _joined(how: int, p: float, q: float) -> float:
    return p + q if how == SUM_OF else (p if p > q else q) if how > 0 else (p if p < q else q)
