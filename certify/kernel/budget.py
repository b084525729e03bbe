"""How much time, memory and nesting a computation may use."""

from __future__ import annotations

import math
import threading
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

from certify.errors import OutOfTime, TooLarge
from certify.machine import Machine, here
from certify.machine.speeds import Speeds

GIGABYTE = 10**9
MAX_DEPTH = 100
MAX_WORK = 1e15
"""Arithmetic operations in one application of a rule: some hours of matrix products on a small machine."""


@dataclass(frozen=True)
class Budget:
    deadline: float = math.inf  # on the machine's clock
    memory: float = 2 * GIGABYTE  # bytes for arrays
    executor: Executor | None = None  # for independent pieces of one computation
    depth: int = 0
    cancelled: threading.Event = field(default_factory=threading.Event)
    machine: Machine = field(default_factory=here)

    def now(self) -> float:
        return self.machine.clock.now()

    @property
    def speeds(self) -> Speeds:
        return self.machine.speeds

    @property
    def remaining(self) -> float:
        """Seconds."""
        return 0.0 if self.cancelled.is_set() else max(0.0, self.deadline - self.now())

    def within(self, seconds: float) -> Budget:
        """The part of this budget that ends at most so many seconds from now."""
        return replace(self, deadline=min(self.deadline, self.now() + seconds))

    def poll(self) -> None:
        """Call this in long loops, a few times a second."""
        if self.remaining == 0:
            raise OutOfTime

    def demand(self, memory: float = 0.0, work: float = 0.0) -> None:
        """Call this before allocating so many bytes or starting on so many operations."""
        if not memory <= self.memory:
            message = f"the proof needs {memory / GIGABYTE:.3g} GB, more than --memory leaves for it"
            raise TooLarge(message, memory_factor=memory / max(self.memory, 1.0))
        if not work <= MAX_WORK:
            raise TooLarge(f"the proof needs {work:.3g} operations; the limit on work is {MAX_WORK:.0e}")

    def expect(self, seconds: float) -> None:
        """For a solver, before work that is predicted to take so long."""
        if seconds > (remaining := self.remaining):
            self.poll()
            raise TooLarge(f"it needs about {seconds:.3g} s", seconds, time_factor=seconds / remaining)

    def less(self, held: float) -> Budget:
        """For work during which so many more bytes are held."""
        self.demand(memory=held)
        return replace(self, memory=self.memory - held)

    def deeper(self) -> Budget:
        if self.depth >= MAX_DEPTH:
            raise TooLarge(f"the proof is nested too deeply; the limit on nesting is {MAX_DEPTH}")
        return replace(self, depth=self.depth + 1)
