"""Any law on the spins gives a lower bound: its entropy plus its mean energy. See proofs/calculus.md."""

import math
from typing import Any, cast

import numpy as np

from certify.arrays import Bools, Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import probabilities, reals, require_distinct, require_length
from certify.kernel.arithmetic.elementary import (
    LN2,
    entropy_terms,
    exp,
    exp_series,
    log_2cosh,
)
from certify.kernel.arithmetic.floats import TINY, UNIT, gamma, magnitude, rounding_error, sum_up, up
from certify.kernel.arithmetic.intervals import Interval, product
from certify.kernel.arithmetic.normal import MAX_THRESHOLD, mean_sign, mean_sign_entropy, sign_product_moments
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal, step
from certify.kernel.model import Ising
from certify.kernel.model.factors import PART
from certify.kernel.steps.basic import on_spins

PI = Interval.outward(math.pi, math.pi)
SQUARINGS, WIDEST_ANGLE = 6, 22.0
MOST_WAVES = 1000
WAVE_ERROR = 2**14 * UNIT
"""In a mean cosine, for each leg and each multiple of the frequency."""


@step
def product_law(goal: Goal, shares: Ints) -> None:
    """The spins are independent, and each has two shares."""
    goal, model = on_spins(goal)
    value, _ = _mean_field(model, shares, np.ones(model.n, bool), goal.budget)
    goal._close(Bounds(lower=float(value.lo)))


@step
def summed_layer(goal: Goal, shares: Ints, summed: Ints, frequency: float, waves: int) -> None:
    """Spins that are not neighbours are summed out, under a product law for the others."""
    goal, model = on_spins(goal)
    require_distinct(summed, model.n, "summed")
    require(0 <= waves <= MOST_WAVES and 1e-6 <= frequency <= 10, "the waves are out of range")
    goal.budget.demand(memory=200 * (len(model.pairs) + model.n))
    kept = np.ones(model.n, bool)
    kept[summed] = False
    require(np.all(kept[model.pairs].any(axis=1)), "the summed spins must not be neighbours")
    value, means = _mean_field(model, shares, kept, goal.budget)

    # The local field of a summed spin is Σ weight·spin over its legs. Its own field is a leg whose spin is +1.
    outside = ~kept[model.pairs].all(axis=1)
    i, j = model.pairs[outside].T
    centres = np.append(summed, np.where(kept[i], j, i))
    legs, counts = np.argsort(centres, kind="stable"), np.bincount(centres, minlength=model.n)[~kept]
    weights = np.append(model.fields[summed], model.couplings[outside])[legs]
    means = np.append(np.ones(len(summed)), means[np.where(kept[i], i, j)])[legs]
    by_waves = _by_waves(float(frequency) * weights, means, counts, float(frequency), waves, goal.budget)
    gains = np.fmax(_at_mean(weights, means, counts).lo, by_waves.lo)
    goal._close(Bounds(lower=float((value + Interval.of(gains).sum()).lo)))


@step
def gaussian_signs(goal: Goal, order: Ints, shifts: Floats, loadings: Floats) -> None:
    """The k-th spin of `order` is sign(shiftₖ + zₖ + Σ over j < k of Bₖⱼ·zⱼ), for independent standard normal z."""
    goal, model = on_spins(goal)
    n = model.n
    require_length(order, n, "order")
    require_distinct(order, n, "order")
    shifts, loadings = reals(shifts, (n,), "shifts"), reals(loadings, (n * (n - 1) // 2,), "loadings")
    goal.budget.demand(memory=80.0 * n**2 + 250.0 * len(model.pairs), work=4.0 * n**3)
    mixing = np.eye(n)
    mixing[np.tril_indices(n, -1)] = loadings
    covariance = product(mixing, mixing.T)
    variances = covariance[np.diag_indices(n)].clip(1.0, np.inf)
    thresholds = shifts / variances.sqrt()
    require(np.all(thresholds.largest <= MAX_THRESHOLD), f"a shift is over {MAX_THRESHOLD:g} standard deviations")

    i, j = np.argsort(order)[model.pairs].T
    correlations = (covariance[i, j] / (variances[i] * variances[j]).sqrt()).clip(-1.0, 1.0)
    energy = (sign_product_moments(thresholds, i, j, correlations, goal.budget.poll) * model.couplings).sum()
    energy += (mean_sign(thresholds) * model.fields[order]).sum() + model.offset
    entropy = mean_sign_entropy(Interval.of(shifts), variances - 1).sum()
    goal._close(Bounds(lower=float((energy + entropy).lo)))


def _mean_field(model: Ising, shares: Ints, kept: Bools, budget: Budget) -> tuple[Interval, Floats]:
    """The entropy of the kept spins plus the mean of the terms among them, and the means, which are 0 elsewhere."""
    budget.demand(memory=100.0 * model.n + 48.0 * len(model.pairs) + 160.0 * min(2 * model.n, PART))
    laws, means, value = probabilities(shares, model.states[kept]), np.zeros(model.n), Interval.of(model.offset)
    means[kept] = laws[1::2] - laws[::2]
    for first in range(0, len(laws), PART):
        budget.poll()
        value += entropy_terms(laws[first : first + PART]).sum()
    i, j = model.pairs.T
    return value + weighted_sum(model.fields, means, 1) + weighted_sum(model.couplings, means[i] * means[j], 2), means


def weighted_sum(energies: Floats, weights: Floats, factors: int) -> Interval:
    """Σ energy·weight, where each weight is the rounded product of at most so many numbers in [−1, 1]."""
    terms = energies * weights
    underflow = up(magnitude(energies) * (2 * factors * TINY))
    return Interval.of(terms).sum() + Interval.around(0.0, sum_up(rounding_error(terms, factors), underflow))


def _by_waves(angles: Floats, means: Floats, counts: Ints, frequency: float, waves: int, budget: Budget) -> Interval:
    """Its lower ends are below E ln 2cosh of each local field, or NaN."""
    starts = starts_of(counts)[:-1]
    small = np.where(np.abs(angles) <= WIDEST_ANGLE, angles, np.nan) / 2**SQUARINGS
    turn: Any = exp_series(cast(Floats, 1j * small))
    for _ in range(SQUARINGS):
        turn = turn * turn
    stride, gain = turn * turn, LN2 + np.zeros(len(counts))
    for odd in range(1, 2 * waves, 2):
        budget.poll()
        cosine = np.multiply.reduceat(turn.real + 1j * (means * turn.imag), starts).real
        growth = exp(PI * frequency * (odd / 2))
        gain += (1 - Interval.around(cosine, WAVE_ERROR * odd * counts)) * 4 / (odd * (growth - 1 / growth))
        turn = turn * stride
    return gain


def _at_mean(weights: Floats, means: Floats, counts: Ints) -> Interval:
    """ln 2cosh of each mean local field, which by Jensen's inequality is a lower bound too."""
    starts = starts_of(counts)[:-1]
    error = gamma(4 * int(counts.max(initial=0))) * (1 + np.add.reduceat(np.abs(weights), starts))
    return log_2cosh(Interval.around(np.add.reduceat(weights * means, starts), error))
