"""Proofs of definiteness from the residual of a factorisation, however it was found. See proofs/definite.md."""

import numpy as np

from certify.arrays import Floats
from certify.rigor.intervals import Interval, product


def gram_defect(matrix: Interval | Floats, factor: Floats) -> float:
    """An upper bound on Σᵢⱼ |A − FFᵀ|ᵢⱼ for every A in `matrix`.

    Then xᵀAx ≥ |Fᵀx|² − defect whenever all |xᵢ| ≤ 1, and ⟨A, X⟩ ≥ ⟨FFᵀ, X⟩ − defect whenever all |Xᵢⱼ| ≤ 1.
    """
    total = Interval.of(0.0)
    for start in range(0, len(factor), 256):  # by blocks of rows, so that the temporaries stay small
        rows = slice(start, start + 256)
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
