"""Single IEEE-754 operations: how far one can be off, and how to step past it. See proofs/arithmetic.md."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats
from certify.errors import Unchecked, require

UNIT = 2.0**-53
"""The largest relative error of one operation, rounded to nearest, that does not underflow."""

TINY = 2.0**-1022
"""The largest absolute error of one operation that underflows, even if it is flushed to zero."""

Real = TypeVar("Real", float, Floats)


def up(x: Real) -> Real:
    """A number no smaller than any real that rounds to `x`."""
    if isinstance(x, float):
        return math.nextafter(x, math.inf) + TINY
    return np.nextafter(x, math.inf) + TINY


def down(x: Real) -> Real:
    """A number no larger than any real that rounds to `x`."""
    return -up(-x)


def gamma(roundings: int) -> float:
    """An upper bound on |(1 + δ₁)…(1 + δₖ) − 1| for k roundings, namely k·u / (1 − k·u)."""
    require(0 <= roundings <= 2**50, "too many roundings to bound")
    return up(roundings * UNIT / (1 - roundings * UNIT))


def sum_up(*terms: float) -> float:
    """An upper bound on the sum of a few floats."""
    total = 0.0
    for term in terms:
        total = up(total + term)
    return total


def magnitude(values: ArrayLike) -> float:
    """An upper bound on Σ|v|."""
    sizes = np.abs(values)
    return up(up(float(sizes.sum()) + sizes.size * TINY) * up(1 + gamma(2 * sizes.size)))


def rounding_error(values: ArrayLike, roundings: int = 1) -> float:
    """A bound on the total error of `values`, if each is a product or quotient that was rounded so many times."""
    return up(up(magnitude(values) * gamma(2 * roundings if roundings > 1 else 1)) + np.size(values) * roundings * TINY)


def require_ieee() -> None:
    """Refuse to prove anything on a thread that does not round to nearest or that flushes subnormals."""
    one, tiny = np.ones(8), np.full(8, TINY)
    nearest = np.all(one + 1.5 * UNIT > one) and np.all(one + 0.5 * UNIT == one) and np.all(one - 0.25 * UNIT == one)
    if not nearest:
        raise Unchecked("this process does not round to nearest; some library has changed the rounding mode")
    if not np.all(tiny / 2 * 2 == tiny):
        raise Unchecked(
            "this process flushes subnormal numbers to zero; some library built with fast-math has turned that on"
        )
