"""Having the table machine carry out a program. Each table of the program has the register of its own number."""

from itertools import pairwise

import numpy as np

from certify.arrays import Floats, Ints, runs
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.tables.instructions import FULL_WEIGHT
from certify.kernel.tables.machine import ADD, AVERAGE, HEADER, LOAD, SUM, TableMachine, eliminate
from certify.machine.jit import checked_inner, checked_kernel
from certify.rules.code import words_for
from certify.rules.programs import NO_LAW, Program, bytes_of

BATCH = 2**12
"""The instructions for so many variables are written at a time."""

BYTES_A_TABLE, SMALL_ARRAYS = 100, 2**16
"""For a register and the temporaries here, and for the arrays that do not grow with the program."""


def carried_out(goal: Goal, model: FactorGraph, program: Program, laws: Floats) -> Goal:
    """The goal that is left. The `laws` lie end to end."""
    p, factors, count = program, len(model.arities), len(program.table_starts) - 1
    turns = np.append(np.flatnonzero(np.diff(p.variables, prepend=-1)), len(p.variables))  # each variable's first step
    unused = np.ones(count, bool)
    unused[p.inputs] = False
    words = _words(p, turns, factors)
    held = bytes_of(model.n, count, len(p.scopes)) + BYTES_A_TABLE * count + 32 * len(laws) + SMALL_ARRAYS
    goal.budget.demand(memory=8 * words + held)

    def work(machine: TableMachine) -> None:
        for first, end in pairwise([*range(0, len(turns) - 1, BATCH), len(turns) - 1]):
            steps = turns[[first, end]]
            inputs, places = np.ptp(p.input_starts[steps]), np.ptp(p.scope_starts[p.first_output + steps])
            code = np.empty((HEADER + 1) * inputs + 3 * places + (3 * HEADER + 5) * np.ptp(steps), np.int64)
            own = p.laws[turns[first:end]]
            starts, ends = p.table_starts[own[own != NO_LAW]], p.table_starts[own[own != NO_LAW] + 1]
            numbers = np.append(1.0, laws[runs(starts - len(model.values), ends - starts)])
            machine.run(code[: _write(p, turns[first : end + 1], factors, code)], numbers)
        left = np.flatnonzero(unused[:factors])
        loads = np.zeros((len(left), HEADER), np.int64)
        loads[:, 0], loads[:, 1], loads[:, 2] = LOAD, left, left
        machine.run(loads.ravel())

    return eliminate(goal, count, words, work)


def _words(p: Program, turns: Ints, factors: int) -> int:
    """Enough for the machine, if it held all the tables of one variable's turn at once."""
    sizes, last = np.diff(p.table_starts), len(turns) - 1
    turn, outputs = np.repeat(np.arange(last), np.diff(turns)), sizes[p.first_output :]
    used = np.full(len(sizes), last)
    used[p.inputs] = np.repeat(turn, np.diff(p.input_starts))
    joints, means = outputs * p.states[p.variables], p.laws != NO_LAW
    return words_for(
        (sizes[:factors], used[:factors], used[:factors]),
        (outputs, turn, used[p.first_output :]),
        (joints, turn, turn),
        *((extra[means], turn[means], turn[means]) for extra in (joints, outputs, outputs)),
    )


@checked_kernel
def _write(p: Program, turns: Ints, factors: int, code: Ints) -> int:
    """The instructions for some variables, and their length. Their laws follow a 1, which is that of a single state."""
    at, place, law_count = 0, 1, (p.first_output - factors) // 2
    for turn in range(len(turns) - 1):
        first, end = turns[turn], turns[turn + 1]
        v, law, output = p.variables[first], p.laws[first], p.first_output + first
        entries = p.table_starts[law + 1] - p.table_starts[law] if law != NO_LAW else 0
        place += entries
        if p.states[v] == 1:
            at = _header(code, at, AVERAGE, output, 0, 0, 1, 0)
            code[at], at = v, at + 1
            continue
        # The machine makes the entropy itself. Until then the step that has −ln q works in the law's register.
        surprise, waiting = law + law_count if law != NO_LAW else -1, -1
        for step in range(first, end):
            inputs, table = p.inputs[p.input_starts[step] : p.input_starts[step + 1]], p.first_output + step
            for term in inputs:
                if term < factors:
                    at = _header(code, at, LOAD, term, term, 0, 0, 0)
                elif term == surprise:
                    waiting = table
            scope, own = p.scopes[p.scope_starts[table] : p.scope_starts[table + 1]], waiting == table
            at = _header(code, at, ADD, law if own else table, 0, 0, 1 + len(scope), len(inputs) - own)
            code[at] = v
            at = _items(code, _items(code, at + 1, scope, -1), inputs, surprise)
        if law == NO_LAW:
            at = _header(code, at, SUM, 0, 0, 0, 1, 1)
            code[at], code[at + 1], at = FULL_WEIGHT, output, at + 2
            continue
        scope = p.scopes[p.scope_starts[law] : p.scope_starts[law + 1]]
        at = _header(code, at, AVERAGE, surprise, 0, place - entries, len(scope), end - first)
        at = _items(code, at, scope, -1)
        for table in range(output, p.first_output + end):
            code[at], at = law if table == waiting else table, at + 1
        scope = p.scopes[p.scope_starts[waiting] : p.scope_starts[waiting + 1]]
        at = _items(code, _header(code, at, ADD, waiting, 0, 0, len(scope), 2), scope, -1)
        code[at], code[at + 1], at = law, surprise, at + 2
    return at


@checked_inner
def _header(code: Ints, at: int, kind: int, a: int, b: int, c: int, firsts: int, seconds: int) -> int:
    code[at], code[at + 1], code[at + 2], code[at + 3], code[at + 4], code[at + 5] = kind, a, b, c, firsts, seconds
    return at + HEADER


@checked_inner
def _items(code: Ints, at: int, items: Ints, omitted: int) -> int:
    for item in items:
        if item != omitted:
            code[at], at = item, at + 1
    return at
