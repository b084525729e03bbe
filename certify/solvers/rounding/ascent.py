"""The bound of the rule `rounding` in plain floats, with its gradient."""

import math
import statistics
from functools import partial

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.arithmetic.normal import ENTROPY_MINORANT, HERMITE_TERMS, MAX_THRESHOLD
from certify.kernel.model import Ising
from certify.machine import here
from certify.rules.rounding import Rounding
from certify.solvers.descent import Point, Preconditioner

_REACH = MAX_THRESHOLD - 0.1


class Ascent:
    """The variables are the shifts, then the whole matrix of loadings, in the order of the witness."""

    def __init__(self, model: Ising, order: Ints, means: Floats) -> None:
        self.model, self.order = model, order
        self.i, self.j = np.argsort(self.order)[self.model.pairs].T
        self.below = np.tri(self.model.n, k=-1)
        self.seconds = 0.0
        shifts = list(map(statistics.NormalDist().inv_cdf, np.clip((1 + means[self.order]) / 2, 1e-14, 1 - 1e-14)))
        self.point = self.evaluate(np.append(shifts, 0 * self.below))

    def evaluate(self, variables: Floats) -> Point:
        """Minus the bound, with its gradient."""
        started, n, i, j = here().clock.now(), self.model.n, self.i, self.j
        shifts, mixing = variables[:n], variables[n:].reshape(n, n) + np.eye(n)
        variances = np.einsum("ij,ij->i", mixing, mixing)
        deviations = np.sqrt(variances)
        t, unit_rows = shifts / deviations, mixing / deviations[:, None]
        rho = (unit_rows @ unit_rows.T).take(i * n + j)
        energy, by_t, by_rho = self._energy(np.clip(t, -_REACH, _REACH), rho)
        by_t[np.abs(t) > _REACH] = 0
        entropy, by_shift, by_variance = _entropy(shifts, variances - 1)

        pull = np.zeros((n, n))
        pull[i, j] = pull[j, i] = by_rho
        by_rows = pull @ unit_rows
        stretch = 2 * by_variance - (np.einsum("ij,ij->i", by_rows, unit_rows) + by_t * t) / variances
        by_loadings = (by_rows / deviations[:, None] + stretch[:, None] * mixing) * self.below
        gradient = np.append(by_shift + by_t / deviations, by_loadings)
        lengths = variances * (1 + t * t) ** 2
        self.seconds = here().clock.now() - started

        def preconditioner() -> Preconditioner:
            return partial(np.multiply, np.append(lengths, lengths.repeat(n)))

        return Point(variables, -energy - entropy, -gradient, preconditioner)

    def _energy(self, t: Floats, rho: Floats) -> tuple[float, Floats, Floats]:
        """Mehler's series less its tail, as the checker has it, and the derivatives by t and by rho."""
        n, i, j, weights = len(t), self.i, self.j, self.model.couplings
        coefficient = _mean_signs(t)
        before, hermite = np.zeros(n), np.sqrt(2 / np.pi) * np.exp(-t * t / 2)
        fields = self.model.fields[self.order]
        energy, by_t, by_rho = fields @ coefficient, fields * hermite, np.zeros(len(rho))
        pending, terms, slopes, unexplained = np.arange(len(rho)), weights, 0 * weights, 1 - coefficient**2
        for k in range(HERMITE_TERMS + 1):  # terms = w·ρᵏ, slopes = w·ρᵏ⁻¹; ±hermite is the slope of coefficient
            at_i, at_j = coefficient[i], coefficient[j]
            pull = np.bincount(i, terms * at_j, n) + np.bincount(j, terms * at_i, n)
            energy += pull @ coefficient / 2
            by_t += pull * (-hermite if k else hermite)
            by_rho[pending] += k * slopes * at_i * at_j
            slopes, terms, root = terms, terms * rho, np.sqrt(k + 1)
            if k % 3 == 1 or k == HERMITE_TERMS:
                rest = np.sqrt(np.maximum(unexplained, 0))
                tails = np.abs(terms) * rest[i] * rest[j]
                going = np.flatnonzero(tails > 1e-6 * np.abs(weights[pending]))
                if k == HERMITE_TERMS or not len(going):
                    energy -= tails.sum()
                    by_rho[pending] -= (k + 1) * np.sign(rho) * np.abs(slopes) * rest[i] * rest[j]
                    break
                pending, i, j = pending[going], i[going], j[going]
                rho, terms, slopes = rho[going], terms[going], slopes[going]
            coefficient = hermite / root
            unexplained -= coefficient**2
            before, hermite = hermite * root, (t * hermite - before) / root
        return float(energy), by_t, by_rho

    def witness(self) -> Rounding:
        n = self.model.n
        mixing = np.round(self.point.at[n:], 5).reshape(n, n)  # short decimals keep the certificate small
        reach = _REACH * np.sqrt(1 + np.sum(mixing**2, axis=1))
        return Rounding(self.order, np.clip(self.point.at[:n], -reach, reach), mixing[np.tril_indices(n, -1)])


def _mean_signs(t: Floats) -> Floats:
    return np.array([math.erf(threshold) for threshold in (t / math.sqrt(2)).tolist()])


def _entropy(mean: Floats, variance: Floats) -> tuple[float, Floats, Floats]:
    """`mean_sign_entropy`, summed, and its derivatives."""
    weight, rate = np.array(ENTROPY_MINORANT).T[:, :, None]
    narrowed = rate / (1 + 2 * rate * variance)
    terms = weight * np.exp(-narrowed * mean**2) * np.sqrt(narrowed / rate)
    by_variance = terms * narrowed * (2 * narrowed * mean**2 - 1)
    return terms.sum(), -2 * mean * np.sum(terms * narrowed, axis=0), by_variance.sum(axis=0)
