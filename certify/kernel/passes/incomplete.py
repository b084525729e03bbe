"""Incomplete elimination of spins, which are numbered here in the order of elimination. See proofs/incomplete.md."""

from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import TooLarge, require
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.kernel.arithmetic.elementary import LN2_NEAREST
from certify.kernel.arithmetic.floats import UNIT, up
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.bucket import SPARE, bound_sum, choose_kept, survey
from certify.kernel.passes.pointers import tail
from certify.kernel.passes.pool import NONE, SCOPE, WIDEST, allocate, discard, entries_of, new_pool, stride
from certify.machine.jit import inner, kernel

MOST_KEPT = 26
ENTRIES_BETWEEN_POLLS = 1 << 21
LOG_SUM_ERROR = 16
"""In units of u, and besides the last rounding."""

# The places in `sums`: the energy's constant term, a bound on every entry peeled so far, the rounding errors so far
# in units of u, and a measure of the work done.
CONSTANT, LARGEST, ERROR, ENTRIES = range(4)


@inner
def log_sum(pool: Ints, table: int, centred: bool) -> int:
    """Replace a table with halves p and q by ln(eᵖ + e^q), or if `centred` by ln 2cosh max(p, q, 0)."""
    width = pool[table + 1] - 1
    message, size = allocate(pool, tail(pool, table + 3), width), 1 << width
    out, first, second = entries_of(pool, message), entries_of(pool, table), tail(entries_of(pool, table), size)
    for i in range(size):  # three short loops keep the processor busier than one long one
        larger = first[i] if first[i] > second[i] else second[i]
        out[i] = 0.0 if centred and larger < 0 else larger
        gap = 2 * out[i] if centred else abs(first[i] - second[i])
        first[i] = gap if gap < 40 else 40.0
    for i in range(size):
        first[i] = 1 + exp_normal(-first[i])
    for i in range(size):
        out[i] += log_normal(first[i])
    discard(pool, table)
    return message


@inner
def peel(pool: Ints, table: int, buckets: Ints, anchors: Ints, sums: Floats) -> None:
    """Split a table with a sorted scope into a constant and one part for the bucket of each of its spins."""
    entries, largest = entries_of(pool, table), sums[LARGEST]
    for i in range(1 << pool[table + 1]):
        largest = abs(entries[i]) if abs(entries[i]) > largest else largest
    sums[LARGEST] = largest
    sums[ERROR] += (2 * pool[table + 1] + 1) * largest
    sums[ENTRIES] += (1 << pool[table + 1]) + 64
    for width in range(pool[table + 1] - 1, -1, -1):
        spin, smaller = pool[table + 2], allocate(pool, tail(pool, table + 3), width)
        rest, minus, plus, anchor = entries_of(pool, smaller), entries, tail(entries, 1 << width), anchors[spin]
        for i in range(1 << width):
            p, q = minus[i], plus[i]
            rest[i] = p if anchor < 0 else q if anchor > 0 else (p + q) / 2
            minus[i] = 0.0 if anchor < 0 else p - q if anchor > 0 else (p - q) / 2
            plus[i] = q - p if anchor < 0 else 0.0 if anchor > 0 else (q - p) / 2
        pool[table], buckets[spin] = buckets[spin], table
        table, entries = smaller, rest
    sums[CONSTANT] += entries[0]
    sums[ERROR] += abs(sums[CONSTANT])
    discard(pool, table)


@inner
def load(pool: Ints, scope: Ints, width: int, values: Floats) -> int:
    """A table of the model, with its spins sorted."""
    for i in range(width):
        before = 0
        for j in range(width):
            before += scope[j] < scope[i]
        pool[SCOPE + before] = scope[i]
    table = allocate(pool, tail(pool, SCOPE), width)
    for entry in range(1 << width):
        moved = 0
        for i in range(width):
            moved += (entry >> (width - 1 - i) & 1) * stride(pool, table, scope[i])
        entries_of(pool, table)[moved] = values[entry]
    return table


@kernel
def advance(spin: int, stop: int, factors: tuple, choices: tuple, state: tuple) -> int:
    """Eliminate spins from this one on, until `stop` or until it is time to poll. Returns the next one."""
    waiting, by_step, scope_starts = tail(factors[0], 0), tail(factors[1], 0), tail(factors[2], 0)
    scopes, table_starts, values = tail(factors[3], 0), tail(factors[4], 0), tail(factors[5], 0)
    side, most, price, anchors = choices[0], choices[1], choices[2], tail(choices[3], 0)
    pool, buckets, sums = tail(state[0], 0), tail(state[1], 0), tail(state[2], 0)
    tables, spins, influence, holders = tail(state[3], 0), tail(state[4], 0), tail(state[5], 0), tail(state[6], 0)
    pause = sums[ENTRIES] + ENTRIES_BETWEEN_POLLS
    while spin < stop and sums[ENTRIES] < pause:
        for i in range(waiting[spin], waiting[spin + 1]):
            f = by_step[i]
            width = scope_starts[f + 1] - scope_starts[f]
            table = load(pool, tail(scopes, scope_starts[f]), width, tail(values, table_starts[f]))
            peel(pool, table, buckets, anchors, sums)
        count = np.int64(0)
        while buckets[spin] != NONE:
            tables[count], buckets[spin] = buckets[spin], pool[buckets[spin]]
            count += 1
        if count == 0:
            sums[CONSTANT] += LN2_NEAREST
            sums[ERROR] += 1 + abs(sums[CONSTANT])
        else:
            sums[ERROR] += 2.0 * count * count * sums[LARGEST] + LOG_SUM_ERROR
            listed = survey(pool, tables, count, spins, influence, holders)
            kept = choose_kept(spins, listed, influence, most, price)
            total = bound_sum(pool, tables, count, kept, side, influence, holders)
            for i in range(listed):
                holders[spins[i]] = 0
            peel(pool, log_sum(pool, total, anchors[spin] == 0), buckets, anchors, sums)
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
        require(widest <= WIDEST, f"the rule is for tables on at most {WIDEST} spins")
        held = 64 * (n + len(graph.scopes)) + graph.values.nbytes
        budget.demand(memory=held, work=40.0 * n * 2**choices.kept)
        scopes = np.argsort(order)[graph.scopes]
        due = np.minimum.reduceat(scopes, graph.scope_starts[:-1]) if due is None else due
        waiting, by_step = starts_of(np.bincount(due, minlength=n)), np.argsort(due, kind="stable")
        values = np.require(graph.values, requirements=["C", "W"])
        self.factors = waiting, by_step, graph.scope_starts, scopes, graph.table_starts, values
        self.choices = choices
        # Far more than a pass takes: every table kept for good, and as many again of every width.
        plenty = 16 * (n + len(graph.arities) + 8) * (2**widest + widest**2)
        self.pool = new_pool(int(min(plenty, (budget.memory - held) / 8)))
        self.buckets, self.sums = np.full(n, NONE), np.array([graph.offset, 1.0, 0.0, 0.0])
        # A bucket gets at most one part of each table and of each message.
        tables, spins = np.empty(len(graph.arities) + n, np.int64), np.empty(n, np.int64)
        self.work_space = tables, spins, np.zeros(n), np.zeros(n, np.int64)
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
