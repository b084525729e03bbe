"""Arrays of intervals. Every operation returns an enclosure of its exact result. See proofs/arithmetic.md.

A NaN end point encloses nothing and stays NaN through every operation, so it ends in a rejection.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats
from certify.kernel.arithmetic.floats import TINY, down, gamma, up


@dataclass(frozen=True, eq=False)
class Interval:
    """The reals between `lo` and `hi`, entry by entry. Plain floats and arrays mix in as exact numbers."""

    lo: Floats
    hi: Floats

    __array_ufunc__ = None  # so that `array * interval` comes here, and is not mapped over the array

    @staticmethod
    def of(value: Interval | ArrayLike) -> Interval:
        """Exactly this value."""
        if isinstance(value, Interval):
            return value
        point = np.asarray(value, dtype=np.float64)
        return Interval(point, point)

    @staticmethod
    def outward(lo: Any, hi: Any) -> Interval:
        """From end points that were each rounded once."""
        return Interval(np.asarray(down(lo)), np.asarray(up(hi)))

    @staticmethod
    def around(mid: Any, radius: Any) -> Interval:
        return Interval.outward(mid - radius, mid + radius)

    @property
    def mid(self) -> Floats:
        """A point near the middle."""
        return self.lo / 2 + self.hi / 2

    @property
    def radius(self) -> Floats:
        """An upper bound on the distance from `mid` to either end."""
        mid = self.mid
        return up(np.maximum(self.hi - mid, mid - self.lo))

    @property
    def largest(self) -> Floats:
        """The largest absolute value."""
        return np.maximum(-self.lo, self.hi)

    def __getitem__(self, index: Any) -> Interval:
        return Interval(self.lo[index], self.hi[index])

    def __neg__(self) -> Interval:
        return Interval(-self.hi, -self.lo)

    def __abs__(self) -> Interval:
        return Interval(np.maximum(np.maximum(self.lo, -self.hi), 0.0), self.largest)

    def __add__(self, other: Interval | ArrayLike) -> Interval:
        other = Interval.of(other)
        return Interval.outward(self.lo + other.lo, self.hi + other.hi)

    def __sub__(self, other: Interval | ArrayLike) -> Interval:
        return self + -Interval.of(other)

    def __rsub__(self, other: ArrayLike) -> Interval:
        return -self + other

    def __mul__(self, other: Interval | ArrayLike) -> Interval:
        other = Interval.of(other)
        return _hull(self.lo * other.lo, self.lo * other.hi, self.hi * other.lo, self.hi * other.hi)

    def __truediv__(self, other: Interval | ArrayLike) -> Interval:
        other = Interval.of(other)
        nonzero = (other.lo > 0) | (other.hi < 0)
        lo, hi = np.where(nonzero, other.lo, np.nan), np.where(nonzero, other.hi, np.nan)
        return _hull(self.lo / lo, self.lo / hi, self.hi / lo, self.hi / hi)

    def __rtruediv__(self, other: ArrayLike) -> Interval:
        return Interval.of(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def square(self) -> Interval:
        size = abs(self)
        return Interval.outward(size.lo * size.lo, size.hi * size.hi).clip(0.0, np.inf)

    def sqrt(self) -> Interval:
        return Interval.outward(np.sqrt(self.lo), np.sqrt(self.hi)).clip(0.0, np.inf)

    def clip(self, least: ArrayLike, most: ArrayLike) -> Interval:
        """The image under clipping; also the way to use what is known about a value's range."""
        return Interval(np.clip(self.lo, least, most), np.clip(self.hi, least, most))

    def sum(self, axis: int | None = None) -> Interval:
        terms = self.lo.size if axis is None else self.lo.shape[axis]
        error = _dot_error(self.largest.sum(axis), terms, scale=1.0)
        return Interval.outward(self.lo.sum(axis) - error, self.hi.sum(axis) + error)


def product(a: Floats, b: Floats) -> Interval:
    """The matrix or dot product of two exact arrays, whatever order of summation BLAS chooses."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)  # other types round differently, or wrap
    size_a, size_b = np.abs(a), np.abs(b)
    scale = up(1 + up(float(size_a.max(initial=0.0) + size_b.max(initial=0.0))))
    return Interval.around(a @ b, _dot_error(size_a @ size_b, a.shape[-1], scale))


def _dot_error(computed_size: Any, terms: int, scale: float) -> Any:
    """The error of a sum of so many products, given the same sum computed on absolute values."""
    doubled = 2 * computed_size  # infinite if any partial sum can have overflowed
    return up(up(doubled * (gamma(2 * terms) / 2)) + up(8 * terms * TINY * scale))


def _hull(a: Floats, b: Floats, c: Floats, d: Floats) -> Interval:
    lo, hi = np.minimum(np.minimum(a, b), np.minimum(c, d)), np.maximum(np.maximum(a, b), np.maximum(c, d))
    return Interval.outward(lo, hi)
