"""Carrying out the scheduler's decisions: each job in a thread, within the memory, and none left when a call ends."""

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from certify.errors import OutOfTime
from certify.kernel.budget import GIGABYTE, Budget
from certify.machine.threads import Threads, limit_this_thread
from certify.solvers.ledger import Setbacks, checked_within

Work = Callable[[Budget], Any]

LIBRARIES = 0.2 * GIGABYTE
"""What loading Numba, SciPy and the buffers of BLAS adds to a process."""

TICK = 0.02
"""Seconds between two looks at the bounds and the memory."""

LEAST_PORTION = 0.05
"""Of the memory, for a job that starts when all of it seems to be taken."""

trace = logging.getLogger("certify")


@dataclass(eq=False)
class Job:
    name: str
    budget: Budget
    checking: Budget  # for what it submits. Nobody waits for the job after this deadline.
    reserved: float  # bytes
    done: bool = False
    result: Any = None  # None unless the work ran to its end
    failure: Exception | None = None

    def cancel(self) -> None:
        self.budget.cancelled.set()


class Lanes:
    """Use it in a `with` block, from one thread."""

    _open: list["Lanes"] = []

    def __init__(self, budget: Budget) -> None:
        self.budget, self.started, self.threads = budget, budget.now(), Threads()
        self.ran_out_of_memory = False
        self._running: dict[Job, threading.Thread] = {}
        self._news = threading.Event()
        self._baseline: float | None = None
        self._kept = 0.0  # bytes that solvers have held on to between their jobs

    def __enter__(self) -> Self:
        self.threads.__enter__()
        self._open.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop_all()
        finally:
            self._open.remove(self)
            self.threads.__exit__()

    def start(
        self, name: str, work: Work, setbacks: Setbacks, until: float, cutoff: float, portion: float, fills: bool = True
    ) -> Job:
        """The work should end by `until`, and what it submits be checked by `cutoff`.

        It gets that portion of the memory. This is kept from other jobs if it `fills` whatever it is given.
        """
        memory = max(min(portion * self._room(), self._free()), LEAST_PORTION * self.budget.memory)
        budget = replace(self.budget, deadline=until, memory=memory, cancelled=threading.Event())
        job = Job(name, budget, replace(budget, deadline=cutoff), memory * fills)
        thread = threading.Thread(target=self._run, args=(job, work, setbacks), name=f"certify: {name}")
        self._running[job] = thread
        thread.start()
        return job

    def wait(self) -> None:
        """Until a job ends, or for a moment."""
        if not self._news.wait(TICK) and self._growth() > self.budget.memory:
            self.ran_out_of_memory = True
            self.stop_all()
        self._news.clear()
        self._collect([job for job in self._running if job.done])

    def stop(self, jobs: list[Job]) -> None:
        for job in jobs:
            job.cancel()
        self._collect([job for job in jobs if job in self._running])

    def stop_all(self) -> None:
        self.stop(list(self._running))

    def _collect(self, jobs: list[Job]) -> None:
        for job in jobs:
            if self._running[job].ident is not None:  # Ctrl-C may have come just before it was started
                self._running[job].join()
            del self._running[job]

    def _run(self, job: Job, work: Work, setbacks: Setbacks) -> None:
        def keep_result() -> None:
            job.result = work(job.budget)

        try:
            limit_this_thread()
            start = self.elapsed
            with self.budget.machine.working(), checked_within(job.checking) as submissions:
                job.failure = setbacks.attempt(job.name, keep_result)
            outcomes = [f"{side} {bound:.10g}" for side, bound in submissions.gains().items()]
            if job.failure is not None:
                outcomes.append("stopped" if isinstance(job.failure, OutOfTime) else str(job.failure))
            trace.info("%6.2f to %6.2f s  %-24s %s", start, self.elapsed, job.name, "; ".join(outcomes) or "done")
        finally:
            job.done = True
            self._news.set()

    @property
    def elapsed(self) -> float:
        return self.budget.now() - self.started

    def _room(self) -> float:
        """The bytes that are there to be shared among running jobs."""
        if self._baseline is not None:
            unexplained = self._growth() - math.fsum(job.reserved for job in self._running)
            self._kept = max(unexplained, self._kept if self._running else 0.0)
        return self.budget.memory - self._kept

    def _free(self) -> float:
        return self.budget.memory - self._kept - math.fsum(job.reserved for job in self._running)

    def _growth(self) -> float:
        """Of the process, libraries aside, and shared out among calls that overlap. A brief call never measures it."""
        resident = self.budget.machine.resident_bytes
        if self._baseline is None:
            self._baseline = resident
        return (resident - self._baseline - LIBRARIES) / max(len(self._open), 1)
