"""Ising parameters that maximise a lower bound on the likelihood: log Z is replaced by a convex upper bound.

The bound is a function of M = Diag(d) − A, where A holds the couplings and fields, and its slope in A is the moment
matrix of the relaxation. One descent over d and A together therefore matches those moments to the data's.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.solvers.descent import Point, minimise
from certify.solvers.relaxations.dual import Relaxation

ACCURACY = 1e-13
"""Nats for each row and spin."""


def fitted(spins: Floats, pairs: Ints, relaxation: Relaxation, ridge: float, budget: Budget) -> tuple[Floats, Floats]:
    """The couplings of the pairs, and the fields. `ridge` times half their squares is charged to the whole data."""
    rows, n = spins.shape
    i, j = np.vstack((pairs, np.column_stack((np.arange(n), np.full(n, n))))).T
    lifted = np.pad(spins, ((0, 0), (0, 1)), constant_values=1.0)
    observed, penalty = (lifted.T @ lifted)[i, j] / rows, ridge / rows

    def evaluate(variables: Floats) -> Point | None:
        diagonal, weights = variables[:n], variables[n:]
        matrix = np.diag(np.append(diagonal, 0.0))
        matrix[i, j] = matrix[j, i] = -weights
        optimum = relaxation(matrix)
        if optimum is None or not np.isfinite(optimum.value):
            return None
        value = optimum.value + weights @ (penalty * weights / 2 - observed)
        slopes = (1 - optimum.moments.diagonal()[:n]) / 2, optimum.moments[i, j] - observed + penalty * weights
        return Point(variables, value, np.concatenate(slopes), lambda: np.copy)

    start = evaluate(np.append(np.full(n, 0.75), np.zeros(len(i))))
    assert start is not None
    weights = minimise(evaluate, start, budget, ACCURACY * n, steps=100_000).at[n:]
    return weights[: len(pairs)], weights[len(pairs) :]
