"""Where independent tasks run: in processes of this machine, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from certify.errors import InputError, Unavailable
from certify.machine import here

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
                raise Unavailable(f"the scheduler at {scheduler} has no workers")
            yield client.get_executor(pure=False), jobs or threads
    elif jobs is None or jobs == 1:
        yield None, 1
    else:
        processes = Processes(jobs)
        try:
            yield processes, jobs
        finally:
            processes.shutdown(cancel_futures=True)


def _connected(address: str) -> Any:
    if not address.strip():
        raise InputError("the scheduler's address is empty")
    try:
        from distributed import Client
    except ImportError:
        raise Unavailable("a scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        kind = Unavailable if isinstance(error, OSError) else InputError
        raise kind(f"cannot reach a Dask scheduler at {address}: {error}") from None


class Processes(ThreadPoolExecutor):
    """Each thread drives a process of its own, so that a process that dies takes only its own task with it."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._own, self._cores_each = threading.local(), max(1, here().cores // jobs)
        self._processes: list[BaseProcess] = []
        self._lock, self._killed = threading.Lock(), False

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """No process outlives this. `cancel_futures` also ends the tasks that are running."""
        super().shutdown(wait=not cancel_futures, cancel_futures=cancel_futures)
        with self._lock:
            self._killed = True
            for process in self._processes:
                process.kill()
                process.join()
        super().shutdown()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._in_own_process, partial(fn, *args, **kwargs))

    def _in_own_process(self, task: Callable[[], Any]) -> Any:
        if not hasattr(self._own, "pipe"):
            self._own.pipe = self._new_process()
        try:
            self._own.pipe.send(task)
            value, error = self._own.pipe.recv()
        except (EOFError, OSError):
            del self._own.pipe
            raise BrokenExecutor("the worker process died") from None
        if error is not None:
            raise error
        return value

    def _new_process(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        pipe, far_end = context.Pipe()
        with far_end, self._lock:
            if not self._killed:
                level = logging.getLogger("certify").getEffectiveLevel()
                self._processes.append(
                    context.Process(target=_serve, args=(far_end, self._cores_each, level), daemon=True)
                )
                self._processes[-1].start()
        return pipe


def _exit_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)


def _serve(pipe: Connection, cores: int, log_level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    here().most_cores = cores
    logging.basicConfig(format="certify: %(message)s")
    logging.getLogger("certify").setLevel(log_level)
    with suppress(EOFError, OSError):
        while True:
            task = pipe.recv()
            try:
                reply: tuple[Any, Exception | None] = task(), None
            except Exception as error:
                reply = None, error
            pipe.send(reply)
