"""A pass through a program that keeps every table, as the backward pass needs. It proves nothing."""

import itertools

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.kernel.budget import Budget
from certify.machine.jit import inner, kernel, lean_inner
from certify.rules.programs import NO_LAW, Program, work_of

DEEPEST = -44.0
"""A term this far below the largest is left out of a sum."""
BATCH = 2**22
"""About so many table entries are handled between two looks at the clock."""
STEP_WORK = 64
"""Starting a step takes about as long as handling so many."""


def tables_of(program: Program, values: Floats, laws: Floats) -> Floats:
    """Room for every table, with those that are given filled in."""
    tables = np.empty(program.table_starts[-1])
    surprises = -np.log(np.where(laws > 0, laws, 1.0))
    np.concatenate((values, laws, surprises), out=tables[: len(values) + 2 * len(laws)])
    return tables


def run(program: Program, tables: Floats, budget: Budget) -> Floats:
    """Fill in the outputs, and return those with no variables, which add up to the bound if no variable is left."""
    starts, work = program.table_starts[program.first_output :], work_of(program)
    cuts = [0, *(np.flatnonzero(np.diff(np.cumsum(work + STEP_WORK) // BATCH)) + 1).tolist(), len(work)]
    for first, end in itertools.pairwise(cuts):
        budget.poll()
        _run_steps(program, tables, first, end)
    return tables[starts[:-1][np.diff(program.scope_starts[program.first_output :]) == 0]]


@lean_inner
def locate(p: Program, step: int, table: int, where: Ints) -> int:
    """The entry of `table` for output entry i and state s of the step's variable is where[i] + s·(the result)."""
    output, count = p.first_output + step, 1
    where[0] = p.table_starts[table]
    for slot in range(p.scope_starts[output + 1] - 1, p.scope_starts[output] - 1, -1):
        stride = _stride(p, table, p.scopes[slot])
        for s in range(1, p.states[p.scopes[slot]]):
            copy = where[s * count : (s + 1) * count]
            for i in range(count):
                copy[i] = where[i] + s * stride
        count *= p.states[p.scopes[slot]]
    return _stride(p, table, p.variables[step])


@lean_inner
def _stride(p: Program, table: int, variable: int) -> int:
    stride = 1
    for slot in range(p.scope_starts[table + 1] - 1, p.scope_starts[table] - 1, -1):
        if p.scopes[slot] == variable:
            return stride
        stride *= p.states[p.scopes[slot]]
    return 0


@inner
def added_inputs(p: Program, tables: Floats, step: int, where: Ints) -> Floats:
    """The sum of the step's inputs: a row for each state of its variable, a column for each output entry."""
    joint = np.zeros((p.states[p.variables[step]], len(where)))
    for k in range(p.input_starts[step], p.input_starts[step + 1]):
        stride = locate(p, step, p.inputs[k], where)
        for s in range(len(joint)):
            for i in range(len(where)):
                joint[s, i] += tables[np.uint64(where[i] + s * stride)]
    return joint


@inner
def exp_below(gap: float) -> float:
    """About exp(gap) for DEEPEST ≤ gap ≤ 0, and 0 for a lower gap or NaN."""
    return exp_normal(gap) if gap >= DEEPEST else 0.0


@kernel
def _run_steps(p: Program, tables: Floats, first: int, end: int) -> None:
    for step in range(first, end):
        output = tables[p.table_starts[p.first_output + step] : p.table_starts[p.first_output + step + 1]]
        where = np.empty(len(output), np.int64)
        joint = added_inputs(p, tables, step, where)
        if p.laws[step] == NO_LAW:
            _log_sum_exp(joint, output)
            continue
        stride = locate(p, step, p.laws[step], where)
        for i in range(len(output)):
            mean = 0.0
            for s in range(len(joint)):
                chance = tables[np.uint64(where[i] + s * stride)]
                mean += chance * joint[s, i] if chance > 0 else 0.0
            output[i] = mean


@inner
def _log_sum_exp(joint: Floats, top: Floats) -> None:
    total = np.zeros(len(top))
    for i in range(len(top)):
        top[i] = -np.inf
    for s in range(len(joint)):
        for i in range(len(top)):
            top[i] = max(top[i], joint[s, i])
    for s in range(len(joint)):
        for i in range(len(top)):
            total[i] += exp_below(joint[s, i] - top[i])
    for i in range(len(top)):
        top[i] += log_normal(max(total[i], 1.0))
