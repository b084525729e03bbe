"""`rounding`: the Gaussian whose signs give the best lower bound, from the mean-field solution and from zero."""

from __future__ import annotations

import math
import statistics
import time

import numpy as np

from certify.arrays import Floats, Ints
from certify.checker.budget import Budget
from certify.checker.rules.rounding import Rounding
from certify.model import Ising
from certify.rigor.normal import ENTROPY_MINORANT, HERMITE_TERMS, MAX_THRESHOLD
from certify.solvers import mean_field
from certify.solvers.descent import Point, minimise
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations.dual import affordable

CHECKING = 20
"""The checker takes as long as about so many evaluations."""

PATIENCE = 20
"""So many restarts in a row without a gain end the search."""

_REACH = MAX_THRESHOLD - 0.1


def solve(ledger: Ledger, budget: Budget) -> None:
    model = ledger.model.as_ising
    if model is None or model.n == 0 or not affordable(model, budget, products=40):
        return
    if "magnetisations" not in ledger.memo:
        # On a ledger of its own, because the user may have asked for `rounding` alone.
        warm_up = Ledger(model, ledger.budget)
        mean_field.solve(warm_up, budget.within(budget.remaining / 5))
        ledger.memo.setdefault("magnetisations", warm_up.memo["magnetisations"])
    restarts = ledger.memo["rounding"] = ledger.memo.get("rounding") or Restarts(model)
    while budget.remaining > 0 and not ledger.settled and (ascent := restarts.current(ledger.memo["magnetisations"])):
        search = budget.within(budget.remaining - min(CHECKING * ascent.seconds, budget.remaining / 2))
        ascent.point = minimise(ascent.evaluate, ascent.point, search, tolerance=2e-6 * model.n, steps=300)
        if restarts.record(ascent, converged=search.remaining > 0):
            ledger.submit("rounding", ascent.witness())
        if search.remaining == 0:
            return


class Restarts:
    """Start from the mean-field solution, from half of it, from zero, and then from shaken copies of the best."""

    def __init__(self, model: Ising) -> None:
        self.model, self.random = model, np.random.default_rng(0)
        self.strength = np.bincount(model.pairs.ravel(), np.repeat(model.couplings**2, 2), model.n)
        self.unfinished: Ascent | None = None
        self.mean_field = self.best_means = np.full(model.n, np.nan)
        self.starts: list[Floats] = []
        self.least, self.stale = np.inf, 0

    def current(self, mean_field: Floats) -> Ascent | None:
        if not np.array_equal(mean_field, self.mean_field):
            self.mean_field, self.starts = mean_field, [0 * mean_field, mean_field / 2, mean_field]
        if self.unfinished is None and (self.starts or self.stale < min(PATIENCE, self.model.n // 4)):
            shaken = self.best_means * self.random.uniform(1 - self.stale / PATIENCE * 1.5, 1, self.model.n)
            means = self.starts.pop() if self.starts else shaken
            # Loosely held spins go first: their z is then the source of the fluctuations that the others follow.
            self.unfinished = Ascent(self.model, np.lexsort((self.strength, np.abs(means).round(3))), means)
        return self.unfinished

    def record(self, ascent: Ascent, converged: bool) -> bool:
        """Whether this is the best so far."""
        gain = self.least - ascent.point.value
        if converged:
            self.unfinished, self.stale = None, 0 if gain > 1e-4 * self.model.n else self.stale + 1
        if gain > 0:
            self.least, self.best_means = ascent.point.value, ascent.means()
        return gain > 0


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
        started, n, i, j = time.monotonic(), self.model.n, self.i, self.j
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
        self.seconds = time.monotonic() - started
        return Point(variables, -energy - entropy, -gradient, lambda: np.append(lengths, lengths.repeat(n)).__mul__)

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
        return energy, by_t, by_rho

    def means(self) -> Floats:
        n = self.model.n
        t = self.point.at[:n] / np.sqrt(1 + np.sum(self.point.at[n:].reshape(n, n) ** 2, axis=1))
        return _mean_signs(t)[np.argsort(self.order)]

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
