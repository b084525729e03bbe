"""Where independent tasks run: in processes of this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from certify.checker.passes.slices import cores
from certify.errors import InputError

CONNECTING = 10
"""Seconds to wait for a scheduler."""


@contextmanager
def workers(jobs: int | None, scheduler: str | None = None) -> Iterator[tuple[Executor | None, int]]:
    """An executor, or None for this process, and the number of tasks to keep running on it."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}; it must be at least 1")
    if scheduler is not None:
        with _connected(scheduler) as client:
            threads = sum(client.nthreads().values())
            if threads == 0:
                raise InputError(f"the scheduler at {scheduler} has no workers")
            yield client.get_executor(pure=False), jobs or threads
    elif jobs is None or jobs == 1:
        yield None, 1
    else:
        processes = Processes(jobs)
        try:
            yield processes, jobs
        finally:
            processes.shutdown(wait=False, cancel_futures=True)


def _connected(address: str) -> Any:
    if not address.strip():
        raise InputError("the scheduler's address is empty")
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'certify[dask]'") from None
    try:
        return Client(address, timeout=CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None


class Processes(ThreadPoolExecutor):
    """Each thread drives a process of its own, so that a process that dies takes only its own task with it."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._own, self._threads_each = threading.local(), max(1, cores() // jobs)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._in_own_process, fn, *args, **kwargs)

    def _in_own_process(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(self._own, "pool"):  # it is shut down when this thread ends and drops it
            self._own.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (self._threads_each,))
        try:
            return self._own.pool.submit(function, *args, **kwargs).result()
        except BrokenExecutor:
            del self._own.pool
            raise


def _start(threads: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it."""
    from threadpoolctl import threadpool_limits

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threadpool_limits(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
