"""The only way in which anything is compiled. Importing this loads Numba.

Every option that changes arithmetic is stated, because Numba gives a function that leaves one out its caller's.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import is_jitted

from certify.machine.clock import CLOCK
from certify.machine.store import Store

Function = Callable[..., Any]


def _compiled(function: Function, **options: Any) -> Any:
    return numba.njit(function, **({"fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True} | options))


def kernel(function: Function, **options: Any) -> Any:
    """For a function that Python calls. Its machine code is kept for later runs."""
    compiled = _compiled(function, nogil=True, **options)
    if is_jitted(compiled):  # NUMBA_DISABLE_JIT leaves the function as it is
        compiled._cache = Store(compiled)
    return compiled


def inner(function: Function, **options: Any) -> Any:
    """For a function that only compiled code may call: it compiles sooner."""
    return _compiled(function, no_cpython_wrapper=True, **options)


def inlined(function: Function) -> Any:
    return _compiled(function, inline="always")


def lean_kernel(function: Function) -> Any:
    """For one that allocates nothing. Without reference counts it compiles several times sooner."""
    return kernel(function, _nrt=False)


def lean_inner(function: Function) -> Any:
    return inner(function, _nrt=False)


def checked_kernel(function: Function) -> Any:
    """A lean one in which an index out of range raises IndexError. A negative index still counts from the end."""
    return kernel(function, _nrt=False, boundscheck=True)


def checked_inner(function: Function) -> Any:
    """It is merged into its callers, since a call would copy the header of every array that it is given."""
    return inner(function, _nrt=False, boundscheck=True, forceinline=True)


def checked_loop(function: Function) -> Any:
    """An inner function with few arguments and long loops, which are tighter if it stays apart."""
    return inner(function, _nrt=False, boundscheck=True, forceinline=False)


class _StopsTheClock(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if isinstance(compilation.data["dispatcher"]._cache, Store):
            CLOCK.stop()

    def on_end(self, compilation: Any) -> None:
        if isinstance(compilation.data["dispatcher"]._cache, Store):
            CLOCK.resume()


event.register("numba:compile", _StopsTheClock())
