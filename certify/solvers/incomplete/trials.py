"""Choosing an order and anchors by trying a few in cheap passes."""

import contextlib
import math
import threading
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from certify.arrays import Floats, Ints
from certify.checker.budget import Budget
from certify.checker.passes.bits import bits_of, in_bits
from certify.checker.rules.incomplete import Incomplete, Side
from certify.errors import OutOfTime
from certify.model import FactorGraph
from certify.solvers.annealing import annealed_states, cool, incidence
from certify.solvers.ledger import Ledger
from certify.solvers.orders import graph_of, greedy_order, sweep_order

SECONDS_AN_ENTRY = 2e-8
TRIAL_SHARE = 0.003
"""Of all the time, for one trial."""

SURE = (0.0, 0.6)
"""A spin is anchored if its mean is larger than this in size. Each value is tried."""


class Trials:
    """Shared by the two sides. The trials are generators, so that a later call carries on with them."""

    def __init__(self, ledger: Ledger, budget: Budget) -> None:
        self.ledger, self.seconds = ledger, min(ledger.budget.remaining, 30 * budget.remaining, 600.0)
        count = max(1, bits_of(ledger.model.states).sum())
        self.kept = min(max(int(math.log2(1 + TRIAL_SHARE * self.seconds / (count * SECONDS_AN_ENTRY))), 6), 12)
        self._best: dict[Side, tuple[float, Incomplete]] = {}
        self._steps, self._lock = self._try_all(), threading.Lock()

    @cached_property
    def spins(self) -> FactorGraph:
        return in_bits(self.ledger.model.as_factors, self.ledger.budget)

    def best(self, side: Side, budget: Budget) -> Incomplete | None:
        """The most promising proof, or None if the budget ends before the trials do."""
        with self._lock:
            for _ in self._steps:
                if budget.remaining == 0 or self.ledger.settled:
                    return None
        return self._best[side][1] if self._best else None

    def _try_all(self) -> Iterator[None]:
        narrowest = math.inf
        for order in self._orders():
            widths = []
            for kept in (self.kept - 3, self.kept):
                both = {side: self._try(Incomplete(side, order, kept)) for side in ("lower", "upper")}
                widths.append(-both["lower"][0] - both["upper"][0])
                yield
            # An order that starts behind can overtake, so compare the widths expected with 6 more spins kept.
            expected = widths[1] * (widths[1] / widths[0]) ** 2
            if expected < narrowest:
                narrowest, self._best = expected, both
        if not self._best:
            return
        means = self._means()
        for sure in SURE:
            anchors = np.where(np.abs(means) > sure, np.sign(means), 0).astype(np.int64)
            for side, (score, proof) in self._best.items():
                trial = self._try(replace(proof, anchors=anchors))
                if trial[0] > score:
                    self._best[side] = trial
                yield

    def _try(self, proof: Incomplete) -> tuple[float, Incomplete]:
        """The proof with its score, of which more is better."""
        bounds = self.ledger.submit("incomplete", proof)
        return bounds.lower if proof.side == "lower" else -bounds.upper, proof

    def _orders(self) -> Iterator[Ints]:
        """A sweep is far better on lattices, and minimum degree on graphs that expand."""
        graph = graph_of(self.spins)
        yield np.array(sweep_order(graph), np.int64)
        with contextlib.suppress(OutOfTime):
            brief = self.ledger.budget.within(0.05 + 5 * TRIAL_SHARE * self.seconds)
            yield np.array(greedy_order(graph, [2] * len(graph), False, max_width=60, budget=brief).variables, np.int64)

    def _means(self) -> Floats:
        """Estimates of the spins' means in the neighbourhood of one heavy state."""
        graph, random = incidence(self.ledger.model.as_ising or self.spins), np.random.default_rng(0)
        seconds = 2 * TRIAL_SHARE * self.seconds
        state, _ = max(annealed_states(graph, self.ledger.budget.within(seconds)), key=lambda found: found[1])
        brief, ups, samples = self.ledger.budget.within(seconds), state.copy(), 1
        while brief.remaining > 0 and samples < 200:
            cool(graph, state, np.ones(4), brief, random)
            ups, samples = ups + state, samples + 1
        return 2 * ups / samples - 1
