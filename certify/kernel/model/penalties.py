"""Setting aside the penalties that are negligible beside one known state, the anchor. See proofs/penalties.md."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from certify.arrays import Ints
from certify.errors import require
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.floats import TINY, down, magnitude, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.model import FactorGraph, Model
from certify.kernel.model.written import HUGE, Written


class Anchor(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, eq=False):
    """The witness. Any state of positive weight will do, and the heavier it is, the more is negligible beside it."""

    state: Ints  # of the free variables
    soft: bool = False  # negligible entries are raised to a floor, for the rules that take no zeros


@dataclass(frozen=True, eq=False)
class Pruned:
    """A model that is right on the states that matter.

    The others together weigh at most exp(−margin) times as much, both as they were meant and as they are stored.
    """

    shape: Model  # the energy less a constant, which no probability depends on
    strict: Model  # the same with zeros for the negligible states, so that each finite energy is right
    level: Interval | None = None  # holds the constant, if one was taken out
    margin: float = math.inf  # over HUGE/3, and infinite if no state is neglected

    def lifted(self, model: Model) -> Model:
        """`shape` or `strict` with the constant put back."""
        if self.level is None:
            return model
        return replace(model, offset=float(self.level.mid), slack=sum_up(model.slack, float(self.level.radius)))


@dataclass(frozen=True, eq=False)
class Enclosure:
    """A state's energy is a constant in `level`, plus a number from each entry that it selects, to within `slack`."""

    layout: FactorGraph  # for the states, the scopes and which entries are zeros
    entries: Interval  # with 0 in place of a zero. The largest of each table is about 0.
    level: Interval
    slack: float

    @staticmethod
    def of(written: Written, held: Ints) -> Enclosure:
        """On the variables for which `held` is negative."""
        terms = np.append(written.values, written.constants)
        zero = terms == -np.inf
        finite = np.where(zero, 0.0, terms)
        numbers, slack = Interval.outward(finite, finite), written.slack
        for scale in written.scales:
            numbers, slack = numbers * Interval.outward(scale, scale), up(slack * up(abs(scale)))
        arities = np.append(written.arities, np.zeros(len(written.constants), np.int64))
        variables = np.flatnonzero(held >= 0)
        ends = (np.where(zero, -np.inf, end) for end in (numbers.lo, numbers.hi))
        graphs = (FactorGraph.of_logs(written.states, arities, written.scopes, end) for end in ends)
        low, high = (graph.conditioned(variables, held[variables]) for graph in graphs)
        level = Interval.outward(low.offset - low.slack, high.offset + high.slack)

        tops = _first_largest(high)
        entries = Interval(*(np.where(high.values > -np.inf, graph.values, 0.0) for graph in (low, high)))
        centred = entries - entries[tops.repeat(high.sizes)]
        moves = high.values > -np.inf
        moves[tops] = False  # a number less itself is 0, however little is known about it
        centred = Interval(np.where(moves, centred.lo, 0.0), np.where(moves, centred.hi, 0.0))
        return Enclosure(high, centred, level + entries[tops].sum(), slack)

    def above(self, floor: float, instead: float = -math.inf) -> FactorGraph:
        """The energy less the constant, with `instead` for each entry that is certainly below the negative `floor`."""
        layout, kept = self.layout, self.entries.hi >= floor
        doubts = np.maximum.reduceat(np.where(kept, self.entries.radius, 0.0), layout.table_starts[:-1])
        slack = sum_up(self.slack, magnitude(doubts), TINY)  # the last pays for the neglected states
        values = np.where(layout.values == -np.inf, -np.inf, np.where(kept, self.entries.mid, instead))
        return replace(layout, values=values, offset=0.0, slack=slack)

    def pruned(self, anchor: Anchor) -> Pruned:
        depth = self._depth(anchor.state)
        floor = -max(HUGE, 2 * depth)
        strict = self.above(floor)
        margin = down(-floor - depth) if np.any(self.entries.hi < floor) else math.inf
        return Pruned(self.above(floor, instead=floor) if anchor.soft else strict, strict, self.level, margin)

    def _depth(self, state: Ints) -> float:
        """All states together weigh at most exp(depth) times as much as this one."""
        layout = self.layout
        fits = state.shape == (layout.n,) and np.all((state >= 0) & (state < layout.states))
        require(fits, "the anchor must give each free variable one of its states")
        lowest = replace(layout, values=np.where(layout.values == -np.inf, -np.inf, self.entries.lo), offset=0, slack=0)
        point = lowest.conditioned(np.arange(layout.n), state)
        require(min(point.offset, layout.offset) > -math.inf, "the anchor must be a state of positive weight")
        peaks = magnitude(np.maximum.reduceat(self.entries.hi, layout.table_starts[:-1]))
        return sum_up(peaks, -point.offset, point.slack, 2 * self.slack, float(log(layout.states).sum().hi))


def _first_largest(graph: FactorGraph) -> Ints:
    """The place in `graph.values` of the largest entry of each table."""
    starts = graph.table_starts[:-1]
    places = np.flatnonzero(graph.values == np.maximum.reduceat(graph.values, starts).repeat(graph.sizes))
    return places[np.searchsorted(places, starts)]
