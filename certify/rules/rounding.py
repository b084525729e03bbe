"""A lower bound from the signs of a Gaussian vector. See proofs/rounding.md."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.intervals import Interval, product
from certify.kernel.arithmetic.normal import MAX_THRESHOLD, mean_sign, mean_sign_entropy, sign_product_moments
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.rules.rule import IsingRule


class Rounding(IsingRule, frozen=True, tag="rounding"):
    """The k-th spin of `order` is sign(shiftₖ + zₖ + Σ over j < k of Bₖⱼ·zⱼ), for independent standard normal z."""

    order: Ints
    shifts: Floats
    loadings: Floats  # B below its diagonal, row by row

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        n = model.n
        require_length(self.order, n, "order")
        require_distinct(self.order, n, "order")
        require_length(self.shifts, n, "shifts")
        require_length(self.loadings, n * (n - 1) // 2, "loadings")
        budget.demand(memory=80.0 * n**2 + 250.0 * len(model.pairs), work=4.0 * n**3)
        mixing = np.eye(n)
        mixing[np.tril_indices(n, -1)] = self.loadings
        covariance = product(mixing, mixing.T)
        variances = covariance[np.diag_indices(n)].clip(1.0, np.inf)
        thresholds = self.shifts / variances.sqrt()
        require(np.all(thresholds.largest <= MAX_THRESHOLD), f"a shift is over {MAX_THRESHOLD:g} standard deviations")

        i, j = np.argsort(self.order)[model.pairs].T
        correlations = (covariance[i, j] / (variances[i] * variances[j]).sqrt()).clip(-1.0, 1.0)
        energy = (sign_product_moments(thresholds, i, j, correlations, budget.poll) * model.couplings).sum()
        energy += (mean_sign(thresholds) * model.fields[self.order]).sum() + model.offset
        entropy = mean_sign_entropy(Interval.of(self.shifts), variances - 1).sum()
        return Bounds(lower=float((energy + entropy).lo))
