"""A pretended machine, on which a run goes the same way however fast or busy the real one is."""

import subprocess
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

from certify.machine import Machine
from certify.machine.clock import Clock
from certify.machine.speeds import Speeds
from certify.scheduler.lanes import Lanes

SPEEDS = Speeds(steps=3e7, entries=1.5e9, flops=3e10)

TICK = 1e-3
"""Seconds. On a small model, solvers do less real work than this between two readings."""

DECIDING = 1e-3
"""Of a tick, for a reading by the scheduler. How many it makes depends on when its thread is woken."""


class CountingClock(Clock):
    """Time passes only by being read, and each job has a time of its own, as if it had a core to itself.

    While jobs run, all other threads see the time of the one that is furthest behind. So waiting costs nothing, and no
    job is cut short because its thread was kept from running.
    """

    def __init__(self, tick=TICK):
        super().__init__()
        self.tick, self._lock = tick, threading.Lock()
        self._time, self._jobs = 0.0, {}

    def now(self):
        return self._after(self.tick)

    def worked(self):
        return self._after(0.0)

    def _after(self, seconds):
        thread = threading.current_thread()
        with self._lock:
            if _is_job(thread):
                self._jobs[thread] = self._jobs.get(thread, self._time) + seconds
                return self._jobs[thread]
            if running := [self._jobs.get(job, self._time) for job in threading.enumerate() if _is_job(job)]:
                self._time = max(self._time, min(running))
            else:
                self._time = max([self._time, *self._jobs.values()]) + seconds * (DECIDING if Lanes._open else 1)
                self._jobs.clear()
            return self._time


def _is_job(thread):
    return thread.name.startswith("certify: ")


class PretendedMachine(Machine):
    """Its attributes may be set at any time."""

    # These hide the properties that look at the real machine.
    cores, speeds, resident_bytes, seconds_to_load_kernels = 2, SPEEDS, 10**8, 0.0

    def __init__(self, cores=2, speeds=SPEEDS, tick=TICK, clock=None):
        super().__init__(clock or CountingClock(tick))
        self.cores, self.speeds, self.full_speeds = cores, speeds, speeds

    def working(self):
        return nullcontext()


def run_pretended(script):
    """What a script prints in a process of its own, for one whose time limits a test cannot choose."""
    program = (
        "import runpy, certify.machine, tests.support.machines;"
        "certify.machine._here = tests.support.machines.PretendedMachine();"
        f"runpy.run_path({str(script)!r}, run_name='__main__')"
    )
    return subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parents[2], encoding="utf-8")
