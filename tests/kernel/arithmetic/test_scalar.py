"""The scalar layer against Arb."""

import itertools
import math
import operator
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st

from certify.kernel.arithmetic import scalar
from certify.kernel.arithmetic.scalar import exp, hull, pi, precision, real, to_floats
from certify.papers import reals
from certify.papers.reals import to_decimals

FUNCTIONS = {
    "exp": (arb.exp, -1e6, 1e6),
    "log": (arb.log, 5e-324, 1e308),
    "sqrt": (arb.sqrt, 0, 1e308),
    "atan": (arb.atan, -1e308, 1e308),
    "asin": (arb.asin, -1, 1),
    "erf": (arb.erf, -30, 30),
    "normal_cdf": (lambda x: (-x / arb(2).sqrt()).erfc() / 2, -30, 30),
    "normal_pdf": (lambda x: (-x * x / 2).exp() / (2 * arb.pi()).sqrt(), -30, 30),
}


@pytest.fixture(autouse=True, scope="module")
def _precise_oracle():
    with ctx.workprec(4000):
        yield


def ends(x):
    return [arb((-1) ** sign * int(mantissa)) * arb(2) ** exponent for sign, mantissa, exponent, _ in x._mpi_]


def assert_encloses(x, truth, digits):
    low, high = ends(x)
    assert low <= truth <= high
    assert high - low <= abs(truth) * arb(10) ** -digits


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=100, derandomize=True, deadline=None)
@given(data=st.data(), digits=st.sampled_from([15, 40, 100]))
def test_points_are_enclosed_tightly_and_intervals_hold_their_points(name, data, digits):
    oracle, low, high = FUNCTIONS[name]
    a, x, b = sorted(data.draw(st.floats(low, high)) for _ in range(3))
    with precision(digits):
        function = getattr(scalar if hasattr(scalar, name) else reals, name)
        assert_encloses(function(x), oracle(arb(x)), digits - 3)
        wide = ends(function(hull(a, b)))
    assert wide[0] <= oracle(arb(x)) <= wide[1]


@pytest.mark.parametrize("digits", [15, 38])
def test_the_inputs_on_which_mpmath_misses(digits):
    with precision(digits):
        for k in range(1, 53):
            assert_encloses(exp(2.0**-k), arb(2.0**-k).exp(), digits)
            assert_encloses(scalar.log(1 + 2.0**-k), arb(1 + 2.0**-k).log(), digits)
        assert_encloses(exp(13.443197133474124), arb(13.443197133474124).exp(), digits)
        assert_encloses(pi(), arb.pi(), digits)


@pytest.mark.parametrize(
    ("function", "x"),
    [(scalar.log, 0), (scalar.log, hull(-1, 2)), (scalar.sqrt, hull(-1e-300, 1)), (reals.asin, 1.0000001)]
    + [(real, bad) for bad in (math.nan, "nan", "1e999999999", "two")],
)
def test_outside_the_domain(function, x):
    with pytest.raises(ValueError, match=r"."):
        function(x)


def test_infinite_and_huge_arguments():
    line = hull(-math.inf, math.inf)
    assert to_floats(exp(line)) == (0, math.inf)
    assert to_floats(scalar.normal_cdf(line)) == (0, 1)
    assert to_floats(scalar.log(hull(1, math.inf))) == (0, math.inf)
    assert to_floats(exp(1e308)) == (sys.float_info.max, math.inf)
    assert to_floats(exp(-exp(1e308))) == (0, 5e-324)
    assert to_decimals(-exp(1e308), 2) == ["-inf", "-1.7e+308"]


def test_conversions_round_outward():
    assert to_floats("0.1") == (math.nextafter(0.1, 0), 0.1)
    assert to_floats(np.int64(2**53 + 1)) == (2**53, 2**53 + 2)
    assert to_floats("7e-324") == (5e-324, 1e-323)
    assert to_decimals(real(-1) * Fraction(2, 3), 3) == ["-0.667", "-0.666"]
    assert to_decimals("1e-400", 2) == ["9.9e-401", "1.1e-400"]


@pytest.mark.parametrize("compare", [operator.lt, operator.le, operator.gt, operator.ge])
def test_an_inequality_is_none_unless_all_points_agree(compare):
    spans = list(itertools.combinations_with_replacement([-math.inf, 0, 1, 2, math.inf], 2))
    for x, y in itertools.product(spans, spans):
        answers = set(itertools.starmap(compare, itertools.product(x, y)))
        assert compare(hull(*x), hull(*y)) is (answers.pop() if len(answers) == 1 else None)
    assert compare(Fraction(1, 3), hull(0, 1)) is None
    assert compare(hull(0, 1), 0.5) is None


def test_only_whole_powers():
    assert to_floats(hull(-2, 1) ** 2) == (0, 4)
    assert to_floats(real(-2) ** -3) == (-0.125, -0.125)
    for exponent in (0.5, 2.5):
        with pytest.raises(TypeError):
            real(2) ** exponent


def test_precision_belongs_to_the_thread():
    def third():
        return real(1) / 3

    before = third()
    with precision(15), ThreadPoolExecutor(1) as pool:
        assert pool.submit(third).result() == before != third()
    assert third() == before


def test_a_longer_number_is_safe_to_add_once_it_has_been_through_real():
    """mpmath alone rounds this sum up to 1, which is below it."""
    with precision(100):
        long = real(1 - Fraction(1, 2**300))
    assert (real(long) + (Fraction(1, 2**280) + Fraction(1, 2**410))).b > 1
