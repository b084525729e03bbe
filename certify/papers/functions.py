"""Enclosures of the papers' entropy functions, and of sin. The proofs are in proofs/audit.md."""

import math
from fractions import Fraction
from functools import lru_cache
from itertools import count

from certify.kernel.arithmetic.scalar import (
    Real,
    current_bits,
    exp,
    hull,
    log,
    normal_cdf,
    normal_pdf,
    pi,
    real,
    sqrt,
    to_floats,
)


def meet(x: Real, y: Real) -> Real:
    """What two enclosures of one number have in common."""
    return hull(max(x.a, y.a), min(x.b, y.b))


def _negligible() -> Real:
    """Where a series is cut. The remainder is added in any case, so this affects only the width."""
    return real(2) ** (8 - current_bits())


def sin(x: Real) -> Real:
    x = real(x)
    if not (abs(x) < 1e100 and x.delta < 2):
        return hull(-1, 1)
    reduced = x.mid - 2 * pi() * round(float((x.mid / pi() / 2).mid))
    total, term, k, small = real(0), reduced, 1, _negligible()
    if not abs(reduced) < 10:
        return hull(-1, 1)
    while not abs(term) < small:
        total, term, k = total + term, -term * reduced**2 / ((k + 1) * (k + 2)), k + 2
    return meet(total + hull(-1, 1) * (abs(term) + abs(x - x.mid)), hull(-1, 1))


def _coin_entropy(p: Real) -> Real:
    return -p * log(p) - (1 - p) * log(1 - p)


def spin_bits(mean: Real) -> Real:
    """The entropy in bits of one spin with this mean; exact at means 0 and ±1."""
    size = abs(real(mean))
    if not size <= 1:
        raise ValueError("the mean of a spin lies between -1 and 1")
    return hull(*(1 - m if m in (0, 1) else _coin_entropy((1 - m) / 2) / log(2) for m in (size.a, size.b)))


def sharp_entropy(beta: Real) -> Real:
    """h(β) = E H(2Φ(g/√β) − 1): the least entropy per spin of sign(N(0, Σ + βI)). It increases to ln 2."""
    beta = real(beta)
    if not beta >= 0:
        raise ValueError("h needs a number that is not negative")
    low = _sharp_entropy_at(min(beta.a, real(1e250)), current_bits())
    return meet(hull(low, _sharp_entropy_at(beta.b, current_bits()) if beta <= 1e250 else 1), hull(0, log(2)))


@lru_cache(maxsize=256)
def _sharp_entropy_at(beta: Real, bits: int) -> Real:
    """The trapezoid rule on ∫ √β φ(√β x) f(x) dx, where f is analytic and at most 4 on the strip |Im x| ≤ 1."""
    if beta == 0:
        return beta
    rough, nats = to_floats(beta)[1], 0.7 * bits
    strip = min(1.0, math.sqrt(2 * nats / rough))
    step = 2.0 ** math.floor(math.log2(2 * math.pi * strip / (nats + rough * strip**2 / 2)))  # so nodes are shared
    aliasing = 8 * exp(beta * strip * strip / 2) / (exp(2 * pi() * strip / step) - 1)
    ratio = exp(-beta * step * step / 2)
    total, weight, decay, small = log(2) / 2, real(1), ratio**2, _negligible()
    for k in count(1):
        weight, ratio = weight * ratio, ratio * decay
        term = weight * _sign_entropy(k * step, bits)
        total += term
        if term.a < small:
            break
    return 2 * step * sqrt(beta / (2 * pi())) * total + hull(-aliasing, aliasing + term)


@lru_cache(maxsize=16384)
def _sign_entropy(x: float, bits: int) -> Real:
    """f(x), the entropy of sign(x + g). `bits` is the current precision, and part of the cache's key."""
    return _coin_entropy(normal_cdf(-x))


def truncated_entropy(threshold: Real) -> Real:
    """η(T) = E H(g/T clipped to [−1, 1]), from Taylor's series of the normal density."""
    threshold = real(threshold)
    if not (threshold >= 0 and threshold <= 6):
        raise ValueError("eta is computed for numbers between 0 and 6")
    total, coefficient, odd_sum, small = real(0), 2 * threshold * normal_pdf(0), Fraction(0), _negligible()
    for j in count():
        odd_sum += Fraction(1, 2 * j + 1)
        term = coefficient * (odd_sum / ((2 * j + 1) * (2 * j + 2)))
        if abs(term) < small:
            break
        total, coefficient = total + term, -coefficient * threshold**2 / (2 * j + 2)
    return hull(total, total + term)
