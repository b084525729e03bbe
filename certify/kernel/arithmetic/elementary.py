"""exp and log on arrays, from + − × ÷ alone. The error constants are derived in proofs/elementary.md."""

import math

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats
from certify.kernel.arithmetic.floats import TINY, UNIT, Real
from certify.kernel.arithmetic.intervals import Interval

EXP_ERROR = 8 * UNIT
"""|exp_near(x) − eˣ| ≤ EXP_ERROR·eˣ + TINY, for x ≤ 709."""

LOG_ERROR = 12 * UNIT
"""|log_near(x) − ln x| ≤ LOG_ERROR·|log_near(x)|, for finite x > 0."""

LN2_NEAREST = float.fromhex("0x1.62e42fefa39efp-1")
LN2 = Interval.outward(LN2_NEAREST, LN2_NEAREST)
# ln 2 in two parts. The first is so short that its product with any binary exponent is exact.
LN2_HEAD, LN2_TAIL = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")

_EXP_SERIES = tuple(1 / math.factorial(i) for i in reversed(range(14)))
_ATANH_SERIES = tuple(1 / (2 * i + 1) for i in reversed(range(11)))


def exp_series(r: Real) -> Real:
    """eʳ within a relative 6u, for |r| ≤ 0.35. Numba can compile this."""
    total = 0 * r
    for coefficient in _EXP_SERIES:
        total *= r
        total += coefficient
    return total


def log_series(m: Real) -> Real:
    """ln m within a relative 5.5u, for 0.7071 ≤ m ≤ 1.4143. Numba can compile this."""
    s = (m - 1) / (m + 1)
    square, total = s * s, 0 * s
    for coefficient in _ATANH_SERIES:
        total *= square
        total += coefficient
    return 2 * s * total


def exp_near(x: Floats) -> Floats:
    """eˣ within EXP_ERROR. It is 0 at −∞, +∞ above 709 and NaN at NaN."""
    clipped = np.clip(x, -750.0, 709.0)
    k = np.rint(clipped / LN2_NEAREST)
    mantissa = exp_series((clipped - k * LN2_HEAD) - k * LN2_TAIL)
    return np.where(x > 709.0, np.inf, np.ldexp(mantissa, np.fmax(k, -2000).astype(np.int32)))


def log_near(x: Floats) -> Floats:
    """ln x within LOG_ERROR. It is −∞ at 0, +∞ at +∞, and NaN below 0 or at NaN."""
    ordinary = (x > 0) & (x < np.inf)
    mantissa, exponent = np.frexp(np.where(ordinary, x, 1.0))
    small = mantissa < 0.70711
    value = (exponent - small) * LN2_NEAREST + log_series(np.where(small, 2 * mantissa, mantissa))
    return np.select([ordinary, x == 0, x == np.inf], [value, -np.inf, np.inf], np.nan)


def exp(x: Interval | ArrayLike) -> Interval:
    x = Interval.of(x)
    near = Interval(exp_near(np.minimum(x.lo, 709.0)), exp_near(x.hi))
    return ((near + Interval.around(0.0, TINY)) / Interval.around(1.0, EXP_ERROR)).clip(0.0, np.inf)


def log(x: Interval | ArrayLike) -> Interval:
    x = Interval.of(x)
    return Interval(log_near(x.lo), log_near(x.hi)) * Interval.around(1.0, LOG_ERROR)


def log_2cosh(x: Interval | ArrayLike) -> Interval:
    size = abs(Interval.of(x))
    return size + log(1 + exp(-2 * size))


def entropy_terms(p: Interval | ArrayLike) -> Interval:
    """−p ln p for p in [0, 1]."""
    p = Interval.of(p).clip(0.0, 1.0)
    # Raising p to TINY keeps the logarithm finite, and changes −p ln p by less than 709·TINY.
    p = p.clip(TINY, 1.0)
    return -p * log(p) + Interval.around(0.0, 709 * TINY)


def binary_entropy(p: Interval | ArrayLike) -> Interval:
    """The entropy of a coin that shows heads with probability p."""
    return entropy_terms(p) + entropy_terms(1 - Interval.of(p))
