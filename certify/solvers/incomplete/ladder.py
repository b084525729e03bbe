"""Ever dearer passes for one side, each sized from the times of the last two so that the final one fills the budget."""

import math

import numpy as np
from msgspec.structs import replace

from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.tables.machine import TableMachine
from certify.rules.incomplete import Incomplete
from certify.rules.peeling.elimination import MOST_KEPT
from certify.solvers.ledger import Ledger

LEAST_GROWTH, MOST_GROWTH = 1.4, 10.0
"""In time, from one pass to the next."""

FILL = 0.7
"""The share of the time left that a final pass aims at."""

MEMORY_MARGIN = 2.0
"""Memory grows at most in proportion to the entries, but they grow faster than the time of a cheap pass."""

BYTES_AN_ENTRY = 200
"""What a step takes for each entry of its message, with the partial sums and the parts."""

MOST_FIXED = 0.7
"""The most, of the time of the first pass, that is taken not to grow with the entries."""

HEADROOM = 3
"""How many spins more than the average a message may keep."""


def score_of(proof: Incomplete, bounds: Bounds) -> float:
    """More is better."""
    return bounds.lower if proof.side == "lower" else -bounds.upper


class Ladder:
    def __init__(self, trial: Incomplete, spins: FactorGraph, budget: Budget, cheapest: float = 0.0) -> None:
        """Measure one cheap pass with a price, without submitting it. The `cheapest` pass so far took so long."""
        spread = float(np.ptp(spins.values)) if len(spins.values) else 0.0
        self.proof = replace(trial, kept=trial.kept + HEADROOM, price=0.015 * min(spread, 10.0) / 2**trial.kept)
        self.clock = budget.machine.clock
        began, start = self.clock.now(), self.clock.worked()
        elimination = self.proof.start(spins, budget)
        elimination.run(machine := TableMachine(Goal(spins, budget), elimination.registers, elimination.words))
        self.seconds = max(self.clock.worked() - start, 1e-4)
        self.bytes_a_second = 8 * machine.words_used / self.seconds
        self.entries_a_second = elimination.entries / self.seconds / spins.n  # for each spin
        self.fixed = min(cheapest, MOST_FIXED * self.seconds)  # spent on handling tables, whatever their size
        self.exponent = 0.85  # the time grows as the price falls, like price^−exponent
        self.slowdown = max(1.0, (self.clock.now() - began) / self.seconds)  # if the thread has to share its core
        self.score, self.stalls = -math.inf, 0

    def climb(self, ledger: Ledger, budget: Budget, enough: float = math.inf) -> None:
        """Go on until the budget is spent or the score is `enough`."""
        while not ledger.settled and self.stalls < 3 and self.score < enough:
            growth = self.affordable_growth(FILL * budget.remaining, budget.memory)
            if growth < LEAST_GROWTH:
                return
            if growth > MOST_GROWTH:  # leave room for a final pass
                growth = min(max(growth / MOST_GROWTH, 2 * LEAST_GROWTH), MOST_GROWTH)
            self._step(ledger, growth, budget.memory)

    def affordable_growth(self, seconds: float, memory: float) -> float:
        return min(seconds / self.slowdown, memory / (MEMORY_MARGIN * self.bytes_a_second), 1e4) / self.seconds

    def _of_entries(self, growth: float) -> float:
        """How the entries grow when the time does so."""
        fixed = min(self.fixed / self.seconds, MOST_FIXED)
        return (growth - fixed) / (1 - fixed) if growth > 1 else growth

    def grown(self, growth: float, memory: float) -> Incomplete:
        """A proof that should take so many times as long as the last."""
        growth = self._of_entries(growth)
        kept = self.proof.kept + int(math.log2(growth) + 0.25)
        average = math.log2(self.entries_a_second * self.seconds)
        if average < self.proof.kept - 1:  # the price keeps the time in hand, so the limit can be generous
            kept = max(kept, round(average + math.log2(growth)) + HEADROOM)
        kept = min(kept, int(min(math.log2(memory / BYTES_AN_ENTRY + 1), MOST_KEPT)))
        price = self.proof.price / growth ** (1 / self.exponent)
        return replace(self.proof, kept=kept, price=price)

    def _step(self, ledger: Ledger, growth: float, memory: float) -> None:
        self.proof, began, start = self.grown(growth, memory), self.clock.now(), self.clock.worked()
        bounds = ledger.submit("incomplete", self.proof)
        seconds = max(self.clock.worked() - start, 1e-4)
        self.slowdown = max(1.0, (self.clock.now() - began) / seconds)
        measured = self.exponent * math.log(self._of_entries(seconds / self.seconds), self._of_entries(growth))
        self.exponent = min(max(measured + 0.12, self.exponent - 0.1, 0.5), 1.0)  # an overrun loses the pass
        score = score_of(self.proof, bounds)
        self.stalls = 0 if score > self.score else self.stalls + 1
        self.seconds, self.score = seconds, max(score, self.score)
