"""Running a plain loop either as it is or compiled, so that a small model never waits for Numba to load."""

from collections.abc import Callable
from functools import cache
from typing import Any

SMALL = 1000
"""Up to this many couplings or table entries, the interpreter is done before Numba would have started."""


def fitted(loop: Callable[..., Any], size: int) -> Callable[..., Any]:
    """`loop`, which must call no other function of ours, in the form that suits a model of this size."""
    return loop if size <= SMALL else _compiled(loop)


@cache
def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    from certify.machine.jit import kernel

    return kernel(loop)
