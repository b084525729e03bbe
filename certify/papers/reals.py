"""What the audit needs beyond the kernel's scalar enclosures. The proofs are in proofs/scalars.md."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from mpmath import libmp

from certify.kernel.arithmetic.scalar import (
    LARGEST_EXPONENT,
    Real,
    atan_to_one,
    binary_size,
    increasing,
    normal_cdf,
    normal_mass,
    pi,
    real,
    sqrt,
    to_floats,
)


@increasing
def atan(x: Real) -> Real:
    return atan_to_one(x) if abs(x) <= 1 else pi() / (2 if x > 0 else -2) - atan_to_one(1 / x)


@increasing
def asin(x: Real) -> Real:
    if not abs(x) <= 1:
        raise ValueError("asin needs a number between -1 and 1")
    return 2 * atan(x / (1 + sqrt((1 - x) * (1 + x))))


@increasing
def erf(x: Real) -> Real:
    return 2 * normal_mass(x * sqrt(2)) if abs(x) <= 1 else 2 * normal_cdf(x * sqrt(2)) - 1


def to_decimals(x: Any, digits: int) -> list[str]:
    """Decimal strings [low, high] around x, with at most this many significant digits."""
    x, ends = real(x), []
    for end, rounding, double in zip((x.a, x.b), (ROUND_FLOOR, ROUND_CEILING), to_floats(x), strict=True):
        extreme = abs(binary_size(end)) > LARGEST_EXPONENT
        top, bottom = (double, 1) if extreme else map(int, libmp.to_rational(end._mpi_[0]))
        ends.append(str(Context(digits, rounding).divide(Decimal(top), bottom)).replace("Infinity", "inf").lower())
    return ends
