"""`sdp`, `logdet` and `gaussian` for pairwise models with more than two states, or with zeros.

The states are written on spins, and the dual gains a multiplier for each pair of states that cannot hold together.
"""

import itertools

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.paper_steps.encoding import entry_states, indicators
from certify.kernel.proof import Proof
from certify.machine import here
from certify.rules.indicators import Encoding, Indicators
from certify.rules.potts_sdp import PottsSdp
from certify.rules.sdp import Sdp
from certify.solvers.descent import Point, Preconditioner, minimise
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations import spectral
from certify.solvers.relaxations.cuts import Separator
from certify.solvers.relaxations.dual import Dual, Relaxation

NEWTON = 1500
"""The preconditioner is a full matrix for up to so many variables, and diagonal for the rest."""

REACH = 1e5
"""The largest multiplier, relative to the energy. Zeros that leave no interior point would send them to infinity."""


def solve(ledger: Ledger, budget: Budget, method: str, inequalities: str | None = None) -> None:
    graph = ledger.model.as_factors
    count = int(graph.states.sum())
    if graph.offset == -np.inf or np.any(graph.arities > 2) or count == graph.n:
        return
    budget.demand(memory=200.0 * count**2)
    budget.expect(budget.speeds.seconds(flops=60.0 * count**3))
    if inequalities == "triangle":
        ledger.setbacks.faults.append("triangle inequalities are for Ising models; the pairwise ones were used instead")
    dual = ledger.memo.take(IndicatorDual, method) or IndicatorDual(graph, spectral.family_of(method), budget)
    ledger.submit(method, spectral.improved(dual, budget, method, inequalities))
    if not dual.hurried:
        ledger.memo.put(dual, method)


class IndicatorDual(Dual):
    """After the diagonal come multipliers of products of two indicators: rival states, zeros, then inequalities."""

    def __init__(self, graph: FactorGraph, relaxation: Relaxation, budget: Budget) -> None:
        zeros, starts = entry_states(graph)[:, graph.values == -np.inf].T, starts_of(graph.states).tolist()
        # A variable's first state is a function of the others, so its products follow from theirs.
        rivals = [pair for a, b in itertools.pairwise(starts) for pair in itertools.combinations(range(a + 1, b), 2)]
        self.pairs: Ints = np.vstack((np.array(rivals, np.int64).reshape(-1, 2), zeros))
        self.rivals, self.equations = len(rivals), len(self.pairs)
        self.affine, self.variable = indicators(graph.states), np.repeat(np.arange(graph.n), graph.states)
        super().__init__(self._encoding(np.zeros(self.equations)).spins(graph, budget), relaxation)

    def restart(self, variables: Floats) -> None:
        super().restart(np.pad(variables, (0, self.n + len(self.pairs) - len(variables))))

    def descend(self, budget: Budget, tolerance: float, steps: int = 1000) -> float:
        def evaluate(variables: Floats) -> Point | None:
            in_reach = np.all(np.abs(variables[self.n :]) <= REACH * self.scale * (1 + self.norm))
            return self._evaluate(variables) if in_reach else None

        before = self.point.value
        self.point = minimise(evaluate, self.point, budget, tolerance, steps, signed=self.n + self.equations)
        return before - self.point.value

    def add_cuts(self, separate: Separator) -> int:
        """Whichever inequalities are asked for, these are the ones: no pair of states has a negative probability."""
        chances = self.affine @ self.optimum().moments @ self.affine.T
        chances[self.variable[:, None] >= self.variable] = 0
        keep = np.append(np.ones(self.n + self.equations, bool), self.point.at[self.n + self.equations :] > 0)
        self.pairs = self.pairs[keep[self.n :]]
        chances[self.pairs[:, 0], self.pairs[:, 1]] = chances[self.pairs[:, 1], self.pairs[:, 0]] = 0
        found = np.argwhere(chances < -1e-6)
        found = found[np.argsort(chances[tuple(found.T)])[: 15 * self.n]]
        self.pairs = np.vstack((self.pairs, found))
        self.restart(self.point.at[keep])
        return len(found)

    def matrix(self, variables: Floats) -> Floats:
        weights = np.zeros((len(self.affine),) * 2)
        np.add.at(weights, tuple(self.pairs.T), variables[self.n :])
        form = self.affine.T @ weights @ self.affine
        return super().matrix(variables) - form - form.T

    def with_cuts(self, proof: Proof) -> Proof:
        encoding = self._encoding(self.point.at[self.n :] / self.scale)
        return PottsSdp(encoding, proof.diagonal) if isinstance(proof, Sdp) else Indicators(encoding, proof)

    def _encoding(self, multipliers: Floats) -> Encoding:
        zeros = np.s_[self.rivals : self.equations]
        return Encoding(multipliers[zeros], np.delete(self.pairs, zeros, axis=0).ravel(), np.delete(multipliers, zeros))

    def _evaluate(self, variables: Floats) -> Point | None:
        start, n, matrix = here().clock.now(), self.n, self.matrix(variables)
        optimum = self.relaxation(matrix)
        if optimum is None or not np.isfinite(optimum.value):
            return None
        self.seconds = here().clock.now() - start
        # Each variable multiplies a product of two of these forms: xᵢ/√2 twice, with a minus, or two indicators.
        forms = np.vstack((np.eye(n, n + 1) / np.sqrt(2), self.affine))
        p, q = np.vstack((np.arange(n).repeat(2).reshape(n, 2), n + self.pairs)).T
        moments = forms @ optimum.moments @ forms.T
        gradient = np.append(0.5 - moments.diagonal()[:n], moments[p[n:], q[n:]])

        def preconditioner() -> Preconditioner:
            softness, head = forms @ optimum.softness() @ forms.T, min(n + self.equations, NEWTON)
            signs = np.where(np.arange(head) < n, -1.0, 1.0)
            hessian = _curvature(moments, softness, p[:head, None], q[:head, None], p[:head], q[:head])
            lengths = np.abs(_curvature(moments, softness, p, q, p, q)) + 1e-6 * (softness[p, p] + softness[q, q])
            hessian[np.diag_indices(head)] = (1 + 1e-9) * lengths[:head] + 1e-300
            inverse = np.linalg.inv(hessian * signs * signs[:, None])
            return lambda gradient: np.append(inverse @ gradient[:head], gradient[head:] / (lengths[head:] + 1e-300))

        constant = (variables[:n].sum() - np.trace(matrix)) / 2  # the products put some on the diagonal
        return Point(variables, optimum.value + constant, gradient, preconditioner)


def _curvature(x: Floats, w: Floats, p: Ints, q: Ints, r: Ints, s: Ints) -> Floats:
    """About the dual's second derivative by the multipliers of the products pq and rs."""
    return (x[p, r] * w[q, s] + x[p, s] * w[q, r] + x[q, r] * w[p, s] + x[q, s] * w[p, r]) / 2
