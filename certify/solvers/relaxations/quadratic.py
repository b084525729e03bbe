"""`quadratic`: optimise the diagonal and the order, then add inequalities and an exact core as time allows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.basic import on_spins
from certify.rules.quadratic import Quadratic, touching_points
from certify.solvers import exact
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations import cuts
from certify.solvers.relaxations.core import enumerate_moments
from certify.solvers.relaxations.dual import Dual, Optimum, afford
from certify.solvers.relaxations.stars import StarDual, independent_stars

CHECKING, MOVE = 12, 16
"""Checking, and changing the problem and taking a first step, take as long as about so many evaluations."""

STEPS = 16
"""Between changes to the problem."""

ROUNDS = 4
"""Of one move, before the next has its turn."""

LARGEST_CORE = 33


def solve(ledger: Ledger, budget: Budget) -> None:
    model = ledger.model.as_ising
    if model is None or model.n == 0:
        return
    afford(model.n, budget, products=4)
    campaign = ledger.memo.find(Campaign)
    if campaign is None or campaign.dual.hurried:
        ledger.memo.put(campaign := Campaign(model))
    while not ledger.settled:
        search = budget.within(budget.remaining - min(CHECKING * campaign.dual.seconds, 0.7 * budget.remaining))
        if not campaign.advance(search):
            if (proof := campaign.last_proof(budget)) is not None:
                ledger.submit("quadratic", proof)
            return
        ledger.submit("quadratic", campaign.proof(ledger.budget, campaign.elimination.core))
        if search.remaining <= MOVE * campaign.dual.seconds:
            return


class Campaign:
    """Three ways to improve the bound, each pursued until it stops paying: the order, triangles, a larger core."""

    def __init__(self, model: Ising) -> None:
        strength = np.bincount(model.pairs.ravel(), np.repeat(model.couplings**2, 2), model.n)
        stars = independent_stars(model)
        self.elimination = SpinOrder(np.argsort(np.delete(strength, stars)))
        self.dual = StarDual(model, stars, self.elimination) if len(stars) else Dual(model, self.elimination)
        self.moves = [self._reorder, self._add_triangles]
        self.worthwhile = 1e-4 * model.n  # nats
        self.largest_summed = 0

    def advance(self, budget: Budget) -> bool:
        """Give the next move its turn. False if there is nothing left to try."""
        if not self.moves and not self._grow_core(budget):
            return False
        self.dual.cool(1.0, budget)
        self.dual.descend(budget, self.worthwhile / 20, STEPS)
        for _ in range(ROUNDS):
            if budget.remaining < MOVE * self.dual.seconds:
                break
            before = self.dual.point.value
            self.dual.sharpen()
            self.moves[0]()
            self.dual.descend(budget, self.worthwhile / 20, STEPS)
            if before - self.dual.point.value < self.worthwhile and budget.remaining > 0:
                self.moves.pop(0)
                return True
        self.moves = self.moves[1:] + self.moves[:1]
        return True

    def last_proof(self, budget: Budget) -> Proof | None:
        """With a core too large to optimise for, but not to sum once. Parabolas can only lose against it."""
        core = self._core_within(budget, 1 / 3)
        if core <= self.largest_summed + 1 or core < self.dual.n / 12:
            return None
        self.largest_summed = core
        return self.proof(budget.within(budget.remaining / 2), core)

    def proof(self, budget: Budget, core: int) -> Proof:
        dual, order = self.dual, self.elimination.order[: self.dual.n - core]
        proof = Quadratic(order, dual.matrix(dual.point.at).diagonal()[order])
        if core and (planned := exact.plan(proof.eliminate(*on_spins(dual.penalised(budget))).model, budget)):
            proof = Quadratic(proof.order, proof.diagonal, [planned[0]])
        return dual.with_cuts(proof)

    def _reorder(self) -> None:
        self._change(SpinOrder(smallest_pivots_first(self.dual.matrix(self.dual.point.at)[:-1, :-1])))

    def _add_triangles(self) -> None:
        self.dual.add_cuts(cuts.triangles)

    def _grow_core(self, budget: Budget) -> bool:
        """Towards the largest that a hundred steps, of three products each, can afford."""
        core = min(self._core_within(budget, 1 / 300), max(20, self.elimination.core + 6), LARGEST_CORE)
        if core <= self.elimination.core + 1 or 8.0 * 8 * 4 ** (core / 3 + 1) > budget.memory / 2:
            return False
        larger = SpinOrder(self.elimination.order, core)
        if not np.isfinite(getattr(larger(self.dual.matrix(self.dual.point.at)), "value", np.nan)):
            return False  # too cold for plain floats
        self._change(larger)
        self.largest_summed = max(self.largest_summed, core)
        self.moves.append(self._add_triangles)
        return True

    def _core_within(self, budget: Budget, share: float) -> int:
        """Never the whole model: that is the method `exact`."""
        return min(int(np.log2(1 + budget.speeds.flops * share * budget.remaining / 2)), 3 * self.dual.n // 4)

    def _change(self, elimination: SpinOrder) -> None:
        self.elimination = self.dual.relaxation = elimination
        self.dual.restart(self.dual.point.at)


@dataclass(frozen=True)
class SpinOrder:
    order: Ints  # of all the spins
    core: int = 0  # how many of the last are summed exactly

    def __call__(self, matrix: Floats, may_shift: bool = False) -> Optimum | None:
        order, gone = np.append(self.order, len(self.order)), len(self.order) - self.core
        matrix = matrix.take(order, axis=0).take(order, axis=1)
        try:
            head = np.linalg.cholesky(matrix[:gone, :gone])
        except np.linalg.LinAlgError:
            return None
        inverse, pivots = _triangular_inverse(head), head.diagonal() ** 2
        sums, variances = _two_point_sums(pivots)
        tail = inverse @ matrix[:gone, gone:]
        core_log_z, core_moments = enumerate_moments(tail.T @ tail - matrix[gone:, gone:])
        # Each spin is a linear function of the later ones, plus uncorrelated noise.
        response = np.vstack((-inverse.T @ tail, np.eye(self.core + 1)))
        noise = inverse * np.sqrt(pivots * variances)[:, None]
        moments = response @ core_moments @ response.T
        moments[:gone, :gone] += noise.T @ noise
        back = np.argsort(order)

        def softness() -> Floats:
            means = core_moments[-1]
            soft = response @ (core_moments - np.outer(means, means)) @ response.T
            soft[:gone, :gone] += inverse.T @ inverse
            return soft.take(back, axis=0).take(back, axis=1)

        value = np.trace(matrix) / 2 + sums.sum() + core_log_z
        return Optimum(value, moments.take(back, axis=0).take(back, axis=1), softness)


def _two_point_sums(pivots: Floats) -> tuple[Floats, Floats]:
    """The checker's function and −2 times its slope. Below 1, where no optimum lies, a barrier takes its place."""
    xi = touching_points(pivots)
    ordered = np.logaddexp(xi, -xi) - xi * xi / (2 * pivots) - pivots / 2
    sums = np.where(pivots > 1, ordered, np.log(2) - (1 + np.log(pivots)) / 2)
    return sums, np.where(pivots > 1, 1 - np.tanh(xi) ** 2, 1 / pivots)


def _triangular_inverse(lower: Floats) -> Floats:
    """By halves, on NumPy's matrix products: SciPy's dtrtri would bring a second BLAS and hold the GIL."""
    if len(lower) <= 32:
        return np.linalg.inv(lower)
    half, inverse = len(lower) // 2, np.zeros_like(lower)
    inverse[:half, :half] = top = _triangular_inverse(lower[:half, :half])
    inverse[half:, half:] = bottom = _triangular_inverse(lower[half:, half:])
    inverse[half:, :half] = -bottom @ (lower[half:, :half] @ top)
    return inverse


def smallest_pivots_first(matrix: Floats) -> Ints:
    """The bound loses least when the pivots are even, so take the loosest spin next."""
    n = len(matrix)
    order, rows, pivots = np.empty(n, np.int64), np.empty((n, n)), matrix.diagonal().copy()
    for step in range(n):
        order[step] = spin = pivots.argmin()
        rows[step] = (matrix[spin] - rows[:step, spin] @ rows[:step]) / np.sqrt(max(pivots[spin], 0.5))
        pivots -= rows[step] ** 2
        pivots[spin] = np.inf
    return order
