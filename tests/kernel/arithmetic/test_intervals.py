import ctypes
import math
import operator
import platform
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from certify.errors import Rejected
from certify.kernel.arithmetic import floats
from certify.kernel.arithmetic.intervals import Interval, product

numbers = st.floats(-1e150, 1e150) | st.floats(-3, 3) | st.floats(-1e-300, 1e-300)
intervals = st.tuples(numbers, numbers).map(lambda ends: Interval(*map(np.array, sorted(ends))))


def holds(interval, value):
    return float(interval.lo) <= value <= float(interval.hi)


@settings(max_examples=300)
@given(intervals, intervals, st.sampled_from([operator.add, operator.sub, operator.mul, operator.truediv]))
def test_operations_enclose_the_exact_results(a, b, operation):
    with np.errstate(over="ignore"):
        result = operation(a, b)
    if operation is operator.truediv and b.lo <= 0 <= b.hi:
        assert np.isnan(result.lo)
        assert np.isnan(result.hi)
        return
    for x in (a.lo, a.hi):
        for y in (b.lo, b.hi):
            assert holds(result, operation(Fraction(float(x)), Fraction(float(y))))


@given(intervals, numbers)
def test_unary_and_reflected_operations(a, number):
    for x in map(Fraction, (float(a.lo), float(a.mid), float(a.hi), float(np.clip(0, a.lo, a.hi)))):
        assert holds(a.square(), x * x)
        assert holds(abs(a), abs(x))
        assert holds(number - a, Fraction(number) - x)
        assert abs(x - Fraction(float(a.mid))) <= float(a.radius)
        root = abs(a).sqrt()
        assert Fraction(float(root.lo)) ** 2 <= abs(x) <= Fraction(float(root.hi)) ** 2


@given(st.lists(st.tuples(numbers, numbers), max_size=40))
@example([(1.0, 1.0)] + [(2.0**-53, 1.0)] * 6)  # every addition loses its term
@example([(1e-200, 1e-200)] * 9)
def test_sums_and_products_enclose_the_exact_results(pairs):
    a, b = np.array(pairs).reshape(-1, 2).T
    assert holds(product(a, b), sum(Fraction(x) * Fraction(y) for x, y in pairs))
    assert holds(Interval.of(a).sum(), sum(map(Fraction, a)))
    assert floats.magnitude(a) >= sum(map(Fraction, abs(a)))
    assert floats.sum_up(*a) >= sum(map(Fraction, a))


def test_a_long_sum_that_loses_every_term():
    column = np.tile([[1.0], [0.0]], (500, 2))
    column[1:] = 2.0**-53
    assert holds(Interval.of(column).sum(axis=0)[0], 1 + Fraction(999, 2**53))


def test_a_sum_near_overflow_gives_no_finite_end():
    with np.errstate(all="ignore"):
        total = Interval.of([sys.float_info.max, -1e292]).sum()
    assert not np.isfinite([total.lo, total.hi]).any()


@given(st.integers(0, 2**50))
def test_gamma(count):
    assert floats.gamma(count) >= Fraction(count, 2**53 - count)


@pytest.mark.parametrize("text", ["0.1", "1e-320", "3e-330", "9007199254740993", "-1.00000000000000011"])
def test_a_decimal_is_within_one_rounding_of_its_double(text):
    assert abs(Fraction(text) - Fraction(float(text))) <= floats.rounding_error(float(text))
    assert floats.down(float(text)) <= Fraction(text) <= floats.up(float(text))


def test_nan_survives_every_operation():
    nan, one = Interval.of(math.nan), Interval.of(1.0)
    for result in (nan + 1, one - nan, one * nan, one / nan, abs(nan), nan.square(), nan.clip(0, 1), nan.sum()):
        assert np.isnan([result.lo, result.hi]).all()


@pytest.mark.skipif(platform.machine() != "x86_64" or platform.libc_ver()[0] != "glibc", reason="needs glibc's fenv")
@pytest.mark.parametrize(
    ("bits", "reason"), [(0x2000, "round"), (0x4000, "round"), (0x6000, "round"), (0x8000, "flush"), (0x40, "flush")]
)
def test_an_unusual_floating_point_mode_is_refused(bits, reason):
    libm, usual = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    libm.fesetenv((ctypes.c_uint32 * 8)(*usual[:7], usual[7] | bits))  # the last word is MXCSR
    try:
        with pytest.raises(Rejected, match=reason):
            floats.require_ieee()
    finally:
        libm.fesetenv(usual)
    floats.require_ieee()


@pytest.mark.parametrize("values", [np.full(100_000, 0.577, np.float32), np.full(3, 2**31 + 1, np.int64) * 2])
def test_products_of_other_types_are_done_in_doubles(values):
    assert holds(product(values, values), len(values) * Fraction(values[0].item()) ** 2)
