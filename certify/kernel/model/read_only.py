"""Rules see the very arrays that the kernel reasons about, so nothing may write to them."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


def read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        (value := value.view()).flags.writeable = False
    return tuple(map(read_only, value)) if isinstance(value, tuple) else value


class ReadOnly:
    """A base for dataclasses of arrays."""

    def __post_init__(self) -> None:
        vars(self).update({name: read_only(value) for name, value in vars(self).items()})


def derived(compute: Callable[[Any], Value]) -> cached_property[Value]:
    """A property that is computed once, and is read-only too."""
    return cached_property(wraps(compute)(lambda self: read_only(compute(self))))
