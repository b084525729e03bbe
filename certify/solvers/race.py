"""Sharing time between solvers. Each side has a core, on which they run a heat, a semi-final and a final."""

import math
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from threadpoolctl import threadpool_limits

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.passes.slices import cores
from certify.solvers.ledger import Ledger, attempt
from certify.solvers.methods import SIDES, Side, Solver, table_count

HEAT, ALL_HEATS, SEMI_FINAL = 0.06, 0.35, 0.16
"""Shares of the time."""

SHORTEST_HEAT, SECONDS_A_TABLE = 0.6, 3e-5
"""What a solver needs to show what it can do."""

AFTER_HEAT, AFTER_SEMI_FINAL = 0.6, 0.1
"""A solver that trails by more than this share of the width will not catch up."""

THREADED_FROM = 600
"""With fewer variables, BLAS loses more time in waking its threads than they save."""


class Race:
    def __init__(self, ledger: Ledger, budget: Budget, solvers: list[Solver], all_must_run: bool = False) -> None:
        """The solvers come likeliest first, because a short budget has heats for the first few only."""
        self.ledger, self.seconds, self.all_must_run = ledger, budget.remaining, all_must_run
        self.entrants = {side: found for side in SIDES if (found := [s for s in solvers if s.side == side])}
        self.budget = replace(budget, memory=budget.memory / max(len(self.entrants), 1))
        self.semi_finalists: set[Solver] = set()
        self.finalists: dict[Side, deque[Solver]] = {side: deque() for side in SIDES}

    def run(self) -> None:
        # Even one lane gets only half the cores: LAPACK's threads stall when any of them has to share its core.
        threads = max(1, cores() // 2) if self.ledger.model.n >= THREADED_FROM else 1
        with threadpool_limits(threads), ThreadPoolExecutor(2) as pool:
            list(pool.map(self._lane, self.entrants))

    def _lane(self, side: Side) -> None:
        tried, untried = self._heats(self.entrants[side])
        # The first heat is run while libraries load, so its solver, the favourite, goes on whatever it showed.
        best = [solver for solver in sorted(tried, key=self._gap) if self._in_reach(solver, AFTER_HEAT)][:2]
        if len(rivals := list(dict.fromkeys(tried[:1] + best))) > 1:
            for solver in rivals:
                self._run(solver, SEMI_FINAL * self.seconds)
            self.semi_finalists.update(rivals)
        self.finalists[side].extend(sorted(tried, key=self._gap) + untried)
        # The leader gets all the time. One that converges hands on the rest, in the end to the other side.
        for queue in (self.finalists[side], *self.finalists.values()):
            while finalist := _next(queue):
                if finalist not in self.semi_finalists or self._in_reach(finalist, AFTER_SEMI_FINAL):
                    self._run(finalist, math.inf)

    def _heats(self, solvers: list[Solver]) -> tuple[list[Solver], list[Solver]]:
        """Those that had a heat, and those for which there was no time."""
        seconds = max(HEAT * self.seconds, SHORTEST_HEAT + SECONDS_A_TABLE * table_count(self.ledger.model))
        if self.all_must_run:
            seconds = min(seconds, ALL_HEATS * self.seconds / len(solvers))
        elif 2 * seconds > ALL_HEATS * self.seconds:
            return [], solvers
        if len(solvers) == 1:
            return [], solvers
        end = time.monotonic() + ALL_HEATS * self.seconds
        for count, solver in enumerate(solvers):
            if count >= 2 and time.monotonic() + seconds > end and not self.all_must_run:
                return solvers[:count], solvers[count:]
            if self._run(solver, seconds) > 1.2 * seconds and count < 2:  # it was loading or compiling its kernels
                self._run(solver, seconds)
        return solvers, []

    def _run(self, solver: Solver, seconds: float) -> float:
        """Returns the seconds taken."""
        start = time.monotonic()
        if self.budget.remaining > 0 and not self.ledger.settled:
            attempt(solver.method, solver, self.ledger, self.budget.within(seconds))
        return time.monotonic() - start

    def _gap(self, solver: Solver) -> float:
        """The nats by which the solver trails the best bound on its side."""
        own, best = self.ledger.by_method.get(solver.method, Bounds()), self.ledger.bounds
        gap = best.lower - own.lower if solver.side == "lower" else own.upper - best.upper
        return math.inf if math.isnan(gap) else gap

    def _in_reach(self, solver: Solver, share: float) -> bool:
        """One that has no bound yet may only have needed more time."""
        return not share * self.ledger.bounds.width < self._gap(solver) < math.inf


def _next(queue: deque[Solver]) -> Solver | None:
    try:
        return queue.popleft()
    except IndexError:
        return None
