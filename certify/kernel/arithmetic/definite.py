"""Proofs of definiteness from the residual of a factorisation, however it was found. See proofs/definite.md."""

import numpy as np

from certify.arrays import Floats
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.intervals import Interval, product


def gram_defect(matrix: Interval | Floats, factor: Floats) -> float:
    """An upper bound on Σᵢⱼ |A − FFᵀ|ᵢⱼ for every A in `matrix`.

    Then xᵀAx ≥ |Fᵀx|² − defect whenever all |xᵢ| ≤ 1, and ⟨A, X⟩ ≥ ⟨FFᵀ, X⟩ − defect whenever all |Xᵢⱼ| ≤ 1.
    """
    total = Interval.of(0.0)
    for rows in _blocks(len(factor)):
        total += abs(Interval.of(matrix[rows]) - product(factor[rows], factor.T)).sum()
    return float(total.hi)


def psd_defect(matrix: Interval | Floats) -> float:
    """A number δ with ⟨A, X⟩ ≥ −δ for every A in `matrix` and every X ⪰ 0 with entries in [−1, 1].

    It is at rounding level for a positive semidefinite matrix, and grows with the negative eigenvalues.
    """
    matrix = Interval.of(matrix)
    if not np.isfinite(matrix.largest).all():
        return np.nan
    values, vectors = np.linalg.eigh(matrix.mid)
    # Factor A + sI. The shift costs s·tr X ≤ s·n, far less than its share of the residual would.
    shift = -float(values.min(initial=0.0))
    defect = gram_defect(matrix + shift * np.eye(len(values)), vectors * np.sqrt(values + shift))
    return float((Interval.of(shift) * len(values) + defect).hi)


def log_gram_determinant(factor: Floats) -> tuple[Interval, Interval]:
    """ln det FᵀF for an F with nearly orthogonal columns, and the squared norms of the columns.

    Ostrowski's and Hadamard's inequalities give the two ends. The lower is NaN unless FᵀF is diagonally dominant.
    """
    least, most, row_sums = np.zeros((3, factor.shape[1]))
    for rows in _blocks(factor.shape[1]):
        gram = product(factor.T[rows], factor)
        least[rows], most[rows] = gram.lo.diagonal(rows.start), gram.hi.diagonal(rows.start)
        row_sums[rows] = abs(gram).sum(axis=1).hi
    norms = Interval(least, most)
    margins = norms - (row_sums - norms)
    return log(Interval(margins.lo, norms.hi)).sum(), norms


def _blocks(size: int) -> list[slice]:
    """Runs of rows, so that the temporaries of interval arithmetic stay small."""
    return [slice(start, start + 256) for start in range(0, size, 256)]
