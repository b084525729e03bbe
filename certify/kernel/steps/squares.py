"""The energy is a smaller model minus squares, under which spins can be summed out. See proofs/calculus.md."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import indices, reals, require_distinct
from certify.kernel.arithmetic.elementary import exp, log_2cosh
from certify.kernel.arithmetic.floats import gamma, magnitude, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal, step
from certify.kernel.model import Ising
from certify.kernel.model.terms import require_moderate
from certify.kernel.steps.basic import on_spins

ROWS = 256
"""Of the residual, between two looks at the clock."""
UNDERFLOW = 2.0**-500
"""More than all the underflows of a residual together."""


@step
def squares(goal: Goal, factor: Floats, summed: Ints, touching: Floats, pairs: Ints, couplings: Floats) -> Goal:
    """Leads to the model with these lifted terms on the spins that are not summed, renumbered in order.

    The rows of `factor` are for the summed spins, then the others, then the constant one.
    """
    goal, model = on_spins(goal)
    require_distinct(summed, model.n, "summed")
    gone, kept = len(summed), model.n - len(summed)
    factor, touching = as_factor(factor, model, goal.budget), reals(touching, (gone,), "touching")
    require(factor.shape[1] >= gone and not np.triu(factor[:gone, :gone], 1).any(), "`factor` must be trapezoidal")
    require(np.all(touching > 0), "`touching` must be positive")
    pairs = indices(pairs, kept + 1, "pairs").reshape(-1, 2)
    goal.budget.demand(memory=32.0 * model.n**2 + 150.0 * len(pairs))
    core = Ising.of_lifted(kept, pairs, reals(couplings, (len(pairs),), "couplings"), constants=())

    order = np.append(summed, np.setdiff1d(np.arange(model.n + 1), summed))
    matrix = lifted(model)[np.ix_(order, order)]
    matrix[gone:, gone:] -= lifted(core)
    sums = two_point_sums(Interval.of(factor.diagonal()[:gone]).square(), Interval.of(touching)).sum()
    return goal._then(core, Bounds(upper=float((sums + excess(matrix, factor, goal.budget) + model.offset).hi)))


def lifted(model: Ising) -> Floats:
    """A with energy = offset + ½x̃ᵀAx̃, where x̃ is x followed by one more spin that is always +1."""
    matrix = np.pad(model.matrix(), (0, 1))
    matrix[-1, :-1] = matrix[:-1, -1] = model.fields
    return matrix


def as_factor(factor: Floats, model: Ising, budget: Budget) -> Floats:
    """A matrix of moderate numbers with a row for each lifted spin."""
    columns = np.size(factor) // (model.n + 1)
    budget.demand(memory=32.0 * model.n * (model.n + columns), work=2.0 * model.n**2 * columns)
    require_moderate(factor := reals(factor, (model.n + 1, columns), "factor"))
    return factor


def excess(matrix: Floats, factor: Floats, budget: Budget) -> float:
    """An upper bound on ½Σᵢⱼ|B + FFᵀ|ᵢⱼ, and so on ½xᵀBx + ½|Fᵀx|², for any B that rounds to the symmetric `matrix`."""
    size = 0.0
    for first in range(0, len(factor), ROWS):
        budget.poll()
        end = first + ROWS
        used = np.flatnonzero(factor[first:end].any(axis=0)).max(initial=-1) + 1
        residual = matrix[first:end, :end] + factor[first:end, :used] @ factor[:end, :used].T
        size = sum_up(size, magnitude(residual[:, :first]), up(magnitude(residual[:, first:]) / 2))
    products = Interval.of([magnitude(column) for column in factor.T]).square().sum()  # Σᵢⱼₖ|FᵢₖFⱼₖ|
    error = (products + magnitude(matrix)) * gamma(factor.shape[1] + 2) / 2
    return sum_up(size, float(error.hi), UNDERFLOW)


def two_point_sums(pivots: Interval, xi: Interval) -> Interval:
    """The upper ends bound max over s of ln Σ exp(−½(ℓx + s)²), where x = ±1 and ℓ² is the pivot."""
    decay = exp(-2 * xi)
    excess_curvature = ((1 - decay) / (1 + decay) / xi - 1 / pivots) / 2
    reach = pivots.square() - xi.square()
    # The maximum is at a field of at most ℓ². These two terms pay for ξ being to its left and to its right.
    miss = np.maximum((excess_curvature * reach).hi, (-excess_curvature * xi.square()).hi)
    return log_2cosh(xi) - xi.square() / pivots / 2 - pivots / 2 + miss
