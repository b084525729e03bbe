"""`sdp`, `logdet` and `gaussian` by their n-variable duals, at one eigendecomposition a step."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from certify.arrays import Floats
from certify.kernel.budget import Budget
from certify.kernel.proof import Proof
from certify.rules.gaussian import MAX_CENTRE, Gaussian
from certify.rules.sdp import Sdp
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations.cuts import SEPARATORS, Separator
from certify.solvers.relaxations.dual import Dual, Optimum, afford
from certify.solvers.relaxations.low_rank import sdp_diagonal

ACCURACY = 1e-7
"""Relative to the bound."""

LOW_RANK_FROM = 200
"""Spins. The central path of `sdp` takes hundreds of eigendecompositions, which the low-rank primal does without."""

CHECKING = 5
"""The checker takes as long as about so many evaluations."""


@dataclass(frozen=True)
class Spectral:
    """Entropy at most ½ ln det(κ·cov + (1 − κ)·I) + n·gap, for the best of some laws of the radius."""

    centres: list[float | None]
    kappas: Floats
    gaps: Floats

    def best_law(self, eigenvalues: Floats) -> tuple[int, float]:
        """Its index, and the least of ½(1 − κ) tr Λ − ½ ln det Λ − n/2 + n·gap over κΛ ⪯ M."""
        n, kappa = len(eigenvalues), self.kappas
        noise = np.maximum(1 - kappa, 1e-300)
        active = np.searchsorted(eigenvalues, kappa / noise)
        sums, logs = (np.append(0.0, np.cumsum(terms))[active] for terms in (eigenvalues, np.log(eigenvalues)))
        twice = noise / kappa * sums - logs + active * (np.log(kappa) - 1) + (n - active) * np.log(noise)
        values = twice / 2 + n * self.gaps
        return int(values.argmin()), float(values.min())

    def best_shift(self, eigenvalues: Floats, pull: Floats) -> float:
        """The multiple of I to add to M: the second moments then add up to n. Newton's method, from the left."""
        n, least = len(eigenvalues), eigenvalues[0]
        shift = 0.0 if least > 0 else 1 / n - least
        for _ in range(1 if len(self.kappas) == 1 else 3):
            noise = 1 / self.kappas[self.best_law(eigenvalues + shift)[0]] - 1
            shift = max(1 / (n + noise) - least, np.max(np.abs(pull) / math.sqrt(n) - eigenvalues))
            for _ in range(40):
                inverse = 1 / (eigenvalues + shift)
                active, squared_means = inverse[inverse > noise], (pull * inverse) ** 2
                total = np.sum(active - noise) + squared_means.sum()
                if not total > n * (1 + 1e-9):
                    break
                shift += (total - n) / (active @ active + 2 * squared_means @ inverse)
        return shift

    def __call__(self, matrix: Floats, may_shift: bool = False) -> Optimum | None:
        eigenvalues, vectors = np.linalg.eigh(matrix[:-1, :-1])
        pull = -matrix[-1, :-1] @ vectors
        # Not for `sdp`: its steps stay near the central path only if they are cut short at the boundary.
        shift = self.best_shift(eigenvalues, pull) if may_shift and len(pull) and self is not BARRIER else 0.0
        eigenvalues += shift
        if not np.all(eigenvalues > 0):
            return None
        law, entropy = self.best_law(eigenvalues)
        means = np.append(vectors @ (pull / eigenvalues), 1.0)
        spread = vectors * np.sqrt(np.maximum(1 / eigenvalues + 1 - 1 / self.kappas[law], 0))
        moments = np.outer(means, means)
        moments[:-1, :-1] += spread @ spread.T
        value = (np.trace(matrix[:-1, :-1]) + shift * len(pull) + pull @ (pull / eigenvalues)) / 2 + entropy
        return Optimum(value, moments, lambda: np.pad(vectors / eigenvalues @ vectors.T, (0, 1)), shift)


UNIFORM_RADII = Spectral([None], np.array([0.75]), np.array([math.log(2 * math.pi * math.e / 3) / 2]))
BARRIER = Spectral([None], np.ones(1), np.zeros(1))
"""½ ln det cov alone. As the energy is scaled up, its optimum follows the central path to that of `sdp`."""


@cache
def normal_radii() -> Spectral:
    """The laws of `radius_law` on a fine grid, in plain floats."""
    t = np.round(np.sinh(np.linspace(0, math.asinh(MAX_CENTRE), 800)), 4)
    mass = np.array([math.erfc(-centre / math.sqrt(2)) / 2 for centre in t])
    mills = np.exp(-t * t / 2) / math.sqrt(2 * math.pi) / mass
    second = 1 + t * (t + mills)
    return Spectral(t.tolist(), (t + mills) ** 2 / second, (np.log(second) + t * mills) / 2 - np.log(mass))


def family_of(method: str) -> Spectral:
    return BARRIER if method == "sdp" else UNIFORM_RADII if method == "logdet" else normal_radii()


def solve(ledger: Ledger, budget: Budget, method: str, inequalities: str | None = None) -> None:
    model = ledger.model.as_ising
    if model is None:
        return
    afford(model.n, budget, products=12)
    if method == "sdp" and inequalities is None and model.n >= LOW_RANK_FROM:
        ledger.submit(method, Sdp(sdp_diagonal(model, budget.within(budget.remaining / 2))))
        return
    dual = ledger.memo.take(Dual, method) or Dual(model, family_of(method))
    ledger.submit(method, improved(dual, budget, method, inequalities))
    if not dual.hurried:
        ledger.memo.put(dual, method)


def improved(dual: Dual, budget: Budget, method: str, inequalities: str | None = None) -> Proof:
    """Optimise, leaving the time that it will take to check the proof."""
    budget = budget.within(budget.remaining - min(CHECKING * dual.seconds, budget.remaining / 2))
    # On the central path the gap is n / (2·scale), and the bound is at least about n and about the norm.
    scale = 1 / ACCURACY / max(1.0, dual.norm / (dual.n + 1)) if method == "sdp" else 1.0
    optimise(dual, budget, SEPARATORS.get(inequalities), scale)
    matrix = dual.matrix(dual.point.at) / dual.scale
    spins, fields = matrix[:-1, :-1], matrix[-1, :-1]
    if method == "sdp":
        return dual.with_cuts(Sdp(np.append(spins.diagonal(), fields @ np.linalg.solve(spins, fields))))
    family = dual.relaxation
    assert isinstance(family, Spectral)
    law, _ = family.best_law(np.linalg.eigvalsh(spins))
    return dual.with_cuts(Gaussian(spins.diagonal().copy(), family.centres[law]))


def optimise(dual: Dual, budget: Budget, separate: Separator | None, scale: float) -> None:
    dual.cool(scale, budget, separate)
    tolerance = ACCURACY / 10 * max(1.0, abs(dual.point.value))
    dual.descend(budget, tolerance)
    while separate is not None and budget.remaining > 0 and dual.add_cuts(separate):
        if dual.descend(budget, tolerance) < tolerance:
            break
