"""Which solvers suit a model, and how they share the time: each side has trials, and the best go on."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from functools import partial
from typing import TYPE_CHECKING

from certify.errors import OutOfTime, TooLarge
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.scheduler import catalogue
from certify.scheduler.catalogue import Solver
from certify.scheduler.choice import Choice, Side
from certify.scheduler.lanes import Job
from certify.solvers.ledger import Ledger
from certify.solvers.shapes import is_dense, largest_table, table_count

if TYPE_CHECKING:
    from certify.scheduler.policy import Scheduler

SMALL, LARGE = 400, 3000
"""Spins for which the methods that work on n × n matrices are quick, and for which they are hopeless."""

MANY_ENTRIES = 4096
"""A larger table is too wide for a pass that keeps a few spins."""

THREADED_FROM = 600
"""With fewer variables, BLAS loses more time in waking its threads than they save."""

BRIEF = 3.0
"""With no more than this many times what Numba takes to load, solvers that do without it go first."""

STEPS_TO_PLAN_A_TABLE = 1e4
"""For mini-buckets to become useful. Incomplete elimination needs no plan."""

TRIAL, ALL_TRIALS, SECOND_TRIAL = 0.06, 0.35, 0.16
"""Shares of the time."""

TRIAL_STEPS, STEPS_A_TABLE = 1.5e7, 700
"""What a solver needs to show what it can do."""

AFTER_TRIAL, AFTER_SECOND_TRIAL = 0.6, 0.1
"""A solver that trails by more than this share of the width will not catch up."""

SPARE_PORTION = 0.25
"""Of the memory, for the solvers that run beside the leaders on further cores."""


def cheap_solvers(model: Model, side: Side) -> list[Solver]:
    """The likeliest to be quick and good first."""
    spins = model.as_ising
    if side == "lower":
        solvers = [catalogue.PRODUCT_LAW, catalogue.NARROW_PASS_BELOW]
    elif spins is not None and (model.n <= SMALL or is_dense(spins)):
        solvers = [catalogue.ONE_FACTORISATION, catalogue.NARROW_PASS]
    elif largest_table(model) < MANY_ENTRIES:
        solvers = [catalogue.NARROW_PASS, catalogue.SMALL_BUCKETS, catalogue.ONE_FACTORISATION]
    else:
        solvers = [catalogue.SMALL_BUCKETS, catalogue.NARROW_PASS]
    return [solver for solver in solvers if solver.applies_to(model)]


def entrants(model: Model, choice: Choice, budget: Budget, side: Side, planar: bool = False) -> list[Solver]:
    """The solvers that are worth a try, the likeliest to win first."""
    methods, favourite = choice.methods or _promising(model, planar), _favourite(model, budget, planar)
    solvers = [s for s in catalogue.solvers_of(model, choice) if s.side == side and s.method in methods]
    return sorted(solvers, key=lambda solver: solver.method != favourite)


def _promising(model: Model, planar: bool) -> set[str]:
    """`quadratic` is at least as tight as `sdp` and beats the log-determinant family; mini-buckets contain `trw`."""
    if model.as_ising is None:
        return {"mean-field", "incomplete", "mini-bucket", "search"}
    if is_dense(model.as_ising):
        return {"mean-field", "quadratic", "rounding"}
    on_matrices = {"quadratic", "rounding"} if model.n <= (SMALL if planar else LARGE) else set()
    return {"mean-field", "incomplete", "mini-bucket"} | on_matrices


def _favourite(model: Model, budget: Budget, planar: bool) -> str | None:
    brief = budget.remaining < BRIEF * budget.machine.seconds_to_load_kernels
    if model.as_ising is not None and model.n <= SMALL and (is_dense(model.as_ising) or brief):
        return "rounding"
    slow_to_plan = budget.speeds.seconds(steps=STEPS_TO_PLAN_A_TABLE * table_count(model)) > budget.remaining
    return "incomplete" if slow_to_plan or planar else None


class Race:
    """It keeps a job on every core, and on each side. A side that has converged hands its cores to the other."""

    def __init__(self, scheduler: Scheduler, ledger: Ledger, planar: bool) -> None:
        self.scheduler, self.ledger, self.budget = scheduler, ledger, scheduler.budget
        model, choice, cores = ledger.model, scheduler.choice, self.budget.machine.cores
        fields = {side: found for side in choice.sides if (found := entrants(model, choice, self.budget, side, planar))}
        self.contests = [Contest(self, solvers, scheduler.first.get(side)) for side, solvers in fields.items()]
        large_and_dense = model.n >= THREADED_FROM and model.as_ising is not None and is_dense(model.as_ising)
        wanted = len(fields) if large_and_dense else sum(map(len, fields.values()))
        self.width = max(min(cores, wanted), len(fields))  # jobs at a time
        self.blas = max(cores // max(self.width, 2), 1) if model.n >= THREADED_FROM else 1

    def run(self) -> None:
        self.scheduler.lanes.threads.allow(self.blas)
        try:
            self.scheduler.wait(self._all_started_and_done)
        finally:
            self.scheduler.lanes.threads.allow(1)
            for contest in self.contests:
                contest.turns.close()  # or it would keep the model alive until Python next looks for cycles

    def _all_started_and_done(self) -> bool:
        """Fill the free cores. A side that is between two rounds keeps its share of them."""
        for contest in self.contests * 2:
            while self.scheduler.may_start and self._has_room_for(contest) and (turn := next(contest.turns, None)):
                self._start(contest, *turn)
        return not any(contest.running for contest in self.contests)

    def _has_room_for(self, contest: Contest) -> bool:
        others = [other for other in self.contests if other is not contest and (other.running or not other.finished)]
        share = self.width // (len(others) + 1)
        return len(contest.running) + sum(max(len(other.running), share) for other in others) < self.width

    def _start(self, contest: Contest, solver: Solver, seconds: float) -> None:
        if solver.compiled and not self.scheduler.can_load(self.budget):
            return
        sides, spare = len(self.contests), self.width - len(self.contests)
        portion = 1 / sides if spare == 0 else SPARE_PORTION / spare if contest.running else (1 - SPARE_PORTION) / sides
        contest.jobs.append(self.scheduler.start(solver.name, partial(solver.solve, self.ledger), seconds, portion))


class Contest:
    """Among the solvers of one side."""

    def __init__(self, race: Race, solvers: list[Solver], first_bound: Job | None) -> None:
        self.ledger, self.budget, self.all_named = race.ledger, race.budget, bool(race.scheduler.choice.methods)
        self.jobs, self.finished = [] if first_bound is None else [first_bound], False
        self.turns = self._turns(solvers)

    @property
    def running(self) -> list[Job]:
        return [job for job in self.jobs if not job.done]

    def _turns(self, solvers: list[Solver]) -> Generator[tuple[Solver, float] | None, None, None]:
        """Each solver with its seconds, when a core is free. None means that the running jobs have to end first."""
        yield from self._pause()
        total, tried = self.budget.remaining, list[Solver]()
        seconds, all_trials = self._trial_seconds(total, len(solvers)), self.budget.within(ALL_TRIALS * total)
        for solver in solvers if seconds else ():
            if len(tried) < 2 or seconds <= all_trials.remaining or self.all_named:
                tried.append(solver)
                yield solver, seconds
        yield from self._pause()

        # The favourite goes on whatever it showed: its trial is the one that has to wait for libraries to load.
        fit = [solver for solver in tried if not self._has_failed(solver)]
        best = [solver for solver in self._ranked(fit) if self._in_reach(solver, AFTER_TRIAL)][:2]
        rivals = list(dict.fromkeys(fit[:1] + best))
        for solver in rivals if len(rivals) > 1 else ():
            yield solver, SECOND_TRIAL * total
        yield from self._pause()

        for solver in self._ranked(tried) + solvers[len(tried) :]:
            if self._has_failed(solver):
                continue
            if solver in rivals and len(rivals) > 1 and not self._in_reach(solver, AFTER_SECOND_TRIAL):
                continue
            if not self._in_reach(solver, AFTER_TRIAL):  # beside the leader it would only compete for the interpreter
                yield from self._pause()
            yield solver, math.inf
        self.finished = True

    def _pause(self) -> Iterator[None]:
        while self.running:
            yield None

    def _trial_seconds(self, total: float, count: int) -> float:
        """0 if there is nothing to choose, or no time for two trials."""
        needed = self.budget.speeds.seconds(steps=TRIAL_STEPS + STEPS_A_TABLE * table_count(self.ledger.model))
        seconds = max(TRIAL * total, needed)
        if count > 1 and self.all_named:
            return min(seconds, ALL_TRIALS * total / count)
        return seconds if count > 1 and 2 * seconds <= ALL_TRIALS * total else 0.0

    def _has_failed(self, solver: Solver) -> bool:
        """In a way that more time would not mend."""
        failure = next((job.failure for job in reversed(self.jobs) if job.name == solver.name), None)
        if isinstance(failure, TooLarge):
            return failure.memory_factor > 1 / SPARE_PORTION or failure.seconds > self.budget.remaining
        return not (failure is None or isinstance(failure, OutOfTime))

    def _ranked(self, solvers: list[Solver]) -> list[Solver]:
        return sorted(solvers, key=self._gap)

    def _gap(self, solver: Solver) -> float:
        """The nats by which the solver trails the best bound on its side."""
        own, best = self.ledger.by_method.get(solver.method, Bounds()), self.ledger.bounds
        gap = best.lower - own.lower if solver.side == "lower" else own.upper - best.upper
        return math.inf if math.isnan(gap) else gap

    def _in_reach(self, solver: Solver, share: float) -> bool:
        """One that has no bound yet may only have needed more time."""
        return not share * self.ledger.bounds.width < self._gap(solver) < math.inf
