"""The two settings of the process that a run needs, held while any call wants them and put back after the last."""

import sys
import threading
from typing import Any, Self

from threadpoolctl import ThreadpoolController

SWITCH_INTERVAL = 5e-4
"""Seconds. With Python's default, a thread that runs Python code starves one that makes short NumPy calls."""

_lock = threading.Lock()
_holders: list["Threads"] = []
_libraries: dict[str, tuple[Any, int]] = {}  # each BLAS, by its path, with the threads that it had
_switch_intervals: list[float] = []  # the one to put back, if any


class Threads:
    """Within this block BLAS uses at most so many threads. Its threads stall when one has to share its core."""

    def __init__(self, blas: int = 1) -> None:
        self.blas = blas

    def __enter__(self) -> Self:
        with _lock:
            if not _holders:
                _switch_intervals.append(sys.getswitchinterval())
                sys.setswitchinterval(min(_switch_intervals[0], SWITCH_INTERVAL))
            _holders.append(self)
            for library in ThreadpoolController().select(user_api="blas").lib_controllers:
                _libraries.setdefault(library.filepath, (library, library.num_threads))
            _settle()
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            _holders.remove(self)
            _settle()
            if not _holders:
                _libraries.clear()
                sys.setswitchinterval(_switch_intervals.pop() + 1e-7)  # Python rounds down to whole microseconds

    def allow(self, blas: int) -> None:
        with _lock:
            self.blas = blas
            _settle()


def limit_this_thread() -> None:
    """Call this first in a new thread: some builds of BLAS keep a limit for each."""
    with _lock:
        _set(_changes())


def _changes() -> list[tuple[Any, int]]:
    wanted = [(library, min([had, *(holder.blas for holder in _holders)])) for library, had in _libraries.values()]
    return [(library, count) for library, count in wanted if library.num_threads != count]


def _settle() -> None:
    """From a thread that ends at once, since threadpoolctl ignores all others while the last to set a limit lives."""
    if changes := _changes():
        setter = threading.Thread(target=_set, args=(changes,))
        setter.start()
        setter.join()


def _set(changes: list[tuple[Any, int]]) -> None:
    for library, count in changes:
        library.set_num_threads(count)
