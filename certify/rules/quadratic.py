"""Summing spins out one by one, each under a parabola: Cholesky for Ising models. See proofs/rules/quadratic.md."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.squares import squares
from certify.rules.rule import IsingRule, prove_all
from certify.rules.sdp import MATRICES, dual_matrix

NOT_ZERO = 2.0**-200
"""Stands in for a zero coupling of the core, whose graph must not depend on rounding. The residual pays for it."""


class Quadratic(IsingRule, frozen=True, tag="quadratic"):
    order: Ints  # the spins to sum out; the others are the core
    diagonal: Floats  # one entry for each of them, in that order
    core: list[Proof] = []  # about the model that `eliminate` leaves

    def steps(self, goal: Goal, model: Ising) -> None:
        prove_all(self.eliminate(goal, model), self.core)

    def eliminate(self, goal: Goal, model: Ising) -> Goal:
        """The goal on the core."""
        require_distinct(self.order, model.n, "order")
        require_length(self.diagonal, len(self.order), "diagonal")
        gone, kept = len(self.order), model.n - len(self.order)
        goal.budget.demand(memory=8.0 * MATRICES * model.n**2 + 40.0 * kept**2)  # the core is a complete graph
        diagonal = np.zeros(model.n + 1)
        diagonal[self.order] = self.diagonal
        order = np.append(self.order, np.setdiff1d(np.arange(model.n + 1), self.order))
        matrix = dual_matrix(model, diagonal, goal.budget)[np.ix_(order, order)]

        # M ≈ FFᵀ + S, with F lower trapezoidal and S on the core alone.
        head = np.linalg.cholesky(matrix[:gone, :gone])
        tail = np.linalg.solve(head, matrix[:gone, gone:]).T
        rest = matrix[gone:, gone:] - tail @ tail.T
        rest[:kept, :kept][rest[:kept, :kept] == 0] = NOT_ZERO
        pairs, touching = np.column_stack(np.triu_indices(kept + 1, 1)), touching_points(head.diagonal() ** 2)
        return squares(goal, np.vstack((head, tail)), self.order, touching, pairs, -rest[tuple(pairs.T)])


def touching_points(pivots: Floats) -> Floats:
    """Roughly the largest ξ with ξ = pivot·tanh ξ, by Newton's method. Any positive ξ is sound."""
    pivots = np.maximum(pivots, 1 + 2.0**-20)
    xi = np.minimum(pivots, np.sqrt(3 * pivots * (pivots - 1)))
    for _ in range(4):
        tanh = np.tanh(xi)
        xi -= (xi - pivots * tanh) / (1 - pivots * (1 - tanh * tanh))
    return np.maximum(xi, 2.0**-10)
