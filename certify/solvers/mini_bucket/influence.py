"""A cheap rehearsal of variable elimination on pair couplings alone. It yields an order, and for each variable
the later ones that will matter most to it."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from certify.arrays import Floats
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.model.factors import Factors

DEPTH = 16
"""The most later variables that a variable keeps track of."""

DEEPEST_DIP = 8.0
"""In nats below the peak of its table: an entry that is lower still counts as no stronger a constraint."""


@dataclass(frozen=True)
class BucketStyle:
    """The next variable is the one of least cost, which is mostly its couplings beyond the `kept` strongest."""

    kept: int
    per_neighbour: float  # favours many small fronts that meet late, which suits planar and very sparse graphs
    per_kept_strength: float  # favours one front that moves across the graph


STYLES = (
    BucketStyle(8, 1e-3, 0),
    BucketStyle(4, 0, 0.7),
    BucketStyle(4, 1e-3, 0),
    BucketStyle(4, 0, 0.3),
    BucketStyle(2, 0, 0.3),
    BucketStyle(6, 0, 0.5),
)


class Rehearsal:
    """It can be interrupted, and then carries on where it was."""

    def __init__(self, model: FactorGraph, style: BucketStyle) -> None:
        self.style = style
        self.order: list[int] = []
        self.ranked: list[list[tuple[int, float]]] = [[] for _ in range(model.n)]  # strongest first
        self.strengths: list[dict[int, float]] = [{} for _ in range(model.n)]
        # Paths between two variables may add up or cancel, so both their sum of squares and their sum are kept.
        self._paths: dict[tuple[int, int], tuple[float, float]] = {}
        self._costs: list[float | None] = []
        self._queue: list[tuple[float, int]] = []
        self._steps = self._play(model)

    def finish(self, budget: Budget) -> "Rehearsal":
        for _ in self._steps:
            budget.poll()
        return self

    def _play(self, model: FactorGraph) -> Iterator[None]:
        variables, at = model.scopes.tolist(), model.scope_starts.tolist()
        for f, coupling in enumerate(couplings_of(model).tolist()):
            for a, b in combinations(sorted(variables[at[f] : at[f + 1]]), 2):
                self._couple(a, b, coupling**2, coupling)
            yield
        costs = [self._cost(v) for v in range(model.n)]
        self._costs, self._queue = list(costs), sorted(zip(costs, range(model.n), strict=True))
        while self._queue:
            cost, v = heapq.heappop(self._queue)
            if cost == self._costs[v]:
                self._eliminate(v)
                yield

    def _eliminate(self, v: int) -> None:
        around = self.strengths[v]
        self.order.append(v)
        self._costs[v] = None
        self.ranked[v] = sorted(around.items(), key=lambda item: -item[1])[:DEPTH]
        sums = {u: self._paths.pop((u, v) if u < v else (v, u))[1] for u in around}
        # A spin passes on less between two neighbours, the more the others pin it. The second cap stops all growth.
        variance = 1 / (1 + sum([strength * strength for strength in around.values()]))
        spread = min(math.sqrt(variance), 2 / (1 + sum(map(abs, sums.values()))))
        for (a, first), (b, second) in combinations(sorted(self.ranked[v]), 2):
            self._couple(a, b, variance * (first * second) ** 2, spread * sums[a] * sums[b])
        for u in around:
            del self.strengths[u][v]
        for u, _ in self.ranked[v]:
            self._costs[u] = cost = self._cost(u)
            heapq.heappush(self._queue, (cost, u))
        around.clear()

    def _couple(self, a: int, b: int, square: float, signed: float) -> None:
        squares, total = self._paths.get((a, b), (0.0, 0.0))
        self._paths[a, b] = squares, total = squares + square, total + signed
        self.strengths[a][b] = self.strengths[b][a] = math.sqrt(0.6 * squares + 0.4 * total * total)

    def _cost(self, v: int) -> float:
        style, strengths = self.style, sorted(self.strengths[v].values(), reverse=True)
        kept, lost = sum(strengths[: style.kept]), sum(strengths[style.kept :])
        return lost + style.per_neighbour * len(strengths) + style.per_kept_strength * kept


def couplings_of(model: FactorGraph) -> Floats:
    """Roughly how much each table ties its first variable to the others. For a pair of spins it is J."""
    return np.concatenate([_couplings_of(part) for part in model.parts()])


def _couplings_of(model: Factors) -> Floats:
    starts, couplings = model.table_starts[:-1], np.zeros(len(model.arities))
    peaks = np.nan_to_num(np.maximum.reduceat(model.values, starts), neginf=0.0)
    values = np.maximum(model.values, np.repeat(peaks, model.sizes) - DEEPEST_DIP)
    first_states = model.states[model.scopes[model.scope_starts[:-1]]]
    shapes = model.sizes * (first_states.max(initial=0) + 1) + first_states
    for shape in np.unique(shapes):
        alike = np.flatnonzero(shapes == shape)
        size, rows = model.sizes[alike[0]], first_states[alike[0]]
        tables = values[starts[alike, None] + np.arange(size)].reshape(len(alike), rows, -1)
        tables = tables - tables.mean(1, keepdims=True)
        tables -= tables.mean(2, keepdims=True)
        couplings[alike] = tables[:, 0, 0] if size == 4 else np.sqrt(np.square(tables).mean((1, 2)))
    return couplings
