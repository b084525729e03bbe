"""Moments and entropies of signs of normal variables, on arrays. See proofs/calculus.md."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from certify.arrays import Ints
from certify.kernel.arithmetic.elementary import exp
from certify.kernel.arithmetic.intervals import Interval

MAX_THRESHOLD = 8.0
TWO_OVER_PI = 2 / Interval.outward(math.pi, math.pi)

HERMITE_TERMS, NEGLIGIBLE_TAIL = 64, 1e-7
"""When to stop a series. The tail is charged in any case."""

ENTROPY_MINORANT = ((1.771019, 0.5), (-1.079663, 0.527), (0.001788, 0.999))
"""Pairs (w, c) with H₂(Φ(u)) ≥ Σ w·exp(−c·u²) for every u. The gap is below 4e-6."""


def twice_density(t: Interval) -> Interval:
    """2φ(t)."""
    return TWO_OVER_PI.sqrt() * exp(-t.square() / 2)


def mean_sign(t: Interval) -> Interval:
    """E sign(t + z) = 2φ(t)·(t + t³/3 + t⁵/(3·5) + …), for |t| ≤ MAX_THRESHOLD."""
    square = t.square()
    term = total = t
    # After divisor 299 each term is less than half the one before, so the tail is at most the last term.
    for divisor in range(3, 300, 2):
        term = term * square / divisor
        total += term
    return (twice_density(t) * (total + Interval(-term.largest, term.largest))).clip(-1.0, 1.0)


def sign_product_moments(t: Interval, i: Ints, j: Ints, rho: Interval, poll: Callable[[], None]) -> Interval:
    """E sign(tᵢ + gᵢ)·sign(tⱼ + gⱼ) for standard normal pairs with correlations rho, by Mehler's series."""
    mean = mean_sign(t)
    lo, hi, pending = np.empty(len(i)), np.empty(len(i)), np.arange(len(i))
    total, power, unexplained = mean[i] * mean[j], rho, 1 - mean.square()
    before, hermite = Interval.of(0.0), twice_density(t)  # 2φ(t)·He(t)/√(degree!), at degrees −1 and 0
    for k in itertools.count(1):
        rest = unexplained.clip(0.0, 1.0).sqrt()
        tail = (Interval.of(power.largest) * rest.hi[i] * rest.hi[j]).hi
        going = (tail > NEGLIGIBLE_TAIL) & (k <= HERMITE_TERMS)
        done = total[~going] + Interval(-tail, tail)[~going]
        lo[pending[~going]], hi[pending[~going]] = done.lo, done.hi
        if not going.any():
            break
        poll()
        pending, i, j, rho, total, power = pending[going], i[going], j[going], rho[going], total[going], power[going]
        root = Interval.of(k).sqrt()
        coefficient = (hermite / root).clip(-rest.hi, rest.hi)
        total, power = total + coefficient[i] * coefficient[j] * power, power * rho
        unexplained -= coefficient.square()
        before, hermite = hermite * root, (t * hermite - before) / root
    return Interval(lo, hi).clip(-1.0, 1.0)


def mean_sign_entropy(mean: Interval, variance: Interval) -> Interval:
    """The lower ends bound E H₂(Φ(u)) for a normal u: the entropy of sign(u + z) once u is known."""
    total = Interval.of(0.0)
    for weight, rate in ENTROPY_MINORANT:
        widening = 1 + variance * (2 * rate)
        total += exp(-mean.square() * rate / widening) / widening.sqrt() * weight
    return total
