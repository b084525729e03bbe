"""The clock of time limits. It stands still while a kernel is compiled, so that a first run proves what others do."""

import logging
import threading
import time

NOTICE = "compiling numerical kernels for this machine; the time limit waits meanwhile"


class Clock:
    def __init__(self) -> None:
        self._compiler = threading.RLock()  # held by the thread that compiles
        self._depth, self._stopped_at, self._lost = 0, 0.0, 0.0
        self._own = threading.local()

    def now(self) -> float:
        """Seconds. A thread that asks while another compiles waits for it, or what it timed would seem to be free."""
        if self._depth:
            with self._compiler:
                return (self._stopped_at if self._depth else time.monotonic()) - self._lost
        return time.monotonic() - self._lost

    def worked(self) -> float:
        """Seconds for which this thread has had a core, compiling aside."""
        return time.thread_time() - getattr(self._own, "lost", 0.0)

    def stop(self) -> None:
        """A compilation begins on this thread, perhaps within another."""
        self._compiler.acquire()
        if self._depth == 0:
            if self._lost == 0:
                logging.getLogger("certify").warning(NOTICE)
            self._stopped_at, self._own.worked = time.monotonic(), self.worked()
        self._depth += 1

    def resume(self) -> None:
        if self._depth == 1:
            self._lost += time.monotonic() - self._stopped_at
            self._own.lost = time.thread_time() - self._own.worked
        self._depth -= 1
        self._compiler.release()


CLOCK = Clock()
"""One for the process, because Numba compiles one function at a time and keeps every other caller waiting."""
