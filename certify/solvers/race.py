"""Sharing time between solvers: short trials for all, then the rest for those that promise the most nats."""

import math
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from threadpoolctl import threadpool_limits

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.solvers.ledger import Ledger, attempt
from certify.solvers.methods import Solver

TRIALS = (0.03, 0.1)
"""The shares of the time that a solver gets at first. Two results tell how fast it improves."""


@dataclass
class Runner:
    solver: Solver
    results: list[tuple[float, float]] = field(default_factory=list)  # seconds offered and score, for each run
    busy: bool = False
    finished: bool = False

    def score(self, bounds: Bounds) -> float:
        """Larger is better."""
        return bounds.lower if self.solver.side == "lower" else -bounds.upper

    def promise(self, bounds: Bounds, seconds: float) -> float:
        """The nats by which a run of this length might beat the best bound, if gains go as the log of the time."""
        (earlier, before), (later, score) = self.results[-2:]
        if not math.isfinite(before):
            slope = 0.0 if score == before else bounds.width / 8
        else:
            slope = (score - before) / math.log(max(later / earlier, 2.0))
        promise = score + slope * math.log(1 + seconds / later) - self.score(bounds)
        return -math.inf if math.isnan(promise) else promise


class Race:
    def __init__(self, ledger: Ledger, budget: Budget, solvers: list[Solver]) -> None:
        self.ledger, self.runners, self.seconds = ledger, [Runner(solver) for solver in solvers], budget.remaining
        self.lanes = min(2, len(solvers), os.cpu_count() or 1)
        self.budget = replace(budget, memory=budget.memory / max(self.lanes, 1))
        self._lock = threading.Lock()

    def run(self) -> None:
        if self.lanes < 2:
            self.run_in_one_lane()
            return
        with threadpool_limits(max(1, (os.cpu_count() or 1) // 2)), ThreadPoolExecutor(1) as second:
            other = second.submit(self.run_in_one_lane)
            self.run_in_one_lane()
            other.result()

    def run_in_one_lane(self) -> None:
        while turn := self._next_turn():
            runner, seconds = turn
            start = time.monotonic()
            attempt(runner.solver.method, runner.solver, self.ledger, self.budget.within(seconds))
            score = runner.score(self.ledger.by_method.get(runner.solver.method, Bounds()))
            stalled = bool(runner.results) and not score > runner.results[-1][1]
            had_its_chance = len(runner.results) >= len(TRIALS) or seconds > self.seconds / 2
            runner.finished = had_its_chance and (stalled or time.monotonic() - start < seconds / 2)
            runner.results.append((seconds, score))
            runner.busy = False

    def _next_turn(self) -> tuple[Runner, float] | None:
        with self._lock:
            remaining, bounds = self.budget.remaining, self.ledger.bounds
            left = [runner for runner in self.runners if not runner.finished]
            idle = [runner for runner in left if not runner.busy]
            if remaining == 0 or self.ledger.settled or not idle:
                return None
            untried = [runner for runner in idle if len(runner.results) < len(TRIALS) and _in_reach(runner, bounds)]
            if len(left) <= self.lanes:
                runner, seconds = idle[0], remaining
            elif untried:
                runner = min(untried, key=lambda runner: len(runner.results))
                seconds = min(remaining, TRIALS[len(runner.results)] * self.seconds)
            else:
                tried = [runner for runner in idle if len(runner.results) >= len(TRIALS)]
                runner = max(tried, key=lambda runner: runner.promise(bounds, remaining), default=idle[0])
                seconds = remaining
            runner.busy = True
            return runner, seconds


def _in_reach(runner: Runner, bounds: Bounds) -> bool:
    """Whether a second trial is worth its time: the first gave nothing, or is within twice the width of the lead."""
    score = runner.results[-1][1] if runner.results else -math.inf
    return score == -math.inf or runner.score(bounds) - score <= 2 * bounds.width
