"""The best proofs found so far for one model. Everything that enters goes through the checker."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import compress
from typing import TypeVar

import numpy as np

from certify.errors import OutOfTime, Rejected, TooLarge
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.kernel.proof import Proof, check
from certify.rules.rule import Trivial
from certify.solvers.memo import Memo

Failure = TypeVar("Failure", bound=Exception)

EXACT_WIDTH = 1e-9
"""An interval this narrow, relative to max(1, |log Z|), counts as the exact answer."""


@dataclass(frozen=True)
class Checked:
    method: str
    proof: Proof | None  # None for the trivial bound, which needs no witness
    bounds: Bounds


@dataclass
class Setbacks:
    rejections: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    shortfalls: dict[str, TooLarge] = field(default_factory=dict)  # for each job that declined, what it lacked

    def attempt(self, name: str, work: Callable[[], object]) -> Exception | None:
        """Whatever goes wrong in a solver costs width and nothing else. It is put on record, and returned."""
        try:
            with np.errstate(all="ignore"):
                work()
        except Exception as failure:
            if isinstance(failure, TooLarge):
                self.shortfalls[name] = failure
            elif not isinstance(failure, OutOfTime):
                self.faults.append(f"{name} stopped: {type(failure).__name__}: {failure}")
            return _without_frames(failure)
        return None


def _without_frames(failure: Failure) -> Failure:
    """They would keep the solver's arrays alive."""
    failure.__context__ = None
    return failure.with_traceback(None)


@dataclass
class Submissions:
    """Those of one job of the scheduler."""

    budget: Budget  # for checking them
    about: "Ledger | None" = None  # the one with the largest model that was submitted to
    bounds: Bounds = field(default_factory=Bounds)  # what they establish about that

    def add(self, ledger: "Ledger", bounds: Bounds) -> None:
        if self.about is None or ledger.model.n > self.about.model.n:
            self.about, self.bounds = ledger, Bounds()
        if ledger is self.about:
            self.bounds &= bounds

    def gains(self) -> dict[str, float]:
        """The sides on which they beat the trivial bound."""
        trivial = Bounds() if self.about is None else self.about.trivial
        found = {"lower": self.bounds.lower, "upper": self.bounds.upper}
        better = self.bounds.lower > trivial.lower, self.bounds.upper < trivial.upper
        return dict(compress(found.items(), better))


_submissions: ContextVar[Submissions | None] = ContextVar("submissions", default=None)


@contextmanager
def checked_within(budget: Budget) -> Iterator[Submissions]:
    """In this block, whatever this thread submits to any ledger is checked within this budget."""
    token = _submissions.set(submissions := Submissions(budget))
    try:
        yield submissions
    finally:
        _submissions.reset(token)


class Ledger:
    def __init__(
        self,
        model: Model,
        budget: Budget,
        width: float = 0.0,
        on_progress: Callable[["Ledger"], None] | None = None,
    ) -> None:
        """`budget` is for checking what is submitted outside a job, and `width` is narrow enough."""
        self.model, self._budget, self.width, self.on_progress = model, budget, width, on_progress
        self.trivial = check(model, Trivial(), Budget())
        self.lower = self.upper = Checked("trivial", None, self.trivial)
        self.history = [(-math.inf, self.trivial.width)]  # the time of each entry, and the width after it
        self.memo = Memo()
        self.by_method: dict[str, Bounds] = {}
        self.setbacks, self._lock = Setbacks(), threading.Lock()

    @property
    def budget(self) -> Budget:
        """For checking."""
        return self._budget if (job := _submissions.get()) is None else job.budget

    @property
    def bounds(self) -> Bounds:
        return self.lower.bounds & self.upper.bounds

    @property
    def proofs(self) -> list[Proof]:
        """At most two proofs, which give `bounds` under `check_all`."""
        entries = [self.lower] if self.lower is self.upper else [self.lower, self.upper]
        return [entry.proof for entry in entries if entry.proof is not None]

    @property
    def settled(self) -> bool:
        """Whether the answer is exact or as narrow as was asked."""
        bounds = self.bounds.printable()
        return bounds.width <= (self.width or EXACT_WIDTH * max(1.0, abs(bounds.upper)))

    def submit(self, method: str, proof: Proof) -> Bounds:
        """Check the proof, keep it if it improves a side, and return what it alone establishes."""
        try:
            entry = Checked(method, proof, check(self.model, proof, self.budget))
        except TooLarge as shortfall:
            self.setbacks.shortfalls[method] = _without_frames(shortfall)
            return Bounds()
        except Rejected as reason:
            self.setbacks.rejections.append(f"{method}: {reason}")
            return Bounds()
        self.enter(entry)
        if (job := _submissions.get()) is not None:
            job.add(self, entry.bounds)
        if self.on_progress is not None:
            self.on_progress(self)
        return entry.bounds

    def borrow(self, method: str, proofs: list[Proof]) -> None:
        """Try the proofs of a similar model. It is nobody's fault if they do not fit this one."""
        for proof in proofs:
            with suppress(Rejected):
                self.enter(Checked(method, proof, check(self.model, proof, self.budget)))

    def enter(self, entry: Checked) -> None:
        """Keep what the checker has said about this model."""
        now = self._budget.now()
        with self._lock:
            self.by_method[entry.method] = self.by_method.get(entry.method, Bounds()) & entry.bounds
            if entry.bounds.lower > self.lower.bounds.lower:
                self.lower = entry
            if entry.bounds.upper < self.upper.bounds.upper:
                self.upper = entry
            self.history.append((now, self.bounds.width))

    def forget(self) -> None:
        """Free what solvers have kept. Some of it refers back to a ledger, and would wait for the collector."""
        for inner in self.memo.clear():
            if isinstance(inner, Ledger):
                inner.forget()

    def attempt(self, name: str, solve: "Solve", budget: Budget) -> None:
        self.setbacks.attempt(name, lambda: solve(self, budget))


Solve = Callable[[Ledger, Budget], object]
