"""Choosing an order and anchors by trying a few in cheap passes."""

import contextlib
import math
import threading
from collections.abc import Generator, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from certify.arrays import Floats, Ints
from certify.errors import OutOfTime
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.steps.states import bits_of
from certify.rules.bits import model_in_bits
from certify.rules.incomplete import Incomplete, Side
from certify.solvers.incomplete.ladder import score_of
from certify.solvers.ledger import Ledger
from certify.solvers.mean_field import Restarts
from certify.solvers.orders import Graph, banded_order, graph_of, greedy_order

COST_OF_AN_ENTRY = 18
"""Of a message, in entries of an array."""

TRIAL_SHARE = 0.003
"""Of all the time, for one trial."""

ALL_TRIALS_SHARE, PASSES = 0.25, 16
"""Of all the time. If so many passes do not fit in it, each trial takes one pass, and the last trials are left out."""

LEAST_KEPT = 3
"""If a trial's share would keep fewer spins, there are no trials: each side takes the banded order, on its own lane."""

SURE = 0.9
"""One trial anchors only the spins whose mean is larger than this in size."""


class Trial(NamedTuple):
    proof: Incomplete
    scores: Floats  # with 3 spins fewer kept, and as it is

    def expected(self, ratio: float) -> float:
        """The score with 6 more spins kept, if each 3 shrink the error by this ratio. A slow starter can overtake."""
        return float(self.scores[1] + (self.scores[1] - self.scores[0]) * (ratio + ratio**2))


class Trials:
    """Shared by the two sides. The trials are generators, so that a later call carries on with them."""

    def __init__(self, ledger: Ledger, budget: Budget) -> None:
        self.ledger, self.seconds = ledger, min(ledger.budget.remaining, 30 * budget.remaining, 600.0)
        count = max(1, bits_of(ledger.model.states).sum())
        affordable = math.log2(1 + TRIAL_SHARE * self.seconds * budget.speeds.entries / (count * COST_OF_AN_ENTRY))
        self.kept, self._no_time = min(max(int(affordable), 6), 12), affordable < LEAST_KEPT
        self.cheapest, self._spent = math.inf, 0.0  # in seconds: a pass, and all of them
        self._best: dict[Side, Incomplete] = {}
        self._steps, self._lock = self._try_all(), threading.Lock()

    @cached_property
    def spins(self) -> FactorGraph:
        return model_in_bits(self.ledger.model.as_factors, self.ledger.budget)

    @cached_property
    def _graph(self) -> Graph:
        return graph_of(self.spins)

    @cached_property
    def _banded(self) -> Ints:
        return np.array(banded_order(self._graph), np.int64)

    def best(self, side: Side, budget: Budget) -> Incomplete | None:
        """The most promising proof, or None if the budget ends before the trials do."""
        if self._no_time:
            if side not in self._best:
                with self._lock:
                    proof = Incomplete(side, self._banded, self.kept)
                self.ledger.submit("incomplete", proof)
                self._best[side] = proof
            return self._best[side] if budget.remaining > 0 else None
        with self._lock:
            for _ in self._steps:
                if budget.remaining == 0 or self.ledger.settled:
                    return None
        return self._best.get(side)

    def _try_all(self) -> Iterator[None]:
        narrowest, ratio = math.inf, 1.0
        leading: dict[Side, Trial] = {}
        for order in self._orders():
            upper = yield from self._try(Incomplete("upper", order, self.kept))
            if self._hurried and leading and upper.scores[1] < leading["upper"].scores[1]:
                continue
            lower = yield from self._try(Incomplete("lower", order, self.kept))
            tried: dict[Side, Trial] = {"lower": lower, "upper": upper}
            earlier, later = -tried["lower"].scores - tried["upper"].scores
            if later * (later / earlier) ** 2 < narrowest:
                narrowest, ratio, leading = later * (later / earlier) ** 2, min(later / earlier, 1.0), tried
        self._best = {side: trial.proof for side, trial in leading.items()}
        if not leading or self._exhausted:
            return
        means = self._means()
        signs = np.where(means < 0, -1, 1)
        sure, steadiest_first = signs * (np.abs(means) > SURE), np.argsort(-np.abs(means), kind="stable")
        below, above = leading["lower"].proof, leading["upper"].proof
        proofs = [replace(below, anchors=signs), replace(below, order=steadiest_first, anchors=signs)]
        proofs += [replace(below, anchors=sure), replace(above, anchors=sure)] if sure.any() else []
        for proof in proofs:
            if self._exhausted:
                break
            trial = yield from self._try(proof)
            leading[proof.side] = max(leading[proof.side], trial, key=lambda trial: trial.expected(ratio))
        self._best = {side: trial.proof for side, trial in leading.items()}

    def _try(self, proof: Incomplete) -> Generator[None, None, Trial]:
        clock = self.ledger.budget.machine.clock
        scores: list[float] = []
        for kept in (proof.kept, proof.kept - 3):
            start = clock.worked()
            scores.insert(0, score_of(proof, self.ledger.submit("incomplete", replace(proof, kept=kept))))
            seconds = clock.worked() - start
            self._spent, self.cheapest = self._spent + seconds, min(self.cheapest, seconds)
            yield
            if self._hurried:
                return Trial(proof, np.repeat(scores[-1], 2))
        return Trial(proof, np.array(scores))

    @property
    def _hurried(self) -> bool:
        return PASSES * self.cheapest > ALL_TRIALS_SHARE * self.seconds

    @property
    def _exhausted(self) -> bool:
        return self._hurried and self._spent + self.cheapest > ALL_TRIALS_SHARE * self.seconds

    def _orders(self) -> Iterator[Ints]:
        """A banded order is far better on lattices, and minimum degree on graphs that expand."""
        yield self._banded
        graph = self._graph
        with contextlib.suppress(OutOfTime):
            brief = self.ledger.budget.within(0.05 + 5 * TRIAL_SHARE * self.seconds)
            yield np.array(greedy_order(graph, [2] * len(graph), False, max_width=60, budget=brief).variables, np.int64)

    def _means(self) -> Floats:
        """The spins' means under the best mean field found. Its first search may be spent on loading the loops."""
        restarts, seconds = Restarts(self.ledger.model.as_ising or self.spins), 4 * TRIAL_SHARE * self.seconds
        found = (found for _ in range(2) for found in islice(restarts.laws(self.ledger.budget.within(seconds)), 40))
        _, laws = max(found, key=lambda found: found[0])
        return laws[1::2] - laws[::2]
