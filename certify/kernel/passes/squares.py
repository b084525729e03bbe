"""The step that the semidefinite rules share: the energy as a constant minus a square. See proofs/sdp.md."""

import numpy as np

from certify.arrays import Floats
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising

MATRICES = 9
"""How many n × n arrays a rule holds at once, LAPACK's workspace included."""


def lifted(model: Ising) -> Floats:
    """A with energy = offset + ½x̃ᵀAx̃, where x̃ is x followed by one more spin that is always +1."""
    matrix = np.pad(model.matrix(), (0, 1))
    matrix[-1, :-1] = matrix[:-1, -1] = model.fields
    return matrix


def dual_matrix(model: Ising, diagonal: Floats, budget: Budget) -> Floats:
    """M = Diag(d) − A, exactly. Whatever d is, energy = offset + ½ tr M − ½x̃ᵀMx̃."""
    budget.demand(memory=8.0 * MATRICES * model.n**2, work=20.0 * model.n**3)
    matrix = -lifted(model)
    matrix[np.diag_indices(len(diagonal))] = diagonal
    return matrix


def upper_bound(model: Ising, matrix: Floats, defect: float, rest: Interval) -> Bounds:
    """offset + ½(tr M + defect) + rest."""
    return Bounds(upper=float(((Interval.of(np.diag(matrix)).sum() + defect) / 2 + rest + model.offset).hi))
