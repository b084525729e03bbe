"""Summing spins out one by one, each under a parabola: Cholesky for Ising models. See proofs/quadratic.md."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.definite import gram_defect
from certify.kernel.arithmetic.elementary import exp, log_2cosh
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.passes.squares import MATRICES, dual_matrix, upper_bound
from certify.kernel.proof import Proof, check_all
from certify.rules.rule import IsingRule

NOT_ZERO = 2.0**-200
"""Stands in for a zero coupling of the core, whose graph must not depend on rounding. The defect pays for it."""


class Quadratic(IsingRule, frozen=True, tag="quadratic"):
    order: Ints  # the spins to sum out; the others are the core
    diagonal: Floats  # one entry for each of them, in that order
    core: list[Proof] = []  # about the model that `eliminate` leaves

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        core, cost = self.eliminate(model, budget)
        return cost + Bounds(upper=check_all(core, self.core, budget).upper)

    def eliminate(self, model: Ising, budget: Budget) -> tuple[Ising, Bounds]:
        """The core's model, and a bound on log Z minus the core's log Z."""
        require_distinct(self.order, model.n, "order")
        require_length(self.diagonal, len(self.order), "diagonal")
        gone, kept = len(self.order), model.n - len(self.order)
        budget.demand(memory=8.0 * MATRICES * model.n**2 + 40.0 * kept**2)  # the core is a complete graph
        diagonal = np.zeros(model.n + 1)
        diagonal[self.order] = self.diagonal
        order = np.append(self.order, np.setdiff1d(np.arange(model.n + 1), self.order))
        matrix = dual_matrix(model, diagonal, budget)[np.ix_(order, order)]

        # Propose M ≈ FFᵀ + S, with F lower trapezoidal and S on the core alone. Only their shapes are trusted.
        head = np.tril(np.linalg.cholesky(matrix[:gone, :gone]))
        tail = np.linalg.solve(head, matrix[:gone, gone:]).T
        rest = matrix[gone:, gone:] - tail @ tail.T
        rest = np.triu(rest) + np.triu(rest, 1).T
        rest[:kept, :kept][rest[:kept, :kept] == 0] = NOT_ZERO
        budget.poll()

        explained = Interval.of(matrix) - np.pad(rest, (gone, 0))
        defect = gram_defect(explained, np.vstack((head, tail)))
        sums = two_point_sums(Interval.of(np.diag(head)).square()).sum() - Interval.of(np.diag(rest)).sum() / 2
        i, j = np.triu_indices(kept + 1, 1)
        core = Ising.of_lifted(kept, np.column_stack((i, j)), -rest[i, j], constants=())
        return core, upper_bound(model, matrix, defect, sums)


def two_point_sums(pivots: Interval) -> Interval:
    """The upper ends bound max over s of ln Σ exp(−½(ℓx + s)²), where x = ±1 and ℓ² is the pivot."""
    xi = Interval.of(touching_points(pivots.mid))
    decay = exp(-2 * xi)
    excess_curvature = ((1 - decay) / (1 + decay) / xi - 1 / pivots) / 2
    reach = pivots.square() - xi.square()
    # The maximum is at a field of at most ℓ². These two terms pay for ξ being to its left and to its right.
    miss = np.maximum((excess_curvature * reach).hi, (-excess_curvature * xi.square()).hi)
    return log_2cosh(xi) - xi.square() / pivots / 2 - pivots / 2 + miss


def touching_points(pivots: Floats) -> Floats:
    """Roughly the largest ξ with ξ = pivot·tanh ξ, by Newton's method. Any positive ξ is sound."""
    pivots = np.maximum(pivots, 1 + 2.0**-20)
    xi = np.minimum(pivots, np.sqrt(3 * pivots * (pivots - 1)))
    for _ in range(4):
        tanh = np.tanh(xi)
        xi -= (xi - pivots * tanh) / (1 - pivots * (1 - tanh * tanh))
    return np.maximum(xi, 2.0**-10)
