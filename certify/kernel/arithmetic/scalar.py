"""Enclosures of single real numbers, to any precision. The proofs are in proofs/scalars.md.

A `Real` is an mpmath interval with ends `.a` and `.b`. Its + - * / and whole powers accept whatever `real` does,
and an inequality is True or False only when that is certain, and otherwise None. mpmath's own exp and log can miss,
so they are never called.
"""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import cache, wraps
from typing import Any, TypeAlias

from mpmath import libmp
from mpmath.ctx_iv import MPIntervalContext

Real: TypeAlias = Any
_GUARD_BITS = 20  # affects the width of a result, never its truth
LARGEST_EXPONENT = 100_000  # beyond this, exact conversion to or from decimals is too slow
_bits = ContextVar("bits", default=136)  # each thread has its own precision, about 40 digits at first


def real(x: Any) -> Real:
    """Enclose an int, float, Fraction, decimal string or interval, rounding outward to the current precision."""
    if isinstance(x, _context.mpf):
        return +x
    if isinstance(x, float) and not math.isnan(x):
        return _context.make_mpf((libmp.from_float(x),) * 2)
    if isinstance(x, str) and abs(int(x.lower().partition("e")[2] or 0)) > LARGEST_EXPONENT:
        raise ValueError("the exponent is too large")
    top, bottom = map(int, (x, 1) if isinstance(x, int) else Fraction(x).as_integer_ratio())
    return _context.make_mpf(tuple(libmp.from_rational(top, bottom, _bits.get(), way) for way in "fc"))


def _power(x: Real, n: int) -> Real:
    if n <= 1:
        return 1 / _power(x, -n) if n < 0 else (real(1), x)[n]
    root = abs(_power(x, n >> 1))
    return root * root * x if n & 1 else root * root


def _less(x: Any, y: Any, strictly: bool) -> bool | None:
    """Ours, because mpmath's versions differ on whether an uncertain comparison is an error."""
    (x_low, x_high), (y_low, y_high) = ((z if isinstance(z, _context.mpf) else real(z))._mpi_ for z in (x, y))
    below = libmp.mpf_lt if strictly else libmp.mpf_le
    if below(x_high, y_low):
        return True
    return None if below(x_low, y_high) else False


class _Context(MPIntervalContext):
    prec = property(lambda _: _bits.get())

    def convert(self, x: Any) -> Real:
        return real(x) if hasattr(self, "j") else super().convert(x)  # mpmath builds its own constants first


_context = _Context()
_context.mpf.__pow__, _context.mpf.__rpow__ = _power, None
_context.mpf.__lt__, _context.mpf.__le__ = lambda x, y: _less(x, y, True), lambda x, y: _less(x, y, False)
_context.mpf.__gt__, _context.mpf.__ge__ = lambda x, y: _less(y, x, True), lambda x, y: _less(y, x, False)


@contextmanager
def _working_bits(bits: int) -> Iterator[None]:
    token = _bits.set(bits)
    try:
        yield
    finally:
        _bits.reset(token)


def precision(digits: int) -> AbstractContextManager[None]:
    """Work to about this many digits in this thread. Pass a result through `real` before using it at fewer."""
    return _working_bits(max(53, digits * 10 // 3 + 3))


def current_bits() -> int:
    return _bits.get()


def hull(a: Any, b: Any) -> Real:
    """The smallest interval that holds both."""
    a, b = real(a), real(b)
    return _context.make_mpf((min(a.a, b.a)._mpi_[0], max(a.b, b.b)._mpi_[1]))


def binary_size(x: Real) -> int | float:
    """The least e with |x| < 2^e, for a point x other than 0. It is 0 at 0."""
    _, mantissa, exponent, length = x._mpi_[0]
    return exponent + length if mantissa or x == 0 else math.inf


def _shift(x: Real, places: Any) -> Real:
    return _context.make_mpf(tuple(libmp.mpf_shift(end, places) for end in x._mpi_))


def _series(z: Real, ratio: Callable[[int], tuple[int, int]]) -> Real:
    """Sum t_0 = 1, t_k = t_(k-1) z p/q with (p, q) = ratio(k), for z >= 0, in exact integer arithmetic.

    Once a factor z p/q is at most 3/4, all later ones must be too.
    """
    bits = _bits.get()
    z_low, z_high = (libmp.to_int(end, way) for end, way in zip(_shift(z, bits)._mpi_, "fc", strict=True))
    low = high = low_sum = high_sum = 1 << bits
    k, (p, q) = 1, ratio(1)
    while not (high <= 4 and 4 * z_high * p <= 3 * q << bits):
        low, high = (low * z_low * p >> bits) // q, -((-high * z_high * p >> bits) // q)
        low_sum, high_sum, k = low_sum + low, high_sum + high, k + 1
        p, q = ratio(k)
    return _shift(hull(low_sum, high_sum + 3 * high), -bits)


def increasing(at_point: Callable[[Real], Real]) -> Callable[[Any], Real]:
    """Extend an increasing function from points to intervals."""

    @wraps(at_point)
    def on_interval(x: Any) -> Real:
        x = real(x)
        with _working_bits(_bits.get() + _GUARD_BITS):
            low = at_point(x.a)
            high = low if x.a == x.b else at_point(x.b)
        return hull(low, high)

    return on_interval


def sqrt(x: Any) -> Real:
    if not real(x) >= 0:
        raise ValueError("sqrt needs a number that is not negative")
    return _context.make_mpf(libmp.mpi_sqrt(real(x)._mpi_, _bits.get()))


@increasing
def exp(x: Real) -> Real:
    halvings = max(binary_size(x) + 2, 0)
    if halvings > 2000:  # far beyond any double; e^t > t is enough there
        return hull(x, math.inf) if x > 0 else hull(0, -1 / x)
    with _working_bits(_bits.get() + int(halvings)):
        value = _series(_shift(abs(x), -halvings), lambda k: (1, k))
        for _ in range(int(halvings)):
            value *= value
        return value if x >= 0 else 1 / value


def _log_near_one(x: Real) -> Real:
    s = (x - 1) / (x + 1)
    return 2 * s * _series(s**2, lambda k: (2 * k - 1, 2 * k + 1))


def atan_to_one(x: Real) -> Real:
    return x / (1 + x**2) * _series(x**2 / (1 + x**2), lambda k: (2 * k, 2 * k + 1))


@cache
def _pi_and_log_two(bits: int) -> tuple[Real, Real]:
    with _working_bits(bits + _GUARD_BITS):
        values = 4 * atan_to_one(real(1)), _log_near_one(real(2))
    return real(values[0]), real(values[1])


def pi() -> Real:
    return _pi_and_log_two(_bits.get())[0]


@increasing
def log(x: Real) -> Real:
    if not x > 0:
        raise ValueError("log needs a positive number")
    twos = binary_size((x * 0.75).b)
    return x if twos == math.inf else _log_near_one(_shift(x, -twos)) + twos * _pi_and_log_two(_bits.get())[1]


def normal_pdf(x: Any) -> Real:
    return exp(-(real(x) ** 2) / 2) / sqrt(2 * pi())


def normal_mass(x: Real) -> Real:
    """Φ(x) - 1/2, at about x² + bits terms."""
    return normal_pdf(x) * x * _series(x**2, lambda k: (1, 2 * k + 1))


@increasing
def normal_cdf(x: Real) -> Real:
    if x**2 > 2 * _bits.get():
        total, term, k = real(0), 1 / abs(x), 1
        while abs(term) > _shift(total, -_bits.get()) and k < x**2:
            total, term, k = total + term, -term * k / x**2, k + 2
        tail = normal_pdf(x) * hull(total, total + term)
        return tail if x < 0 else 1 - tail
    with _working_bits(_bits.get() + (int((x**2).b) if x < 0 else 0)):  # these bits cancel in the sum
        return 0.5 + normal_mass(x)


def to_floats(x: Any) -> tuple[float, float]:
    """Doubles (low, high) around x. An end beyond the largest double becomes that double or an infinity."""
    x, largest = real(x), sys.float_info.max
    low, high = min(float(x.a), largest), max(float(x.b), -largest)
    while not low <= x.a:
        low = math.nextafter(low, -math.inf)
    while not high >= x.b:
        high = math.nextafter(high, math.inf)
    return low, high
