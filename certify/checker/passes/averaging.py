"""Removing variables one at a time, each by an exact sum or by a mean under a given law. See proofs/structured.md."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from certify.arrays import Floats, Ints, starts_of
from certify.checker.budget import Budget
from certify.errors import require
from certify.model import FactorGraph
from certify.rigor.compiled import exp_normal, log_normal
from certify.rigor.elementary import log_near
from certify.rigor.floats import UNIT

NO_LAW = -1
LARGEST_SURPRISE = 31.0
"""−ln q for a law that gives a state one share."""
DEEPEST = -44.0
"""A term this far below the largest is left out of a sum."""
BATCH = 2**22
"""About so many table entries are handled between two looks at the clock."""
LONGEST_STEP = 2**34

kernel = njit(cache=True, nogil=True, error_model="numpy")
inner = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For a function that only kernels call: it compiles sooner."""


class Program(NamedTuple):
    """The tables are the model's, then each law q, then each −ln q, then the output of each step.

    A step adds its inputs and removes its variable: by a log-sum-exp if it has no law, and by a mean if it has.
    """

    states: Ints
    scope_starts: Ints
    scopes: Ints
    table_starts: Ints
    variables: Ints
    laws: Ints
    input_starts: Ints
    inputs: Ints
    first_output: int
    error: float  # what rounding can change in the log Z of the tables that no step uses


def program_of(model: FactorGraph, order: Ints, law_scopes: Sequence[tuple[int, ...]], budget: Budget) -> Program:
    """Remove these distinct variables. A law's scope is its context, which comes later, and then its own variable."""
    ranks, states = np.arange(model.n) + model.n, model.states.tolist()
    ranks[order] = np.arange(len(order))
    rank, flat, at = ranks.tolist().__getitem__, model.scopes.tolist(), model.scope_starts.tolist()
    scopes = [tuple(flat[at[f] : at[f + 1]]) for f in range(len(model.arities))] + 2 * list(law_scopes)
    sizes = [math.prod([states[u] for u in scope]) for scope in scopes]
    spans = model.largest_terms.tolist() + 2 * len(law_scopes) * [LARGEST_SURPRISE]
    law_of = {scope[-1]: len(model.arities) + k for k, scope in enumerate(law_scopes)}
    buckets: list[list[int]] = [[] for _ in states]
    for table in (*range(len(model.arities)), *range(len(scopes) - len(law_scopes), len(scopes))):
        buckets[min(scopes[table], key=rank)].append(table)
    first_output, steps, total, largest, error = len(scopes), [], sum(sizes), 0, 0.0
    for v in order.tolist():
        budget.poll()
        groups: dict[frozenset[int], list[int]] = {}
        if v in law_of:
            for table in buckets[v]:
                groups.setdefault(frozenset(scopes[table] + scopes[law_of[v]]), []).append(table)
        else:
            groups[frozenset((v,)).union(*(scopes[table] for table in buckets[v]))] = buckets[v]
        for joint, tables in groups.items():
            scope = tuple(sorted(joint, key=rank)[1:])
            if scope:
                buckets[scope[0]].append(len(scopes))
            scopes.append(scope)
            sizes.append(math.prod([states[u] for u in scope[:51]]))  # any more variables are rejected below
            spans.append(sum([spans[table] for table in tables]) + states[v])
            steps.append((v, law_of.get(v, NO_LAW), tables))
            error += 2 * UNIT * (len(tables) + states[v] + 14) * (spans[-1] + 16)
            total, largest = total + sizes[-1], max(largest, sizes[-1] * (states[v] + 2))
            require(total <= 2**50, "the tables of the proof are too large for any machine")
        budget.demand(memory=8 * (total + largest) + 500 * len(scopes))
    return Program(
        np.array(model.states),
        starts_of([len(scope) for scope in scopes]),
        np.array([u for scope in scopes for u in scope], np.int64),
        starts_of(sizes),
        np.array([v for v, _, _ in steps], np.int64),
        np.array([law for _, law, _ in steps], np.int64),
        starts_of([len(tables) for _, _, tables in steps]),
        np.array([table for _, _, tables in steps for table in tables], np.int64),
        first_output,
        error,
    )


def tables_of(program: Program, values: Floats, laws: Floats) -> Floats:
    """Room for every table, with those that are given filled in."""
    tables = np.empty(program.table_starts[-1])
    surprises = -log_near(np.where(laws > 0, laws, 1.0))
    tables[: len(values) + 2 * len(laws)] = np.concatenate((values, laws, surprises))
    return tables


def run(program: Program, tables: Floats, budget: Budget) -> Floats:
    """Fill in the outputs, and return those with no variables, which add up to the bound if no variable is left."""
    starts = program.table_starts[program.first_output :]
    work = np.diff(starts) * (program.states[program.variables] * (1.0 + np.diff(program.input_starts)))
    budget.demand(work=work.sum())
    require(np.all(work <= LONGEST_STEP), "one step of the proof is too long to be interrupted")
    cuts = [0, *(np.flatnonzero(np.diff(np.cumsum(work) // BATCH)) + 1).tolist(), len(work)]
    for first, end in itertools.pairwise(cuts):
        budget.poll()
        _run_steps(program, tables, first, end)
    return tables[starts[:-1][np.diff(program.scope_starts[program.first_output :]) == 0]]


@inner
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


@inner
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
