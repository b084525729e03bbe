"""The log-determinant family: spins times random radii have less entropy than a Gaussian. See proofs/gaussian.md."""

from functools import lru_cache

import numpy as np

from certify.arrays import Floats
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic import scalar
from certify.kernel.arithmetic.definite import gram_defect, log_gram_determinant
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.passes.squares import dual_matrix, upper_bound
from certify.rules.rule import IsingRule

MAX_CENTRE = 30.0
LEAST_EIGENVALUE = 2.0**-40
"""Relative to the largest. The diagonal is raised to reach it; any value would be sound."""


class Gaussian(IsingRule, frozen=True, tag="gaussian"):
    diagonal: Floats
    centre: float | None = None  # radii are N(centre, 1) cut at 0; None makes them uniform, as Wainwright and Jordan do

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        n = model.n
        require_length(self.diagonal, n, "diagonal")
        require(np.isfinite(self.diagonal).all(), "`diagonal` must be finite")
        kappa, entropy_gap = radius_law(self.centre)

        # Propose M ≈ FFᵀ, where the spins' rows of F have nearly orthogonal columns. Nothing here is trusted.
        matrix = dual_matrix(model, self.diagonal, budget)
        values, vectors = np.linalg.eigh(matrix[:n, :n])
        shift = max(0.0, LEAST_EIGENVALUE * np.abs(values).max(initial=1.0) - values.min(initial=np.inf))
        values += shift
        factor = np.vstack((vectors * np.sqrt(values), -(model.fields @ vectors) / np.sqrt(values)))
        matrix[np.diag_indices(n + 1)] = np.append(self.diagonal + shift, factor[n] @ factor[n])
        weights = np.clip(kappa.mid / (1 - kappa.mid) / values, 0.0, 1.0)
        budget.poll()

        # With G the spins' rows of F, Λ = G Diag(weights) Gᵀ / κ has κΛ ⪯ GGᵀ.
        log_determinant, column_norms = log_gram_determinant(factor[:n])
        log_determinant += log(weights).sum() - log(kappa) * n
        trace = (column_norms * weights).sum() / kappa
        entropy = ((1 - kappa) * trace - log_determinant - n) / 2 + entropy_gap * n
        return upper_bound(model, matrix, gram_defect(matrix, factor), entropy)


@lru_cache(maxsize=1024)
def radius_law(centre: float | None) -> tuple[Interval, Interval]:
    """For radii r scaled to E r² = 1: κ = (E r)², and the entropy gap ½ ln 2πe − h(r)."""
    if centre is None:
        kappa, gap = scalar.real(3) / 4, (scalar.log(2 * scalar.pi() / 3) + 1) / 2
    else:
        require(0 <= centre <= MAX_CENTRE, f"`centre` must lie between 0 and {MAX_CENTRE:g}")
        t = scalar.real(centre)
        mass = scalar.normal_cdf(t)
        mills = scalar.normal_pdf(t) / mass
        second_moment = 1 + t * (t + mills)
        kappa, gap = (t + mills) ** 2 / second_moment, (scalar.log(second_moment) + t * mills) / 2 - scalar.log(mass)
    return Interval.outward(*scalar.to_floats(kappa)), Interval.outward(*scalar.to_floats(gap))
