"""The law of one variable, bounded along the self-avoiding walks that start from it. See proofs/walks.md.

Weitz's recursion, for any tables. A variable on the walk is split into one copy for each of its slots (places in
scopes). The copies in slots before its `cursor` are in state `early`, those after it in state `late`, and the table
of the cursor's own slot is left out.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.arithmetic.elementary import exp
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.support import owners
from certify.machine.jit import inlined, inner, kernel

LARGEST_TABLE = 2**12
PAD = 2.0**-38
"""Covers the roundings of two sums over the largest table and of their quotient."""

SMALL, BIG = 2.0**-200, 2.0**200
"""All numbers are 0, ∞ or between these, so that nothing underflows or overflows."""

DEPTH = 48
FUEL = 2**23
"""The table entries that the walks from one variable may read: a fraction of a second."""

FREE, HELD = -1, -2
"""Cursors. A free variable is summed over. At HELD or below, it is in state `late` in every slot."""

VARIABLE = np.dtype([(name, np.int64) for name in ("states", "first", "last", "cost", "cursor", "early", "late")])
TABLE = np.dtype([(name, np.int64) for name in ("slot", "first", "last", "start", "size")])


class Walker(NamedTuple):
    variables: np.ndarray
    tables: np.ndarray  # those of variable v are tables[first:last], in the order of its slots
    scopes: Ints
    weights: Floats  # a lower and an upper bound for each table entry
    room: Floats  # for each depth: lower and upper bounds on a variable's law, then on the weights of a table's rest
    entries: Ints  # for each depth, where those weights belong in the table

    @staticmethod
    def of(graph: FactorGraph, budget: Budget) -> Walker:
        budget.demand(memory=200.0 * (len(graph.values) + len(graph.scopes) + graph.n))
        slots = np.argsort(graph.scopes, kind="stable")
        f = owners(graph)[slots]
        tables = np.zeros(len(slots), TABLE)
        tables["slot"], tables["first"], tables["last"] = slots, graph.scope_starts[f], graph.scope_starts[f + 1]
        tables["start"], tables["size"] = graph.table_starts[f], graph.sizes[f]
        reading = np.bincount(
            graph.scopes[slots], np.where(graph.sizes[f] > LARGEST_TABLE, np.inf, graph.sizes[f]), graph.n
        )
        variables, starts = np.zeros(graph.n, VARIABLE), starts_of(np.bincount(graph.scopes, minlength=graph.n))
        variables["states"], variables["first"], variables["last"] = graph.states, starts[:-1], starts[1:]
        variables["cost"] = np.minimum((reading + graph.states) * (graph.states - 1), FUEL + 1)
        variables["cursor"] = FREE
        positive = graph.values > -np.inf
        peaks = np.maximum.reduceat(graph.values, graph.table_starts[:-1]).repeat(graph.sizes)
        near = exp(Interval.of(np.where(positive, graph.values, 0.0)) - np.where(positive, peaks, 0.0))
        weights = np.column_stack((near.lo * (near.lo >= SMALL), np.maximum(near.hi, SMALL))) * positive[:, None]
        room, entries = np.empty((DEPTH + 1, 4, LARGEST_TABLE)), np.empty((DEPTH, LARGEST_TABLE), np.int64)
        return Walker(variables, tables, np.array(graph.scopes), weights, room, entries)

    def twin(self) -> Walker:
        """One for another thread."""
        return self._replace(
            variables=self.variables.copy(), room=np.empty_like(self.room), entries=np.empty_like(self.entries)
        )

    def singles(self, variables: Ints, cutoffs: Floats, starts: Ints, found: Interval, budget: Budget) -> None:
        """Write the law of each variable v into `found` from starts[v]. Walks end at an influence below cutoffs[v]."""
        variables = variables[self.variables["cost"][variables] <= FUEL]
        while len(variables):
            budget.poll()
            with np.errstate(all="ignore"):
                variables = variables[_some_laws(self, variables, cutoffs, starts, found.lo, found.hi) :]

    def pair(self, pair: Ints, cutoff: float, budget: Budget) -> Interval:
        """The joint law of two variables, end to end."""
        first, second = self.variables["states"][pair]
        cutoffs, starts = np.full(len(self.variables), cutoff), np.zeros(len(self.variables), np.int64)
        own = Interval(np.zeros(first), np.ones(first))
        given = Interval(np.zeros((first, second)), np.ones((first, second)))
        self.singles(pair[:1], cutoffs, starts, own, budget)
        held = self.variables[pair[0]]
        for state in range(first):
            held["cursor"], held["late"] = HELD, state
            self.singles(pair[1:], cutoffs, starts, given[state], budget)
        held["cursor"] = FREE
        joint = own[:, None] * given
        return Interval(joint.lo.ravel(), joint.hi.ravel())


@partial(kernel, boundscheck=True)
def _some_laws(w: Walker, variables: Ints, cutoffs: Floats, starts: Ints, lo: Floats, hi: Floats) -> int:
    """Returns how many of the variables it did before it was time to look at the clock."""
    spent = 0
    for done, v in enumerate(variables):
        if spent > FUEL // 8:
            return done
        spent += FUEL - _law(w, v, np.int64(0), cutoffs[v], np.int64(FUEL))
        for s in range(w.variables[v]["states"]):
            lo[starts[v] + s], hi[starts[v] + s] = w.room[0, 0, s], w.room[0, 1, s]
    return len(variables)


@partial(inner, boundscheck=True)
def _law(w: Walker, v: int, depth: int, cutoff: float, fuel: int) -> int:
    """Put bounds on the law of the free variable v in room[depth, :2]. Returns the fuel that is left."""
    variables, tables, scopes, weights, room, entries = w
    own, q = variables[v], variables[v]["states"]
    for s in range(q):
        room[depth, 0, s], room[depth, 1, s] = (1.0 if own["cost"] <= fuel else 0.0), 1.0
    if own["cost"] > fuel:
        return fuel
    fuel -= own["cost"]
    for s in range(q):
        for t in range(s):
            own["early"], own["late"] = s, t
            forward = backward = 1.0  # Z(s) ≤ forward·Z(t) and Z(t) ≤ backward·Z(s)
            for k in range(own["first"], own["last"]):
                table = tables[k]
                own["cursor"] = table["slot"]
                count, stride = _list_rest(variables, scopes, table, room, entries, depth)
                if count == 0:
                    continue
                rise = _ratio(weights, room, entries, depth, count, s * stride, t * stride)
                fall = _ratio(weights, room, entries, depth, count, t * stride, s * stride)
                influence = min(0.9, 1 - 2 / (1 + np.sqrt(rise * fall))) / (q - 1)  # any value would be sound
                if count > 1 and influence > cutoff and depth + 1 < DEPTH:
                    run = count  # the chain rule: entries in one run agree on the variables that have been weighed
                    for slot in range(table["first"], table["last"]):
                        other = variables[scopes[slot]]
                        if other["cursor"] == FREE:
                            for start in range(0, count, run):
                                _hold(variables, scopes, table, entries[depth, start])
                                fuel = _law(w, scopes[slot], depth + 1, cutoff / influence * count / run, fuel)
                                _weigh(room, depth, start, run, other["states"], run == count)
                            other["cursor"], run = HELD - 1 - depth, run // other["states"]
                    for slot in range(table["first"], table["last"]):
                        if variables[scopes[slot]]["cursor"] == HELD - 1 - depth:
                            variables[scopes[slot]]["cursor"] = FREE
                    rise = _ratio(weights, room, entries, depth, count, s * stride, t * stride)
                    fall = _ratio(weights, room, entries, depth, count, t * stride, s * stride)
                forward, backward = _raised(forward * rise), _raised(backward * fall)
            room[depth, 0, s] += backward
            room[depth, 0, t] += forward
            room[depth, 1, s] += 1 / forward
            room[depth, 1, t] += 1 / backward
    for s in range(q):
        room[depth, 0, s], room[depth, 1, s] = _lowered(1 / room[depth, 0, s]), _raised(1 / room[depth, 1, s])
    own["cursor"] = FREE
    return fuel


@inlined
def _list_rest(
    variables: np.ndarray, scopes: Ints, table: np.void, room: Floats, entries: Ints, depth: int
) -> tuple[int, int]:
    """List the table's entries over its free variables, the last fastest, with its own slot in state 0 and weights
    that may be anything. Returns their number, or 0 if the table is left out, and the stride of its own slot."""
    count, stride, own_stride = 1, 1, 0
    entries[depth, 0] = base = table["start"]
    for slot in range(table["last"] - 1, table["first"] - 1, -1):
        u = variables[scopes[slot]]
        if slot == table["slot"]:
            own_stride = stride
        elif u["cursor"] == slot:
            count = 0
        elif u["cursor"] == FREE:
            for y in range(count, count * u["states"]):
                entries[depth, y] = entries[depth, y - count] + stride
            count *= u["states"]
        else:
            base += stride * (u["early"] if slot < u["cursor"] else u["late"])
        stride *= u["states"]
    for y in range(count):
        entries[depth, y] += base - table["start"]
        room[depth, 2, y], room[depth, 3, y] = 0.0, 1.0
    return count, own_stride


@inlined
def _hold(variables: np.ndarray, scopes: Ints, table: np.void, entry: int) -> None:
    """Put the table's held variables in the states that they have in this entry."""
    entry -= table["start"]
    for slot in range(table["last"] - 1, table["first"] - 1, -1):
        u = variables[scopes[slot]]
        if u["cursor"] <= HELD:
            u["late"] = entry % u["states"]
        entry //= u["states"]


@inlined
def _weigh(room: Floats, depth: int, start: int, run: int, states: int, first: bool) -> None:
    """Multiply the weights of a run of entries by the law that has just been found one level down."""
    part = run // states
    for s in range(states):
        for y in range(start + s * part, start + (s + 1) * part):
            room[depth, 2, y] = _lowered((1.0 if first else room[depth, 2, y]) * room[depth + 1, 0, s])
            room[depth, 3, y] = _raised(room[depth, 3, y] * room[depth + 1, 1, s])


@inlined
def _ratio(weights: Floats, room: Floats, entries: Ints, depth: int, count: int, above: int, below: int) -> float:
    """A number c with Σ f(y + above)·W(y) ≤ c·Σ f(y + below)·W(y) for all weights W within their bounds, or ∞."""
    c = SMALL
    while c < np.inf:
        top = bottom = 0.0
        for y in range(count):
            a, b = weights[entries[depth, y] + above, 1], weights[entries[depth, y] + below, 0]
            worst = room[depth, 3, y] if a > c * b else room[depth, 2, y]
            top, bottom = top + a * worst, bottom + b * worst
        better = _raised(top / bottom) if top > 0 else 0.0
        if better <= c:
            break
        c = better
    return c


@inlined
def _raised(x: float) -> float:
    return max(x * (1 + PAD), SMALL) if x <= BIG / 2 else np.inf


@inlined
def _lowered(x: float) -> float:
    return x * (1 - PAD) if x >= 2 * SMALL else 0.0
