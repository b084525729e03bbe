"""The computer, as far as planning a run goes: its clock, cores, speed and memory.

No bound rests on any of it, except that `jit` and `store` must run the kernels as they are written.

Everything is read through one `Machine`, which a budget carries, so that a test can put a pretended one in its place.
"""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from certify.machine.clock import CLOCK, Clock
from certify.machine.speeds import Share, Speeds, measured_speeds

LOADING_STEPS = 1.5e7
"""Importing Numba and reading the first kernel from its cache, in steps of the interpreter."""


class Machine:
    def __init__(self, clock: Clock = CLOCK) -> None:
        self.clock, self._share = clock, Share()

    @cached_property
    def most_cores(self) -> int:
        """A container may be allowed less than the cores that it can see."""
        try:
            quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
            return math.ceil(int(quota) / int(period))
        except (OSError, ValueError):  # no such file, or the quota is "max"
            return sys.maxsize

    @property
    def cores(self) -> int:
        seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(seen, self.most_cores)

    @cached_property
    def full_speeds(self) -> Speeds:
        return measured_speeds()

    @property
    def speeds(self) -> Speeds:
        """What one thread gets done in a second, with the machine as busy as it has lately been."""
        return self.full_speeds.times(self._share.value)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Around a thread's computing, from which the machine's load is judged."""
        self._share.count(+1)
        try:
            yield
        finally:
            self._share.count(-1)

    @property
    def seconds_to_load_kernels(self) -> float:
        """What the first use of compiled code will still cost this process. It cannot be interrupted."""
        return 0.0 if "certify.machine.jit" in sys.modules else LOADING_STEPS / self.speeds.steps

    @property
    def resident_bytes(self) -> int:
        import psutil

        return psutil.Process().memory_info().rss


_here = Machine()


def here() -> Machine:
    return _here
