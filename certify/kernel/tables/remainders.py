"""How large the part of a model that a sweep has not reached can be. See proofs/calculus.md."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arithmetic.elementary import LN2
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.goal import Goal
from certify.kernel.tables.machine import TableMachine
from certify.kernel.tables.pool import (
    ADDRESS,
    BUSY,
    HIGHEST,
    NOT_ABOVE,
    ODD,
    REMOVED,
    USED,
    WIDTH,
    Pool,
    created,
    measure,
    table_in,
)
from certify.machine.jit import checked_kernel


class Retreat(NamedTuple):
    """A backward pass. The sweep takes the spins and the tables in the opposite order."""

    registers: int
    words: int
    remove_one: Callable[[TableMachine], None]  # loads some tables, and then removes a spin
    finish: Callable[[TableMachine], None]  # leaves one constant of a copy whose tables are doubled


class Remainders(NamedTuple):
    joins: Ints  # the step at which each spin does
    finishes: Ints
    due: Ints  # the step of each table
    log_norms: Floats  # upper bounds on ln ‖Bₜ‖ for t from 0 to n, without the model's offset


def remainders(goal: Goal, retreat: Retreat) -> Remainders:
    backward, square = (TableMachine(goal, retreat.registers, retreat.words) for _ in range(2))
    graph, n, loaded, pool = backward._model, goal.model.n, backward._handle.loaded, square._pool
    square._handle.loaded[:] = 1
    constants, errors, summed = np.zeros((3, n + 1))
    for t in range(n - 1, -1, -1):
        retreat.remove_one(backward)
        require(backward._pool.counts[REMOVED] == n - t >= loaded.max(initial=0), "a step must end with one removal")
        require(backward._pool.counts[BUSY] == 0, "an instruction failed")
        _copy_doubled(backward._pool, pool)
        square._goal._note("copy_doubled")
        retreat.finish(square)
        live = np.flatnonzero(pool.registers[: pool.counts[HIGHEST], ADDRESS])
        require(len(live) == 1 and pool.registers[live[0], WIDTH] == 0, "a square must end as one constant")
        require(pool.counts[NOT_ABOVE] == backward._pool.counts[NOT_ABOVE] == 0, "a remainder needs an upper bound")
        constants[t], summed[t] = pool.numbers[pool.registers[live[0], ADDRESS]], pool.counts[REMOVED] - (n - t)
        errors[t] = square._error
    require(loaded.all(), "a table of the model was never loaded")
    joins, due = n + backward._pool.holders, n - loaded
    finishes = joins.copy()
    np.maximum.at(finishes, graph.scopes, np.repeat(due, graph.arities))
    sizes = np.arange(n + 1) - starts_of(np.bincount(finishes, minlength=n))
    return Remainders(joins, finishes, due, ((Interval.of(constants) + errors + LN2 * (sizes - summed)) / 2).hi)


@checked_kernel
def _copy_doubled(pool: Pool, copy: Pool) -> None:
    for table in range(copy.counts[HIGHEST]):
        copy.registers[table, ADDRESS] = 0
    for place in range(REMOVED + 1):
        copy.counts[place] = 1 if place == USED else pool.counts[place] if place == REMOVED else 0
    for v in range(len(pool.holders)):
        copy.holders[v] = min(pool.holders[v], 0)
    copy.error[0] = 2 * pool.error[0]
    for table in range(pool.counts[HIGHEST]):
        if pool.registers[table, ADDRESS] > 0:
            _, scope, entries = table_in(pool, table)
            doubled = created(copy, table, scope).entries
            for i in range(len(doubled)):
                doubled[i] = 2 * entries[i]
            measure(copy, table)
            copy.registers[table, ODD] = pool.registers[table, ODD]
