"""What the table machine can do. proofs/calculus.md proves each instruction, and its charge."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import Rejected, TooLarge
from certify.kernel.arguments import WHOLE
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.kernel.tables.combine import LARGER, SMALLER, SUM_OF, combine, stride_of
from certify.kernel.tables.pool import (
    NOT_ABOVE,
    NOT_BELOW,
    ODD,
    REMOVED,
    WORK,
    Pool,
    Table,
    charge,
    confine,
    created,
    free,
    measure,
    table_in,
    taken,
    variable_of,
    width_of,
)
from certify.machine.jit import checked_inner, checked_loop

FULL_WEIGHT = 2**40
"""Hölder weights are whole numbers, in units of one over this."""

LEAST_EXPONENT = -300.0
LONGEST_SUM = 2**34

EXACTLY_ODD = -1
"""A table that changes sign with its first variable, a spin. Once it has dropped a variable it only bounds such a
function, and that is of use only until the next removal. Its mark is then 1 + the number of removals so far."""


@checked_inner
def _oddness(pool: Pool, table: int) -> int:
    mark = pool.registers[table, ODD]
    return mark if mark in (EXACTLY_ODD, 1 + pool.counts[REMOVED]) else 0


@checked_inner
def add(pool: Pool, total: int, scope: Ints, tables: Ints) -> None:
    """Replace tables by their sum, on a scope that covers theirs."""
    result, span, odd = created(pool, total, scope), 0.0, EXACTLY_ODD if len(tables) else 0
    if len(result.entries) * len(tables) > LONGEST_SUM:
        raise TooLarge("one sum of the proof is too long to be interrupted")
    pool.counts[WORK] += len(result.entries) * len(tables)
    for i in range(len(result.entries) if len(tables) == 0 else 0):
        result.entries[i] = 0.0
    first = result
    for k in range(len(tables)):
        term, mark = taken(pool, tables[k]), _oddness(pool, tables[k])
        if tables[k] == total or not _covers(scope, term.scope):
            raise Rejected("a table is added to itself, or on a scope that lacks one of its variables")
        odd = max(odd, mark) if odd != 0 and mark != 0 and term.scope[0] == scope[0] else 0
        span += pool.spans[tables[k]]
        if k == 0:
            first = term
        if k > 0 or len(tables) == 1:
            combine(pool, result, SUM_OF if k > 0 else LARGER, first if k < 2 else result, term)
            free(pool, term)
    if len(tables) > 1:
        free(pool, first)
    confine(pool, total, span)
    pool.registers[total, ODD] = odd
    charge(pool, max(len(tables) - 1, 0), span)


@checked_inner
def shift(pool: Pool, plus: int, minus: int, scope: Ints, numbers: Floats) -> None:
    """Add any table, and its negative. A zero has no negative, and is refused as a +∞."""
    first, second = created(pool, plus, scope).entries, created(pool, minus, scope).entries
    for i in range(len(first)):
        first[i] = numbers[i]
        second[i] = -first[i]  # as a double: the negative of an integer can wrap
    measure(pool, plus)
    measure(pool, minus)


@checked_inner
def peel(pool: Pool, table: int, rest: int, anchor: int) -> None:
    """Split off the table's value with its first variable, a spin, at −1 or +1; or with the anchor 0, their mean."""
    if not (width_of(pool, table) > 0 and pool.states[variable_of(pool, table, 0)] == 2):
        raise Rejected("only a spin can be peeled")
    _, scope, entries = table_in(pool, table)
    common, span, finite = created(pool, rest, scope[1:]).entries, pool.spans[table], True
    minus, plus = entries[: len(common)], entries[len(common) :]
    for i in range(min(len(common), len(minus), len(plus))):  # they are equal, and `min` lets the loop be vectorised
        p, q = minus[i], plus[i]
        common[i] = middle = p if anchor < 0 else q if anchor > 0 else (p + q) / 2
        minus[i] = 0.0 if anchor < 0 else p - q if anchor > 0 else (p - q) / 2
        plus[i] = q - p if anchor < 0 else 0.0 if anchor > 0 else (q - p) / 2
        finite &= middle > -np.inf
    confine(pool, table, span if anchor == 0 else 2 * span)
    confine(pool, rest, span if finite else np.inf)
    pool.registers[table, ODD] = EXACTLY_ODD if anchor == 0 else 0
    charge(pool, 2, span)


@checked_inner
def drop(pool: Pool, table: int, variable: int, side: int) -> None:
    """Replace a table by its maximum over one variable, or with a `side` below 0 by its minimum."""
    _, scope, entries = old = taken(pool, table)
    odd, stride, count = _oddness(pool, table), stride_of(pool.states, scope, variable), 0
    if stride == 0:
        raise Rejected("a table drops a variable that it does not have")
    for v in scope:
        pool.scratch[count], count = v, count + (v != variable)
    result, how = created(pool, table, pool.scratch[:count]), LARGER if side >= 0 else SMALLER
    for state in range(1, pool.states[variable]):
        combine(pool, result, how, old if state == 1 else result, Table(0, scope, entries[state * stride :]))
    if odd != 0 and variable != scope[0]:
        pool.registers[table, ODD] = 1 + pool.counts[REMOVED]
    free(pool, old)
    confine(pool, table, pool.spans[table])
    pool.counts[NOT_BELOW if side >= 0 else NOT_ABOVE] = 1


@checked_inner
def sum_out(pool: Pool, weights: Ints, tables: Ints) -> None:
    """Remove the first variable of these tables: exactly if there is one, and otherwise by Hölder's inequality."""
    variable, covered = _first_variable(pool, tables[0]), 0
    if not len(tables) < 2**22:
        raise Rejected("a variable is in too many tables")
    for k in range(len(tables)):
        if _first_variable(pool, tables[k]) != variable:
            raise Rejected("the tables of a sum must begin with one variable")
        if not 0 < weights[k] <= FULL_WEIGHT:
            raise Rejected("a weight must be above 0 and at most 1")
        _, scope, entries = old = taken(pool, tables[k])
        odd, span = len(tables) == 1 and _oddness(pool, tables[k]) != 0, pool.spans[tables[k]]
        _power_sum(entries, weights[k] / FULL_WEIGHT, odd, created(pool, tables[k], scope[1:]).entries)
        free(pool, old)
        measure(pool, tables[k])
        charge(pool, 1, span + 20 * pool.states[variable])
        covered += weights[k]
    if not covered >= FULL_WEIGHT:
        raise Rejected("the weights of a variable must add up to 1")
    pool.counts[NOT_BELOW] |= len(tables) > 1
    _remove(pool, variable)


@checked_loop
def _power_sum(entries: Floats, weight: float, odd: bool, result: Floats) -> None:
    """weight·ln Σ exp(entry / weight) over the first variable. Of an odd table, only the larger entry counts."""
    size, scale = len(result), 1 / weight
    totals = entries[:size]  # the first row is overwritten as it is used
    for i in range(len(result)):
        result[i] = 0.0 if odd else -np.inf
    for start in range(0, len(entries), size):
        row = entries[start : start + size]
        for i in range(min(len(result), len(row))):
            result[i] = row[i] if row[i] > result[i] else result[i]
    for start in range(0, size if odd else len(entries), size):
        row = entries[start : start + size]
        for i in range(min(len(result), len(row))):
            exponent = -2 * result[i] if odd else (row[i] - result[i]) * scale  # NaN only where the result is −∞
            row[i] = exp_normal(exponent if exponent > LEAST_EXPONENT else LEAST_EXPONENT) + (1.0 if odd else 0.0)
        for i in range(min(len(totals), len(row)) if start > 0 else 0):  # in one loop, the overlap stops vectorising
            totals[i] += row[i]
    for i in range(min(len(result), len(totals))):
        result[i] += weight * log_normal(totals[i])


@checked_inner
def average(pool: Pool, entropy: int, law_scope: Ints, law: Floats, tables: Ints) -> None:
    """Remove the law's last variable by Gibbs' inequality. Each table begins with it, and covers the law's scope."""
    surprises = created(pool, entropy, law_scope[:-1]).entries
    variable = law_scope[-1]
    if not (0 <= variable < len(pool.states) and stride_of(pool.states, law_scope[:-1], variable) == 0):
        raise Rejected("a law has a bad variable")
    states = pool.states[variable]
    for context in range(len(surprises)):
        total, surprises[context] = 0.0, 0.0
        for place in range(context * states, (context + 1) * states):
            chance = law[place]
            if not (0 <= chance <= 1 - total and chance * WHOLE == np.floor(chance * WHOLE)):
                raise Rejected("a law is not one")
            total += chance
            surprises[context] -= chance * log_normal(chance) if chance > 0 else 0.0
        if total != 1:
            raise Rejected("a law is not one")
    measure(pool, entropy)
    charge(pool, states + 13, pool.spans[entropy])
    for table in tables:
        if _first_variable(pool, table) != variable:
            raise Rejected("the tables of a mean must begin with its variable")
        _, scope, entries = old = taken(pool, table)
        if not _covers(scope, law_scope):
            raise Rejected("a table of a mean lacks a variable of the law")
        combine(pool, created(pool, table, scope), np.int64(LARGER), Table(0, law_scope, law), Table(0, law_scope, law))
        _, _, chances = spread_law = taken(pool, table)
        span, result = pool.spans[table], created(pool, table, scope[1:]).entries
        for start in range(0, len(entries), len(result)):
            row, weights = entries[start : start + len(result)], chances[start : start + len(result)]
            for i in range(min(len(result), len(row), len(weights))):
                result[i] = (result[i] if start > 0 else 0.0) + (weights[i] * row[i] if weights[i] > 0 else 0.0)
        free(pool, old)
        free(pool, spread_law)
        measure(pool, table)
        charge(pool, states, span)
    pool.counts[NOT_ABOVE] |= states > 1
    _remove(pool, variable)


@checked_inner
def _covers(scope: Ints, smaller: Ints) -> bool:
    found = 0
    for v in smaller:
        for other in scope:
            found += v == other
    return found == len(smaller)


@checked_inner
def _first_variable(pool: Pool, table: int) -> int:
    if not width_of(pool, table) > 0:
        raise Rejected("a table has no variable to remove")
    return variable_of(pool, table, 0)


@checked_inner
def _remove(pool: Pool, variable: int) -> None:
    if pool.holders[variable] != 0:
        raise Rejected("a variable is removed while a table still has it")
    pool.counts[REMOVED] += 1
    pool.holders[variable] = -pool.counts[REMOVED]
