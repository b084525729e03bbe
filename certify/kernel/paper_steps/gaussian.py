"""Spins times random radii have less entropy than a Gaussian. See proofs/paper-steps.md."""

import math
from functools import lru_cache

import numpy as np

from certify.arrays import Floats
from certify.errors import require
from certify.kernel.arguments import reals
from certify.kernel.arithmetic import scalar
from certify.kernel.arithmetic.elementary import (
    log,
)
from certify.kernel.arithmetic.intervals import Interval, product
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal, step
from certify.kernel.steps.basic import on_spins
from certify.kernel.steps.squares import ROWS, as_factor, excess, lifted


@step
def gaussian_entropy(goal: Goal, factor: Floats, weights: Floats, centre: float | None) -> None:
    """With G the spins' rows of `factor`, Λ = G Diag(weights) Gᵀ / κ has κΛ ⪯ GGᵀ."""
    goal, model = on_spins(goal)
    n, (kappa, entropy_gap) = model.n, radius_law(None if centre is None else float(centre))
    factor, weights = as_factor(factor, model, goal.budget), reals(weights, (n,), "weights")
    require(factor.shape[1] == n and np.all((weights >= 0) & (weights <= 1)), "each column needs a weight from 0 to 1")
    log_determinant, column_norms = log_gram_determinant(factor[:n], goal.budget)
    log_determinant += log(weights).sum() - log(kappa) * n
    trace = (column_norms * weights).sum() / kappa
    entropy = ((1 - kappa) * trace - log_determinant - n) / 2 + entropy_gap * n
    goal._close(Bounds(upper=float((entropy + excess(lifted(model), factor, goal.budget) + model.offset).hi)))


@lru_cache(maxsize=1024)
def radius_law(centre: float | None) -> tuple[Interval, Interval]:
    """For radii r scaled to E r² = 1: κ = (E r)², and the entropy gap ½ ln 2πe − h(r)."""
    if centre is None:
        kappa, gap = scalar.real(3) / 4, (scalar.log(2 * scalar.pi() / 3) + 1) / 2
    else:
        require(0 <= centre < math.inf, "`centre` must be finite and not negative")
        t = scalar.real(centre)
        mass = scalar.normal_cdf(t)
        mills = scalar.normal_pdf(t) / mass
        second_moment = 1 + t * (t + mills)
        kappa, gap = (t + mills) ** 2 / second_moment, (scalar.log(second_moment) + t * mills) / 2 - scalar.log(mass)
    return Interval.outward(*scalar.to_floats(kappa)), Interval.outward(*scalar.to_floats(gap))


def log_gram_determinant(factor: Floats, budget: Budget) -> tuple[Interval, Interval]:
    """ln det FᵀF for an F with nearly orthogonal columns, and the squared norms of the columns.

    Ostrowski's and Hadamard's inequalities give the two ends. The lower is NaN unless FᵀF is diagonally dominant.
    """
    least, most, row_sums = np.zeros((3, factor.shape[1]))
    for first in range(0, factor.shape[1], ROWS):
        budget.poll()
        rows = slice(first, first + ROWS)
        gram = product(factor.T[rows], factor)
        least[rows], most[rows] = gram.lo.diagonal(first), gram.hi.diagonal(first)
        row_sums[rows] = abs(gram).sum(axis=1).hi
    norms = Interval(least, most)
    margins = norms - (row_sums - norms)
    return log(Interval(margins.lo, norms.hi)).sum(), norms
