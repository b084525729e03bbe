import math

import numpy as np
import pytest
from flint import arb

from certify.kernel.arithmetic import elementary
from certify.kernel.arithmetic.floats import TINY, UNIT
from certify.kernel.arithmetic.intervals import Interval

RANDOM = np.random.default_rng(0)
POWERS = 2.0 ** -np.arange(1, 60)
EXPONENTS = np.concatenate(
    (RANDOM.uniform(-760, 709, 1500), RANDOM.uniform(-2, 2, 1500), POWERS, -POWERS, [0, 709, 13.443197133474124])
)
POSITIVES = np.concatenate((np.exp(EXPONENTS[EXPONENTS > -744]), 1 + POWERS, 1 - POWERS, [5e-324, 1.7e308, 0.70711]))


def assert_encloses(enclosure, points, exact):
    for x, lo, hi in zip(points, enclosure.lo, enclosure.hi, strict=True):
        assert arb(lo) <= exact(arb(x)) <= arb(hi), x


def test_the_constants_for_ln_2():
    ln2 = arb(2).log()
    assert arb(float(elementary.LN2.lo)) < ln2 < arb(float(elementary.LN2.hi))
    assert abs(ln2 - elementary.LN2_NEAREST) < ln2 * UNIT
    assert abs(ln2 - elementary.LN2_HEAD - elementary.LN2_TAIL) < 1e-25
    assert (elementary.LN2_HEAD * 2**32).is_integer()


def test_exp_keeps_to_its_stated_error():
    for x, near in zip(EXPONENTS, elementary.exp_near(EXPONENTS), strict=True):
        assert abs(arb(x).exp() - near) <= arb(x).exp() * elementary.EXP_ERROR + TINY


def test_log_keeps_to_its_stated_error():
    for x, near in zip(POSITIVES, elementary.log_near(POSITIVES), strict=True):
        assert abs(arb(x).log() - near) <= arb(abs(near)) * elementary.LOG_ERROR


def test_enclosures_contain_the_true_values():
    assert_encloses(elementary.exp(EXPONENTS), EXPONENTS, arb.exp)
    assert_encloses(elementary.log(POSITIVES), POSITIVES, arb.log)
    assert_encloses(elementary.log_2cosh(EXPONENTS), EXPONENTS, lambda x: (2 * x.cosh()).log())
    chances = POSITIVES[POSITIVES < 1]
    assert_encloses(elementary.binary_entropy(chances), chances, lambda p: -p * p.log() - (1 - p) * (-p).log1p())


def test_enclosures_of_wide_intervals_reach_both_ends():
    wide = Interval(np.array([0.5, 0.5]), np.array([3.0, 3.0]))
    assert_encloses(elementary.exp(wide), [0.5, 3.0], arb.exp)
    assert_encloses(elementary.log(wide), [0.5, 3.0], arb.log)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_ends_of_the_range():
    special = np.array([-math.inf, 0.0, math.inf, math.nan, -1.0])
    np.testing.assert_equal(elementary.exp_near(special[:4]), [0, 1, math.inf, math.nan])
    np.testing.assert_equal(elementary.log_near(special), [math.nan, -math.inf, math.inf, math.nan, math.nan])
    assert_encloses(elementary.exp([709.5, 800.0]), [709.5, 800.0], arb.exp)
    assert_encloses(elementary.entropy_terms([0.0, 1.0]), [0, 0], lambda zero: zero)
