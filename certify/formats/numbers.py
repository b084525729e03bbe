"""Numbers that remember where they were read, so that every complaint can name its place."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from certify.arrays import Bools, Floats, Ints
from certify.errors import InputError
from certify.formats.source import require_few
from certify.kernel.model.terms import MAX_ENERGY

MAX_LABEL = 10**15  # doubles tell all whole numbers up to here apart

Place = Callable[[int], str]

_TINY_EXPONENT = re.compile(rb"-(?<=[eE]-)0*+(?:[3-9]\d\d|\d{4})")  # −300 or less; a literal start is found quickly


def nearest(decimal: str) -> float:
    """The nearest double, except that a decimal that is neither zero nor infinite becomes neither."""
    value = float(decimal)
    if 0 < abs(value) < math.inf or not re.match(r"[^eE]*[1-9]", decimal):
        return value
    return math.nextafter(value, math.copysign(1, value))


def may_underflow(data: bytes) -> bool:
    """If not, every decimal in the data is zero, or at least 1e-323 in size."""
    return b"0" * 24 in data or _TINY_EXPONENT.search(data) is not None


@dataclass(eq=False)
class Numbers:
    values: Floats
    place: Place

    @staticmethod
    def of_array(array: Any, name: str, dimensions: int) -> Numbers:
        """The entries of an array of reals, flattened by rows."""
        if np.ma.is_masked(array):
            raise InputError(f"{name}: some entries are masked; say what they are, with the array's `filled`")
        try:
            array = np.asarray(array)
        except ValueError:
            raise InputError(f"{name}: the rows differ in length") from None
        if array.dtype.kind not in "biuf" or array.ndim != dimensions:
            wanted = ("one real number", "a vector of real numbers", "a matrix of real numbers")[dimensions]
            raise InputError(f"{name}: expected {wanted}, found shape {array.shape} and type {array.dtype}")
        require_few(array.size, f"numbers in {name}")
        shape = array.shape
        with np.errstate(over="ignore", invalid="ignore"):
            values = array.astype(np.float64).ravel()
        return Numbers(values, lambda k: name + "".join(f"[{i}]" for i in np.unravel_index(k, shape)))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: slice | Ints | Bools) -> Numbers:
        place, size = self.place, len(self)
        return Numbers(self.values[index], lambda k: place(int(np.arange(size)[index][k])))

    def require(self, good: Bools, cause: str | Callable[[int], str]) -> None:
        """Complain of the first number that is not good. In the cause, {} stands for that number."""
        if not good.all():
            k = int(np.argmin(good))
            shown = repr(float(self.values[k])).removesuffix(".0")
            raise InputError(f"{self.place(k)}: {(cause if isinstance(cause, str) else cause(k)).replace('{}', shown)}")

    def require_distinct(self, keys: Ints, cause: str) -> None:
        """Complain of the first number whose key has come before."""
        order = np.argsort(keys, kind="stable")
        new = np.ones(len(keys), bool)
        new[order[1:]] = np.diff(keys[order]) != 0
        self.require(new, cause)

    def whole(self, what: str, least: int = 0, most: int | Ints = MAX_LABEL) -> Ints:
        self.require(np.isfinite(self.values), what + " is {}; it must be a whole number")
        self.require(self.values == np.floor(self.values), what + " is {}; it must be a whole number")
        self.require(
            (least <= self.values) & (self.values <= most),
            lambda k: (
                f"{what} {{}} is out of range: it must be from {least} to {np.broadcast_to(most, len(self))[k]:,}"
            ),
        )
        return self.values.astype(np.int64)

    def finite(self, what: str) -> Floats:
        """The values, which are to be terms of an energy."""
        self.require(np.isfinite(self.values), what + " is {}; it must be a finite number")
        self.require(np.abs(self.values) <= MAX_ENERGY, f"{what} is larger in size than the limit of {MAX_ENERGY:g}")
        return self.values


def numbered(labels: Ints) -> tuple[Ints, Ints, tuple[str, ...]]:
    """The distinct labels in increasing order, the rank of each, and a note if that is not the label itself."""
    distinct, ranks = np.unique(labels, return_inverse=True)
    note = f"the variables are the {len(distinct):,} labels that occur, numbered from 0 in increasing order"
    return distinct, ranks, () if np.array_equal(ranks, labels) else (note,)
