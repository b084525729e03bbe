import numpy as np
import pytest
from flint import acb, arb, arb_series

from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.arithmetic.normal import ENTROPY_MINORANT, mean_sign, mean_sign_entropy, sign_product_moments

ROOT_2 = arb(2).sqrt()


def sign_entropy(u):
    p, q = (-u / ROOT_2).erfc() / 2, (u / ROOT_2).erfc() / 2
    return -p * p.log() - q * q.log()


def integral(function, start, end):
    return acb.integral(lambda x, _: function(x), start, end, rel_tol=1e-20, abs_tol=1e-25).real


def test_the_entropy_minorant_is_proved():
    """The computation that proofs/rules/rounding.md relies on: the gap is positive on all of [0, 10]."""

    def gap(at):
        u = arb_series([at, 1], prec=5)
        return sign_entropy(u) - sum(weight * (-rate * u * u).exp() for weight, rate in ENTROPY_MINORANT)

    cells = [(arb(5), arb(5))]
    while cells:
        middle, radius = cells.pop()
        step = arb(0, radius)
        try:
            c, remainder = gap(middle), gap(middle + step)[4]
            proved = c[0] + step * (c[1] + step * (c[2] + step * (c[3] + step * remainder))) > 0
        except ValueError:  # a wide cell's enclosure of a probability holds 0
            proved = False
        if not proved:
            assert radius > 1e-5, f"the minorant fails near {middle}"
            cells += [(middle - radius / 2, radius / 2), (middle + radius / 2, radius / 2)]
    assert sum(weight for weight, _ in ENTROPY_MINORANT if weight > 0) < 1.773
    assert all(rate >= 0.5 for _, rate in ENTROPY_MINORANT)


@pytest.mark.parametrize(("mean", "variance"), [(0, 0.01), (0, 1), (1.5, 0.3), (-4, 2), (3, 1e-4)])
def test_mean_entropy_is_just_below_the_integral(mean, variance):
    def density_times_entropy(g):
        return (-g * g / 2).exp() / (2 * arb.pi()).sqrt() * sign_entropy(mean + arb(variance).sqrt() * g)

    with_most_mass = sum(integral(density_times_entropy, start / 2, (start + 1) / 2) for start in range(-13, 13))
    assert 0 < with_most_mass - float(mean_sign_entropy(Interval.of(mean), Interval.of(variance)).lo) < 4e-6


def test_mean_sign():
    thresholds = np.linspace(-8, 8, 161)
    means = mean_sign(Interval.of(thresholds))
    for t, lo, hi in zip(thresholds, means.lo, means.hi, strict=True):
        assert arb(lo) <= (arb(t) / ROOT_2).erf() <= arb(hi)
        assert hi - lo < 1e-12


@pytest.mark.parametrize(("s", "t"), [(0, 0), (0.5, 0.5), (1, -2), (-3, 0.2), (7.9, 7), (5, -5)])
def test_product_moments_against_placketts_integral(s, t):
    def slope(r):  # four times the bivariate normal density at (s, t)
        return (
            2 / arb.pi() * (-(arb(s) ** 2 - 2 * r * s * t + arb(t) ** 2) / (2 * (1 - r * r))).exp() / (1 - r * r).sqrt()
        )

    rho = np.array([0, 1e-9, 1e-4, 0.1, -0.5, 0.8, -0.97, 0.999])
    first = np.zeros(len(rho), np.int64)
    moments = sign_product_moments(Interval.of([s, t]), first, first + 1, Interval.of(rho), lambda: None)
    for r, lo, hi in zip(rho, moments.lo, moments.hi, strict=True):
        assert arb(lo) <= (arb(s) / ROOT_2).erf() * (arb(t) / ROOT_2).erf() + integral(slope, 0, r) <= arb(hi)
        assert hi - lo < 3e-7 or abs(r) > 0.8
