"""The dual that all the relaxations share: one variable for each spin, and one for each inequality in use.

With M = Diag(d) − A − Σ λ·bbᵀ, the energy is at most ½ tr M − ½x̃ᵀMx̃ + Σ λ. A relaxation bounds the log Z
of the first two terms by a convex function of M, whose gradient is ½(I − X) for its optimal moment matrix X.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.squares import lifted
from certify.machine import here
from certify.rules.sdp import MATRICES
from certify.rules.triangles import Triangles, penalised
from certify.solvers.descent import Point, Preconditioner, minimise
from certify.solvers.relaxations.cuts import Cuts, Separator

WARMEST, COOLING = 8.0, 5.0
"""Strong couplings are approached in stages: from this top eigenvalue or field, by this factor each time."""

KRYLOV = 20


@dataclass(frozen=True)
class Optimum:
    value: float
    moments: Floats  # X, of order n + 1
    softness: Callable[[], Floats]  # W, about M⁻¹, such that the Hessian is about ½ X ⊗ W
    shift: float = 0.0  # what was added to the diagonal first


class Relaxation(Protocol):
    def __call__(self, matrix: Floats, may_shift: bool = False) -> Optimum | None:
        """None where M is infeasible. If it may, and can do so cheaply, it first adds the best multiple of I."""


def afford(n: int, budget: Budget, products: float) -> None:
    """Raises TooLarge unless so many n × n matrix products fit."""
    budget.demand(memory=8.0 * (MATRICES + 6) * n**2)
    budget.expect(budget.speeds.seconds(flops=2.0 * products * n**3))


class Dual:
    def __init__(self, model: Ising, relaxation: Relaxation, extras: ArrayLike = ()) -> None:
        """The variables are d, then any `extras` that a subclass has, then the multipliers."""
        self.signed = model.n + np.size(extras)
        self.model, self.n, self.energy, self.relaxation = model, model.n, lifted(model), relaxation
        self.cuts = Cuts(model.n + 1, np.empty((0, 3), np.int64))
        top = top_eigenvalue(self.energy[:-1, :-1])
        self.norm = max(top, np.abs(model.fields).max(initial=0.0))
        self.scale = min(1.0, WARMEST / max(self.norm, 1.0))  # of the energy, as it is being solved for
        self.seconds = 0.0  # for one evaluation
        self.hurried = False  # whether time ran out while cooling, which leaves a poor point to go on from
        self.restart(np.append(np.full(model.n, 1.05 * self.scale * top + 1), self.scale * np.asarray(extras)))

    def restart(self, variables: Floats) -> None:
        """Evaluate afresh, after a change to the problem, raising the diagonal until it is feasible."""
        lift = 2.0**-6
        while (point := self._evaluate(variables)) is None:
            if not np.isfinite(variables).all():
                raise FloatingPointError("the dual has no feasible point in range")
            variables = variables + lift * (np.arange(len(variables)) < self.n)
            lift *= 3
        self.point = point

    def descend(self, budget: Budget, tolerance: float, steps: int = 1000) -> float:
        """Returns the gain."""
        before = self.point.value
        self.point = minimise(self._evaluate, self.point, budget, tolerance, steps, signed=self.signed)
        return before - self.point.value

    def cool(self, scale: float, budget: Budget, separate: Separator | None = None) -> None:
        """Bring the energy's scale up to `scale`. A multiple of a feasible point is feasible."""
        while self.scale < scale:
            self.descend(budget, tolerance=1e-3)
            if separate is not None and budget.remaining > 0:
                self.add_cuts(separate)
                self.descend(budget, tolerance=1e-3)
            self.hurried = budget.remaining == 0
            colder = scale if self.hurried else min(scale, self.scale * COOLING)
            variables, self.scale = self.point.at * (colder / self.scale), colder
            self.restart(variables)

    def add_cuts(self, separate: Separator) -> int:
        """Returns how many inequalities are violated."""
        found = separate(self.optimum().moments)
        self.cuts, multipliers = self.cuts.renewed(self.point.at[self.signed :], found)
        self.restart(np.append(self.point.at[: self.signed], multipliers))
        return len(found)

    def sharpen(self) -> None:
        """Take a step from a smoothed problem towards the true one. It counts from the next `restart`."""

    def optimum(self) -> Optimum:
        optimum = self.relaxation(self.matrix(self.point.at))
        assert optimum is not None
        return optimum

    def matrix(self, variables: Floats) -> Floats:
        matrix = -self.scale * self.energy
        if len(self.cuts.rows):
            matrix -= self.cuts.combination(variables[self.signed :])
        matrix[np.diag_indices(self.n)] += variables[: self.n]
        return matrix

    def penalised(self, budget: Budget) -> Goal:
        """For the model with the inequalities added."""
        return penalised(Goal(self.model, budget), *self._cuts_in_use())

    def with_cuts(self, proof: Proof) -> Proof:
        """A proof about the model, from one about the penalised model."""
        literals, multipliers = self._cuts_in_use()
        return Triangles(literals, multipliers, proof) if len(literals) else proof

    def _cuts_in_use(self) -> tuple[Ints, Floats]:
        multipliers = self.point.at[self.signed :] / self.scale
        return self.cuts.rows[multipliers > 0].ravel(), multipliers[multipliers > 0]

    def _evaluate(self, variables: Floats) -> Point | None:
        start = here().clock.now()
        optimum = self.relaxation(self.matrix(variables), may_shift=True)
        if optimum is None or not np.isfinite(optimum.value):
            return None
        point = self._point(variables + optimum.shift * (np.arange(len(variables)) < self.n), optimum)
        self.seconds = here().clock.now() - start
        return point

    def _point(self, variables: Floats, optimum: Optimum) -> Point:
        n, signed, cuts, moments = self.n, self.signed, self.cuts, optimum.moments
        squares = cuts.squares(moments)

        def preconditioner() -> Preconditioner:
            softness = optimum.softness()
            hessian = moments[:n, :n] * softness[:n, :n]
            # A spin whose second moment is still short of 1 has little curvature yet, and would overshoot.
            damping = np.maximum(1 - moments.diagonal()[:n], 1e-6) * softness.diagonal()[:n]
            hessian[np.diag_indices(n)] += damping + 1e-12 * hessian.max(initial=0.0) + 1e-300
            inverse = 2 * np.linalg.inv(hessian)
            lengths = 2 / (np.maximum(squares, 1) * cuts.squares(softness) + 1e-9)
            return lambda slope: np.concatenate((inverse @ slope[:n], slope[n:signed], lengths * slope[signed:]))

        gradient = np.concatenate((1 - moments.diagonal()[:n], np.zeros(signed - n), squares - 1)) / 2
        return Point(variables, optimum.value + variables[signed:].sum(), gradient, preconditioner)


def top_eigenvalue(matrix: Floats) -> float:
    """An estimate from below: the largest on a Krylov space."""
    if len(matrix) <= KRYLOV:
        return float(np.linalg.eigvalsh(matrix).max(initial=0.0))
    basis, vector = np.zeros((KRYLOV, len(matrix))), np.random.default_rng(0).standard_normal(len(matrix))
    for k in range(KRYLOV):
        for _ in range(2):
            vector -= basis @ vector @ basis
            vector /= max(float(np.linalg.norm(vector)), 1e-150)
        basis[k], vector = vector, matrix @ vector
    return float(np.linalg.eigvalsh(basis @ matrix @ basis.T).max(initial=0.0))
