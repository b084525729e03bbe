"""How fast this machine is. Solvers count their work in three units, and these speeds turn the counts into seconds."""

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certify.machine.threads import Threads

SUSTAINED = 0.6
"""The part of the speed of one matrix product that a computation made of many keeps up."""

MEMORY = 1.5
"""Seconds. Older observations of the load fade by a factor e in this time."""

PRIOR = 0.1
"""The load is judged as if so many seconds had first been seen on an idle machine."""

LEAST_SHARE = 0.05


class Speeds(NamedTuple):
    """In a second, on one core."""

    steps: float  # turns of a short loop in the interpreter
    entries: float  # entries of an array that are read, worked on and written, by NumPy or by a kernel
    flops: float  # additions and multiplications in matrix products

    def times(self, share: float) -> "Speeds":
        return Speeds(share * self.steps, share * self.entries, share * self.flops)

    def seconds(self, steps: float = 0.0, entries: float = 0.0, flops: float = 0.0) -> float:
        return steps / self.steps + entries / self.entries + flops / self.flops


def measured_speeds() -> Speeds:
    """It takes about a millisecond."""
    turns, table, order = 1000, np.arange(2**14), 128
    places, matrix = table[::-1].copy(), np.ones((order, order))

    def loop() -> None:
        last = {}
        for turn in range(turns):
            last[turn & 63] = turn + 1

    with Threads():
        return Speeds(
            turns / _shortest(loop),
            len(table) / _shortest(lambda: table[places]),
            SUSTAINED * 2 * order**3 / _shortest(lambda: matrix @ matrix),
        )


def _shortest(task: Callable[[], object]) -> float:
    """Of a few runs, so that one at least had the core to itself."""
    times = []
    for _ in range(7):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return max(min(times), 1e-7)


class Share:
    """The part of a core that a thread gets when it wants all of it.

    It is observed while just one of our threads works, because several also wait for each other.
    """

    def __init__(self) -> None:
        self._lock, self._working = threading.Lock(), 0
        self._wanted = self._had = 0.0
        self._last = time.monotonic(), time.process_time()

    @property
    def value(self) -> float:
        self.count(0)
        return max((self._had + PRIOR) / (self._wanted + PRIOR), LEAST_SHARE)

    def count(self, change: int) -> None:
        """So many more threads are working from now on."""
        with self._lock:
            now = time.monotonic(), time.process_time()
            passed, used = now[0] - self._last[0], now[1] - self._last[1]
            if self._working <= 1:
                fading = math.exp(-passed / MEMORY)
                self._wanted = fading * self._wanted + self._working * passed
                self._had = fading * self._had + self._working * min(used, passed)
            self._last, self._working = now, self._working + change
