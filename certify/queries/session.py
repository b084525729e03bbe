"""One call's time and memory, spent on the log Z of as many models as it needs. Every query runs in a session."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self, TypeVar

import msgspec

from certify.errors import InputError
from certify.formats.objects import as_instance
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.kernel.proof import Proof
from certify.kernel.questions.question import Answer, DerivedQuestion, Question
from certify.machine import here
from certify.queries.limits import bytes_for_work, require_limits
from certify.queries.stated import certificate_for
from certify.scheduler.advice import Advisor
from certify.scheduler.choice import Choice, Side, names_of
from certify.scheduler.lanes import Job, Lanes, Work
from certify.scheduler.policy import Scheduler, waited_for
from certify.solvers.anchor import anchored
from certify.solvers.ledger import Ledger, Setbacks

Some = TypeVar("Some")
SomeAnswer = TypeVar("SomeAnswer", bound=Answer)
Methods = str | Iterable[str]
Proved = tuple[list[Proof], Bounds]

WRITING = 0.04
"""The share of the time limit that is kept for writing the answer out."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a query. It carries the best answer proved so far."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


class Session:
    """Use it in a `with` block. When that ends, no thread is left and the process's settings are as they were."""

    def __init__(
        self, model: Any, time_limit: float, memory: float, methods: Methods | Choice, executor: Executor | None = None
    ) -> None:
        """`memory` is in GB for the whole process."""
        self.started = here().clock.now()
        self.choice = methods if isinstance(methods, Choice) else Choice(names_of(methods))
        require_limits(time_limit, memory)
        self.instance = as_instance(model)
        _ = self.instance.digest  # now, so that the time which it takes is known to be gone
        arrays = bytes_for_work(memory, self.instance.model)
        self.lanes = Lanes(Budget(self.started + (1 - WRITING) * time_limit, arrays, executor))
        self.advisor, self.setbacks = Advisor(self.choice, time_limit, memory), Setbacks()
        self.notes: list[str] = []
        self.interrupted = False

    def __enter__(self) -> Self:
        self.lanes.__enter__()
        if self.instance.base.written is not None:
            exactly, given = self.choice.allows("exact"), self.instance
            self.instance = self.run("setting penalties aside", lambda b: anchored(given, b, exactly)) or given
        return self

    def __exit__(self, *failure: object) -> None:
        self.lanes.__exit__(*failure)

    @property
    def budget(self) -> Budget:
        return self.lanes.budget

    @property
    def remaining(self) -> float:
        return self.budget.remaining

    def set_aside(self, seconds: float) -> None:
        """For an answer that takes long to write. At most half of the time goes."""
        self.lanes.budget = self.budget.within(max(self.remaining - seconds, self.remaining / 2))

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Ctrl-C ends this block, and leaves no time for any later work."""
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
            self.budget.cancelled.set()

    def start(self, name: str, work: Work, seconds: float = math.inf, portion: float = 1.0) -> Job:
        """Work other than bounding a log Z, beside whatever comes next."""
        until, cutoff = self.budget.within(seconds), self.budget.within(waited_for(seconds))
        return self.lanes.start(name, work, self.setbacks, until.deadline, cutoff.deadline, portion)

    def wait(self, job: Job, enough: Callable[[], bool] = lambda: False, seconds: float = math.inf) -> None:
        patience = self.budget.within(min(seconds, job.checking.remaining))
        with self.interruptible():
            while not (job.done or enough()) and patience.remaining > 0:
                self.lanes.wait()

    def finish(self, job: Job, enough: Callable[[], bool] = lambda: False) -> Any:
        """Its result, or None. Only bad input is raised: a fault in a solver costs width and nothing else."""
        self.wait(job, enough)
        self.lanes.stop([job])
        if isinstance(job.failure, InputError):
            raise job.failure
        return job.result

    def run(self, name: str, work: Work, seconds: float = math.inf, enough: Callable[[], bool] = lambda: False) -> Any:
        return self.finish(self.start(name, work, seconds), enough) if min(seconds, self.remaining) > 0 else None

    def proved(self, model: Model, seconds: float, side: Side | None = None, like: Ledger | None = None) -> Ledger:
        """The best proofs that are found in so many seconds. `like` is about a model with the same graph."""
        return self.improved(Ledger(model, self.budget), seconds, side, like)

    def improved(self, ledger: Ledger, seconds: float, side: Side | None = None, like: Ledger | None = None) -> Ledger:
        ledger.setbacks = self.setbacks
        with self.interruptible():
            Scheduler(ledger, seconds, replace(self.choice, side=side), self.lanes).prove(like)
        ledger.forget()
        return ledger

    def answered(self, question: DerivedQuestion, proved: list[Proved], about: Ledger | None = None) -> Any:
        """`proved` is for the question's models, in order. Notes explain the width of the ledger that it is `about`."""
        answer = question.conclude(self.instance, [bounds for _, bounds in proved])
        self.notes += [] if about is None else self.explanation(about)
        return self.finished(msgspec.structs.replace(question, proofs=[proofs for proofs, _ in proved]), answer)

    def explanation(self, ledger: Ledger) -> list[str]:
        """Why its interval is wide, if it is."""
        return [] if self.interrupted else list(self.advisor.on(ledger, self.started, self.budget))

    def all_notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.notes + self.advisor.on_failures(self.setbacks, self.lanes.ran_out_of_memory)))

    def finished(self, statement: Question, answer: SomeAnswer) -> SomeAnswer:
        certificate = certificate_for(self.instance, statement, answer)
        return self.returned(replace(answer, certificate=certificate, notes=self.all_notes()))

    def returned(self, result: Some) -> Some:
        if self.interrupted:
            raise Interrupted(result)
        return result


def outcome(ledger: Ledger) -> Proved:
    bounds = ledger.bounds  # first, so that the proofs reach them even if a better one comes in
    return ledger.proofs, bounds
