"""Incomplete elimination of spins, which are numbered here in the order of elimination. See proofs/incomplete.md."""

from typing import NamedTuple

import numpy as np
from numba import njit

from certify.arrays import Floats, Ints, starts_of
from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.passes.bucket import SPARE, bound_sum
from certify.checker.passes.pool import NONE, allocate, combine, discard, entries_of, kernel, new_pool, scope_of
from certify.errors import TooLarge, require
from certify.model import FactorGraph
from certify.rigor.compiled import exp_normal, log_normal
from certify.rigor.elementary import LN2_NEAREST
from certify.rigor.floats import UNIT, up

MOST_KEPT = 26
ENTRIES_BETWEEN_POLLS = 1 << 21
LOG_SUM_ERROR = 16
"""In units of u, and besides the last rounding."""

# The places in `sums`: the energy's constant term, a bound on every entry peeled so far, the rounding errors so far
# in units of u, and a measure of the work done.
CONSTANT, LARGEST, ERROR, ENTRIES = range(4)


@kernel
def log_sum(first: Floats, second: Floats, centred: bool, out: Floats) -> None:
    """ln(eᵖ + e^q) for each pair of entries, or if `centred` ln 2cosh max(p, q, 0). Short loops pipeline best."""
    gaps = np.empty(256)
    for start in range(0, len(out), len(gaps)):
        p, q, result = first[start:], second[start:], out[start : start + len(gaps)]
        for i in range(len(result)):
            larger = max(p[i], q[i], 0.0) if centred else max(p[i], q[i])
            result[i], gaps[i] = larger, min(2 * larger if centred else abs(p[i] - q[i]), 40.0)
        for i in range(len(result)):
            gaps[i] = 1 + exp_normal(-gaps[i])
        for i in range(len(result)):
            result[i] += log_normal(gaps[i])


@kernel
def peel(pool: Ints, table: int, buckets: Ints, anchors: Ints, sums: Floats) -> None:
    """Split a table with a sorted scope into a constant and one part for the bucket of each of its spins."""
    entries, size = entries_of(pool, table), 0
    for word in entries.view(np.int64):  # without their sign bits, doubles are ordered like integers
        size = max(size, word & 0x7FFFFFFFFFFFFFFF)
    sums[LARGEST] = max(sums[LARGEST], np.int64(size).view(np.float64))
    sums[ERROR] += (2 * pool[table + 1] + 1) * sums[LARGEST]
    sums[ENTRIES] += len(entries) + 256
    while pool[table + 1] > 0:
        spin, smaller = scope_of(pool, table)[0], allocate(pool, scope_of(pool, table)[1:])
        rest = entries_of(pool, smaller)
        minus, plus, anchor = entries, entries[len(rest) :], anchors[spin]
        for i in range(len(rest)):
            p, q = minus[i], plus[i]
            rest[i] = p if anchor < 0 else q if anchor > 0 else (p + q) / 2
            minus[i] = 0.0 if anchor < 0 else p - q if anchor > 0 else (p - q) / 2
            plus[i] = q - p if anchor < 0 else 0.0 if anchor > 0 else (q - p) / 2
        pool[table], buckets[spin] = buckets[spin], table
        table, entries = smaller, rest
    sums[CONSTANT] += entries[0]
    sums[ERROR] += abs(sums[CONSTANT])
    discard(pool, table)


@kernel
def load(pool: Ints, scope: Ints, values: Floats) -> int:
    """A table of the model, with its spins sorted."""
    unsorted, ordered = allocate(pool, scope), np.empty_like(scope)
    entries = entries_of(pool, unsorted)
    for i in range(len(entries)):
        entries[i] = values[i]
    for spin in scope:
        before = 0
        for other in scope:
            before += other < spin
        ordered[before] = spin
    table = combine(pool, ordered, unsorted, unsorted, np.int64(-1), np.int64(1))
    discard(pool, unsorted)
    return table


@kernel
def empty_bucket(pool: Ints, buckets: Ints, spin: int) -> Ints:
    """Take the tables out of a spin's bucket."""
    count, table = 0, buckets[spin]
    while table != NONE:
        count, table = count + 1, pool[table]
    tables = np.empty(count, np.int64)
    for i in range(count):
        tables[i], buckets[spin] = buckets[spin], pool[buckets[spin]]
    return tables


@njit(cache=True, nogil=True)
def advance(spin: int, stop: int, factors: tuple, choices: tuple, state: tuple) -> int:
    """Eliminate spins from this one on, until `stop` or until it is time to poll. Returns the next one."""
    waiting, by_step, scope_starts, scopes, table_starts, values = factors
    side, most, price, anchors = choices
    pool, buckets, sums, influence, holders = state
    pause = sums[ENTRIES] + ENTRIES_BETWEEN_POLLS
    while spin < stop and sums[ENTRIES] < pause:
        for f in by_step[waiting[spin] : waiting[spin + 1]]:
            table = load(pool, scopes[scope_starts[f] : scope_starts[f + 1]], values[table_starts[f] :])
            peel(pool, table, buckets, anchors, sums)
        if buckets[spin] == NONE:
            sums[CONSTANT] += LN2_NEAREST
            sums[ERROR] += 1 + abs(sums[CONSTANT])
        else:
            tables = empty_bucket(pool, buckets, spin)
            sums[ERROR] += 2.0 * len(tables) * len(tables) * sums[LARGEST] + LOG_SUM_ERROR
            total = bound_sum(pool, tables, side, most, price, influence, holders)
            message, entries = allocate(pool, scope_of(pool, total)[1:]), entries_of(pool, total)
            log_sum(entries, entries[len(entries) // 2 :], anchors[spin] == 0, entries_of(pool, message))
            discard(pool, total)
            peel(pool, message, buckets, anchors, sums)
        spin += 1
    return spin


class Choices(NamedTuple):
    side: int  # 1 for an upper bound and −1 for a lower
    kept: int
    price: float
    anchors: Ints  # in the order of elimination


class Elimination:
    """One pass over a binary model without zeros."""

    def __init__(
        self, graph: FactorGraph, order: Ints, choices: Choices, budget: Budget, due: Ints | None = None
    ) -> None:
        """Table f is peeled just before step `due[f]`: by default that of its first spin, and never a later one."""
        require(0 <= choices.kept <= MOST_KEPT, f"`kept` must be between 0 and {MOST_KEPT}")
        require(0 <= choices.price < np.inf, "`price` must be finite and not negative")
        n, widest = graph.n, max(choices.kept + 1 + SPARE, int(graph.arities.max(initial=0)))
        budget.demand(memory=64 * (n + len(graph.scopes)), work=40.0 * n * 2**choices.kept)
        scopes = np.argsort(order)[graph.scopes]
        due = np.minimum.reduceat(scopes, graph.scope_starts[:-1]) if due is None else due
        waiting, by_step = starts_of(np.bincount(due, minlength=n)), np.argsort(due, kind="stable")
        self.factors = waiting, by_step, graph.scope_starts, scopes, graph.table_starts, graph.values
        self.choices = choices
        # Far more than a pass takes: every table kept for good, and as many again of every width.
        plenty = 16 * (n + len(graph.arities) + 8) * (2**widest + widest**2)
        self.pool = new_pool(int(min(plenty, budget.memory / 8)))
        self.buckets, self.sums = np.full(n, NONE), np.array([graph.offset, 1.0, 0.0, 0.0])
        self.work_space = np.zeros(n), np.zeros(n, np.int64)
        self.done, self.budget = 0, budget

    def run(self, stop: int) -> None:
        """Go on until so many spins are eliminated."""
        state = self.pool, self.buckets, self.sums, *self.work_space
        while self.done < stop:
            self.budget.poll()
            try:
                self.done = advance(self.done, stop, self.factors, tuple(self.choices), state)
            except MemoryError:
                raise TooLarge("the proof's tables need more than --memory leaves for them") from None

    def finish(self) -> Bounds:
        self.run(len(self.buckets))
        constant, error = float(self.sums[CONSTANT]), float(self.sums[ERROR])
        require(error < 1e300, "the arithmetic overflowed")
        bound = Bounds(upper=constant) if self.choices.side > 0 else Bounds(lower=constant)
        return bound.widened(up(2 * UNIT * error))
