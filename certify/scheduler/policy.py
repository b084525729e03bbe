"""What is tried on a model, and in what order: exact answers, cheap bounds, a boundary, and then the race."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from certify.errors import TooLarge
from certify.kernel.budget import Budget
from certify.scheduler.advice import WIDE
from certify.scheduler.choice import Choice, Side
from certify.scheduler.lanes import Job, Lanes, Work
from certify.solvers import exact
from certify.solvers.ledger import Ledger

HEAD_START, SHORTEST_HEAD_START, LONGEST_HEAD_START = 0.1, 0.15, 1.0
"""An exact answer that comes within this share of the time, or these seconds, makes cheap bounds needless."""

GRACE = 0.3
"""Seconds past the time limit for which cheap bounds may still run."""

LATE, LATENESS = 1.2, 0.3
"""Work that takes this many times as long as it was meant to, and these seconds more, is not waited for."""

EXACT_SHARE, FIRST_SHARE = 0.9, 0.05
"""Of the time, at most: for a contraction, and for the search behind a cheap bound."""

RECHECKING = 1.5
"""Pieces are checked again when they are joined. This many times what that took at first is kept for it."""

MOST, SOME = 0.85, 0.6
"""Portions of the memory: for one long proof, and for work that takes only what it needs."""


def head_start(seconds: float) -> float:
    return min(max(HEAD_START * seconds, SHORTEST_HEAD_START), LONGEST_HEAD_START)


def waited_for(seconds: float) -> float:
    return LATE * seconds + LATENESS


class Scheduler:
    """It spends one budget on one ledger. Every decision is made in the calling thread, and the work in `lanes`."""

    def __init__(self, ledger: Ledger, seconds: float, choice: Choice, lanes: Lanes, outer: Scheduler | None = None):
        self.ledger, self.choice, self.lanes, self.outer = ledger, choice, lanes, outer
        whole = lanes.budget if outer is None else outer.budget
        self.budget: Budget = whole.within(seconds)
        self.cutoff = whole.within(waited_for(seconds))
        self.head_start = self.budget.within(head_start(self.budget.remaining))
        self.jobs: list[Job] = []
        self.first: dict[Side, Job] = {}

    def prove(self, like: Ledger | None = None) -> None:
        """`like` is about a model with the same graph. What it took to settle that is likely to be needed again."""
        if like is not None and like.settled and not like.proofs:  # as at beta = 0, which says nothing about the graph
            like = None
        try:
            if self.choice.allows("exact") and (like is None or like.upper.method == "exact"):
                self._contract(like)
            if not self._by_pieces():
                self._bound()
            self.start_first_bounds()
            while not all(job.done for job in self.first.values()) and self._may_still_need_first_bounds():
                self.lanes.wait()
        finally:
            self.lanes.stop(self.jobs)

    @property
    def over(self) -> bool:
        return self.ledger.settled or self.cutoff.remaining == 0

    @property
    def may_start(self) -> bool:
        return self.budget.remaining > 0 and not self.ledger.settled

    def start(self, name: str, work: Work, seconds: float, portion: float, fills: bool = True) -> Job:
        until, setbacks = self.budget.within(seconds).deadline, self.ledger.setbacks
        self.jobs.append(self.lanes.start(name, work, setbacks, until, self.cutoff.deadline, portion, fills))
        return self.jobs[-1]

    def wait(self, enough: Callable[[], bool], seconds: float = math.inf) -> None:
        patience = self.cutoff.within(seconds)
        while not (enough() or self.over) and patience.remaining > 0:
            scheduler: Scheduler | None = self
            while scheduler is not None:
                if scheduler.head_start.remaining == 0:
                    scheduler.start_first_bounds()
                scheduler = scheduler.outer
            self.lanes.wait()

    def can_load(self, budget: Budget) -> bool:
        """Loading Numba cannot be interrupted, so nothing that needs it starts without time for that."""
        return budget.machine.seconds_to_load_kernels < budget.remaining

    def _result_of(self, name: str, work: Work, share: float = 1.0, portion: float = SOME) -> Any:
        """None if the work fails, or does not end in its share of the time."""
        if not self.may_start:
            return None
        job = self.start(name, work, share * self.budget.remaining, portion, fills=False)
        self.wait(lambda: job.done)
        return job.result

    def _contract(self, like: Ledger | None) -> None:
        ledger = self.ledger
        if like is not None and like.settled:
            self._result_of("exact", lambda _: ledger.borrow("exact", like.proofs), portion=MOST)
        planned = self._result_of("exact (planning)", partial(exact.planned, ledger.model), EXACT_SHARE, MOST)
        if planned is None:
            return
        proof, seconds = planned
        # Bounds may meet a requested width long before the contraction ends.
        patience = LONGEST_HEAD_START if ledger.width else waited_for(seconds)
        job = self.start("exact", lambda _: ledger.submit("exact", proof), math.inf, MOST)
        self.wait(lambda: job.done, patience)
        if not (job.done or self.over):
            self._insure(job)

    def _insure(self, job: Job) -> None:
        """A contraction gives nothing until it ends. The favourite of each side runs beside it, in turn."""
        from certify.scheduler.race import entrants

        for side in reversed(self.choice.sides):
            for solver in entrants(self.ledger.model, self.choice, self.budget, side)[:1]:
                if not job.done and self.may_start and self.can_load(self.budget):
                    beside = self.start(solver.name, partial(solver.solve, self.ledger), self.budget.remaining / 3, 1)
                    self.wait(lambda: job.done or beside.done)  # noqa: B023
                    self.lanes.stop([beside])
        self.wait(lambda: job.done)

    def _by_pieces(self) -> bool:
        """Named methods get the model as it is, so that `logdet`, say, is the bound of its paper."""
        if self.choice.methods or self.outer is not None or not self.may_start:
            return False
        from certify.solvers.components import Pieces

        pieces = self._result_of("splitting into pieces", lambda _: Pieces.of(self.ledger))
        if pieces is None:
            return False

        def spare() -> float:
            return max(0.0, self.budget.remaining - RECHECKING * pieces.seconds)

        left, count = self.ledger.model.n, len(pieces.ledgers)
        for piece in pieces.ledgers[:-1]:
            self._prove_piece(piece, spare() * min(0.4, max(0.8 * piece.model.n / left, 0.3 / count)))
            left -= piece.model.n
        if (last := pieces.last_within_whole()) is not None:
            others_are_quick = spare() >= 0.97 * self.budget.remaining
            self._prove_piece(*((last, spare()) if others_are_quick else (pieces.ledgers[-1], spare() / 2)))
        if not self.over:
            job = self.start("joining the pieces", lambda _: pieces.submit(), math.inf, MOST)
            self.wait(lambda: job.done)
        return True

    def _prove_piece(self, piece: Ledger, seconds: float) -> None:
        if self.may_start:
            Scheduler(piece, seconds, self.choice, self.lanes, self).prove()
            piece.forget()

    def _bound(self) -> None:
        if not self.may_start:
            return
        from certify.scheduler.race import Race
        from certify.solvers import counting, reduction

        ledger, choice = self.ledger, self.choice
        if choice.allows("exact"):
            self._result_of("exact (counting)", partial(counting.solve, ledger), 0.5)
        planar = choice.allows("incomplete") and self.can_load(self.budget) and self._boundary()
        if planar and ledger.bounds.width < WIDE:  # which nothing else comes near
            return
        if not choice.methods and self.can_load(self.budget):
            ledger = self._result_of("exact (reducing)", partial(reduction.reduced, ledger), portion=MOST) or ledger
            if ledger is not self.ledger:
                self._result_of("exact (counting)", partial(counting.solve, ledger), 0.5)
        self.start_first_bounds()
        if self.may_start:
            Race(self, ledger, planar).run()

    def _boundary(self) -> bool:
        """Whether the model is a planar lattice, even if one too large for `boundary`."""
        from certify.solvers import boundary

        planned = self._result_of("boundary (planning)", partial(boundary.planned, self.ledger), portion=MOST)
        if planned is not None:
            self._result_of("boundary", planned, portion=MOST)
        failures = (job.failure for job in self.jobs if "boundary" in job.name)
        return planned is not None or any(isinstance(failure, TooLarge) for failure in failures)

    def start_first_bounds(self) -> None:
        for side in self.choice.sides:
            if side not in self.first and self._may_still_need_first_bounds():
                name, work, setbacks = f"cheap {side} bound", partial(self._first_bound, side), self.ledger.setbacks
                until, cutoff = self.budget.within(FIRST_SHARE * self.budget.remaining), self._last_moment()
                self.first[side] = self.lanes.start(name, work, setbacks, until.deadline, cutoff.deadline, MOST, False)
                self.jobs.append(self.first[side])

    def _last_moment(self) -> Budget:
        return replace(self.lanes.budget, deadline=self.lanes.budget.deadline + GRACE)

    def _may_still_need_first_bounds(self) -> bool:
        return not self.ledger.settled and self._last_moment().remaining > 0

    def _first_bound(self, side: Side, budget: Budget) -> None:
        """The first of the cheap solvers that gives a bound is enough."""
        from certify.scheduler.race import cheap_solvers

        for solver in cheap_solvers(self.ledger.model, side):
            if getattr(self.ledger, side).proof is not None:
                return
            if self.choice.allows(solver.method) and (not solver.compiled or self.can_load(self._last_moment())):
                self.ledger.attempt(solver.name, solver.solve, budget)
