"""Li and Risteski's relaxation, with n ln 2 as the entropy. See proofs/rules/sdp.md."""

import numpy as np

from certify.arrays import Floats
from certify.kernel.arguments import reals
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.steps.basic import trivial
from certify.kernel.steps.squares import lifted, squares
from certify.rules.rule import IsingRule

MATRICES = 9
"""How many n × n arrays a rule holds at once, LAPACK's workspace included."""


class Sdp(IsingRule, frozen=True, tag="sdp"):
    diagonal: Floats  # one entry for each spin, then one for the spin that carries the fields

    def steps(self, goal: Goal, model: Ising) -> None:
        factor, none = semidefinite_factor(model, self.diagonal, goal.budget), np.empty(0, np.int64)
        trivial(squares(goal, factor, none, np.empty(0), none, np.empty(0)))


def dual_matrix(model: Ising, diagonal: Floats, budget: Budget) -> Floats:
    """M = Diag(d) − A. Whatever d is, energy = offset + ½ tr M − ½x̃ᵀMx̃."""
    budget.demand(memory=8.0 * MATRICES * model.n**2, work=20.0 * model.n**3)
    matrix = -lifted(model)
    matrix[np.diag_indices(len(diagonal))] = diagonal
    return matrix


def semidefinite_factor(model: Ising, diagonal: Floats, budget: Budget) -> Floats:
    """F with FFᵀ ≈ M + sI, for the least s ≥ 0 that allows it. The shift costs far less than a residual would."""
    values, vectors = np.linalg.eigh(dual_matrix(model, reals(diagonal, (model.n + 1,), "diagonal"), budget))
    return vectors * np.sqrt(values - values.min(initial=0.0))
