"""The best proofs found so far for one model. Everything that enters goes through the checker."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.proof import Proof, Trivial, check
from certify.errors import OutOfTime, Rejected, TooLarge
from certify.model import Model

EXACT_WIDTH = 1e-9
"""An interval this narrow, relative to max(1, |log Z|), counts as the exact answer."""


@dataclass(frozen=True)
class Entry:
    method: str
    proof: Proof | None  # None for the trivial bound, which needs no witness
    bounds: Bounds


class Ledger:
    def __init__(
        self,
        model: Model,
        budget: Budget,
        width: float = 0.0,
        on_progress: Callable[["Ledger"], None] | None = None,
    ) -> None:
        """`budget` is for checking what is submitted, and `width` is narrow enough."""
        self.model, self.budget, self.width, self.on_progress = model, budget, width, on_progress
        self.lower = self.upper = Entry("trivial", None, check(model, Trivial(), Budget()))
        self.memo: dict[str, Any] = {}  # what a solver wants to find again when it is next called
        self.by_method: dict[str, Bounds] = {}
        self.rejections: list[str] = []
        self.faults: list[str] = []
        self._lock, self._closed = threading.Lock(), False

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
            entry = Entry(method, proof, check(self.model, proof, self.budget))
        except Rejected as reason:
            self.rejections.append(f"{method}: {reason}")
            return Bounds()
        with self._lock:
            if self._closed:
                raise OutOfTime
            self.by_method[method] = self.by_method.get(method, Bounds()) & entry.bounds
            if entry.bounds.lower > self.lower.bounds.lower:
                self.lower = entry
            if entry.bounds.upper < self.upper.bounds.upper:
                self.upper = entry
        if self.on_progress is not None:
            self.on_progress(self)
        return entry.bounds

    def closed(self) -> "Ledger":
        """Take no more entries, so that the bounds and the proofs that are read next belong together."""
        with self._lock:
            self._closed = True
        return self

    def continued(self, budget: Budget) -> "Ledger":
        """A new ledger with these entries, and nothing that a solver which is still running could change."""
        ledger = Ledger(self.closed().model, budget, self.width, self.on_progress)
        ledger.lower, ledger.upper, ledger.by_method = self.lower, self.upper, dict(self.by_method)
        return ledger


def attempt(name: str, solve: Callable[[Ledger, Budget], None], ledger: Ledger, budget: Budget) -> None:
    """Run a solver. Whatever goes wrong in it costs width and nothing else; a fault is put on record."""
    try:
        with np.errstate(all="ignore"):
            solve(ledger, budget)
    except (OutOfTime, TooLarge):
        pass
    except Exception as error:
        ledger.faults.append(f"{name} stopped: {type(error).__name__}: {error}")
