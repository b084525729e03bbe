"""One query's share of time and memory, spent on the log Z of as many models as it needs."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Literal, TypeVar

import msgspec

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.certificate import Certificate, Statement
from certify.checker.proof import Proof
from certify.checker.question import Answer, Question
from certify.errors import InputError, TooLarge
from certify.formats.objects import as_instance
from certify.model import Model
from certify.queries.check import Interrupted
from certify.queries.running import budget_for, footprint, run_until_deadline
from certify.solvers import schedule
from certify.solvers.anchor import anchored
from certify.solvers.ledger import Ledger
from certify.solvers.methods import Choice, names_of

SomeAnswer = TypeVar("SomeAnswer", bound=Answer)
Methods = str | Iterable[str]
Proved = tuple[list[Proof], Bounds]

LATENESS = 0.3
"""Seconds by which one step may overrun its share, as it does when it is the first to import or compile a solver."""


class Session:
    def __init__(
        self, model: Any, time_limit: float, memory: float, methods: Methods, executor: Executor | None = None
    ) -> None:
        start = time.monotonic()
        self.choice = Choice(names_of(methods))
        self.instance = as_instance(model)
        budget = budget_for(time_limit, memory, executor, footprint(self.instance.model))
        self.budget = budget.within(budget.remaining - (time.monotonic() - start))
        self.instance = anchored(self.instance, self.budget, self.choice.allows("exact"))
        self.notes: list[str] = []
        self.interrupted = False

    @property
    def remaining(self) -> float:
        return self.budget.remaining

    def run(self, work: Callable[[Budget], object], seconds: float, enough: Callable[[], bool] = lambda: False) -> None:
        """Give `work` so many seconds, and do not wait much longer. Ctrl-C ends this step and all later ones."""
        soft = replace(self.budget.within(seconds), cancelled=threading.Event())
        hard = replace(self.budget.within(1.2 * seconds + LATENESS), cancelled=soft.cancelled)
        try:
            if min(seconds, self.remaining) > 0:
                run_until_deadline(lambda: work(soft), hard, enough)
        except KeyboardInterrupt:
            self.interrupt()
        except TooLarge:
            pass
        except InputError:
            raise
        except Exception as error:  # a fault in a solver costs width and nothing else
            self.notes.append(f"a solver stopped: {type(error).__name__}: {error}")

    def interrupt(self) -> None:
        self.interrupted = True
        self.budget.cancelled.set()

    def proved(
        self, model: Model, seconds: float, side: Literal["lower", "upper"] | None = None, like: Ledger | None = None
    ) -> Ledger:
        """The best proofs that are found in so many seconds. An exact proof about a model `like` it is tried first."""
        ledger = Ledger(model, self.budget)

        def solve(budget: Budget) -> None:
            ledger.budget = replace(budget, deadline=self.budget.deadline)
            if like is not None and like.settled and like.upper.method == "exact":
                for proof in like.proofs:
                    ledger.submit("exact", proof)
            schedule.solve(ledger, budget, replace(self.choice, side=side))

        if not ledger.settled:
            self.run(solve, seconds, lambda: ledger.settled)
        self.notes += ledger.closed().faults
        ledger.memo.clear()
        return ledger

    def answered(self, question: Question, proved: list[Proved]) -> Any:
        """`proved` is about the question's models, in order."""
        answer = question.conclude(self.instance, [bounds for _, bounds in proved])
        return self.finished(msgspec.structs.replace(question, proofs=[proofs for proofs, _ in proved]), answer)

    def finished(self, statement: Statement, answer: SomeAnswer) -> SomeAnswer:
        certificate = Certificate.of(self.instance, statement)
        answer = replace(answer, certificate=certificate, notes=tuple(dict.fromkeys(self.notes)))
        if self.interrupted:
            raise Interrupted(answer)
        return answer


def outcome(ledger: Ledger) -> Proved:
    return ledger.proofs, ledger.bounds
