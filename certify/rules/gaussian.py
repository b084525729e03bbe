"""The log-determinant family: spins times random radii have less entropy than a Gaussian.

See proofs/rules/gaussian.md.
"""

import numpy as np

from certify.arrays import Floats
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.rules.rule import IsingRule
from certify.rules.sdp import dual_matrix

MAX_CENTRE = 30.0
LEAST_EIGENVALUE = 2.0**-40
"""Relative to the largest. The diagonal is raised to reach it; any value would be sound."""


class Gaussian(IsingRule, frozen=True, tag="gaussian"):
    diagonal: Floats
    centre: float | None = None  # radii are N(centre, 1) cut at 0; None makes them uniform, as Wainwright and Jordan do

    def steps(self, goal: Goal, model: Ising) -> None:
        from certify.kernel.paper_steps.gaussian import gaussian_entropy, radius_law

        n = model.n
        require_length(self.diagonal, n, "diagonal")
        require(np.isfinite(self.diagonal).all(), "`diagonal` must be finite")
        require(0 <= (self.centre or 0) <= MAX_CENTRE, f"`centre` must lie between 0 and {MAX_CENTRE:g}")
        kappa, _ = radius_law(self.centre)

        # M ≈ FFᵀ, where the spins' rows of F have nearly orthogonal columns.
        values, vectors = np.linalg.eigh(dual_matrix(model, self.diagonal, goal.budget)[:n, :n])
        shift = max(0.0, LEAST_EIGENVALUE * np.abs(values).max(initial=1.0) - values.min(initial=np.inf))
        values += shift
        factor = np.vstack((vectors * np.sqrt(values), -(model.fields @ vectors) / np.sqrt(values)))
        weights = np.clip(kappa.mid / (1 - kappa.mid) / values, 0.0, 1.0)
        gaussian_entropy(goal, factor, weights, self.centre)
