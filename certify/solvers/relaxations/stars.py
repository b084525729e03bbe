"""The dual with one more variable for each coupling that replaces a star. A soft maximum makes it smooth."""

import heapq
from dataclasses import replace

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.rules.stars import Stars, majorised, split
from certify.rules.triangles import penalised
from certify.solvers.descent import Point, Preconditioner
from certify.solvers.orders import graph_of
from certify.solvers.relaxations.dual import Dual, Optimum, Relaxation

LEGS = 9
SOFTEST, SHARPENING, SHARPEST = 0.05, 0.75, 0.001
"""The temperature of the soft maximum, in nats."""


def independent_stars(model: Ising) -> Ints:
    """Many spins with few legs, no two of them neighbours. The one that rules out the fewest others goes first."""
    legs = np.bincount(model.lifted_terms[0].ravel(), minlength=model.n + 1)[:-1]
    left = set(np.flatnonzero((legs >= 1) & (legs <= LEGS)).tolist())
    graph = graph_of(model) if left else []
    queue, chosen = sorted((len(graph[v] & left), legs[v], v) for v in left), []
    while queue:
        if (v := heapq.heappop(queue)[2]) in left:
            chosen.append(v)
            left -= (gone := graph[v] & left | {v})
            for u in set().union(*(graph[w] for w in gone)) & left:
                heapq.heappush(queue, (len(graph[u] & left), legs[u], u))
    return np.array(chosen, np.int64)


class StarDual(Dual):
    def __init__(self, model: Ising, spins: Ints, relaxation: Relaxation) -> None:
        self.whole, self.spins, self.temperature = model, spins, SOFTEST
        others, self.groups = split(model, spins)
        self.star_fields = [group.strengths @ group.states.T for group in self.groups]
        self.ends = np.vstack([group.pairs.reshape(-1, 2) for group in self.groups])
        self.starts = starts_of([group.pairs.size // 2 for group in self.groups])
        fits = [  # least squares, since the products are orthogonal
            np.logaddexp(t, -t) @ group.products / len(group.states)
            for t, group in zip(self.star_fields, self.groups, strict=True)
        ]
        super().__init__(others, relaxation, extras=np.concatenate(fits, axis=None))

    def sharpen(self) -> None:
        self.temperature = max(SHARPEST, SHARPENING * self.temperature)

    def matrix(self, variables: Floats) -> Floats:
        matrix = super().matrix(variables)
        for i, j in (self.ends.T, self.ends.T[::-1]):
            np.subtract.at(matrix.reshape(-1), i * len(matrix) + j, variables[self.n : self.signed])
        return matrix

    def penalised(self, budget: Budget) -> Goal:
        goal = majorised(Goal(self.whole, budget), self.whole, self.spins, self._couplings())
        return penalised(goal, *self._cuts_in_use())

    def with_cuts(self, proof: Proof) -> Proof:
        return Stars(self.spins, self._couplings(), super().with_cuts(proof))

    def _couplings(self) -> Floats:
        return self.point.at[self.n : self.signed] / self.scale

    def _point(self, variables: Floats, optimum: Optimum) -> Point:
        point, own = super()._point(variables, optimum), slice(self.n, self.signed)
        value, laws, means = point.value, [], []
        for t, group, couplings in zip(self.star_fields, self.groups, self._by_star(variables[own]), strict=True):
            excess = np.logaddexp(self.scale * t, -self.scale * t) - couplings @ group.products.T
            peak = excess.max(axis=1, keepdims=True)
            weights = np.exp(np.maximum((excess - peak) / self.temperature, -50))
            totals = weights.sum(axis=1, keepdims=True)
            value += np.sum(peak + self.temperature * np.log(totals))
            laws.append(weights / totals)
            means.append(laws[-1] @ group.products)
        point.gradient[own] = optimum.moments[self.ends[:, 0], self.ends[:, 1]] - np.concatenate(means, axis=None)

        def preconditioner() -> Preconditioner:
            others, softness, inverses = point.preconditioner(), optimum.softness().diagonal(), []
            for group, law, mean in zip(self.groups, laws, means, strict=True):
                covariance = group.products.T * law[:, None, :] @ group.products - mean[:, :, None] * mean[:, None, :]
                stiffness = np.eye(mean.shape[1]) * (softness[group.pairs].mean(axis=2)[:, :, None] + 1e-6)
                inverses.append(np.linalg.inv(covariance / self.temperature + stiffness))

            def apply(gradient: Floats) -> Floats:
                step, parts = others(gradient), self._by_star(gradient[own])
                step[own] = np.concatenate([h @ g[:, :, None] for h, g in zip(inverses, parts, strict=True)], axis=None)
                return step

            return apply

        return replace(point, value=value, preconditioner=preconditioner)

    def _by_star(self, flat: Floats) -> list[Floats]:
        parts = np.split(flat, self.starts[1:-1])
        return [part.reshape(group.pairs.shape[:2]) for part, group in zip(parts, self.groups, strict=True)]
