"""Choosing which variables to sum, which to average and under what contexts.

Variables are summed while their tables stay small. When none can be, the one that loses least is averaged. Losses
are guessed from ties: squared correlations between neighbours, which multiply along a path and add over paths.
"""

import heapq
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph

AVERAGE_NOW, SUM, AVERAGE_IF_STUCK = range(3)
LONGEST_CONTEXT = 4
CROWD = 40
"""A variable with more neighbours than this is looked at again only now and then."""

Rating = tuple[int, float, int, int, list[int] | None]


class LawPlan(NamedTuple):
    order: Ints
    law_scopes: list[tuple[int, ...]]  # for each averaged variable, its context and then itself


class LawStyle(NamedTuple):
    """What no one setting gets right for every model."""

    price: float = 1e-3  # of a new pair of neighbours, which a longer context must be worth
    frozen: float = 2e-5  # a variable that loses less than this for each neighbour is averaged at once
    doubt: float = 0.1  # how much of the loss that a context is meant to save is counted all the same
    haste: float = 0.2  # how strongly the variables with most to lose are summed first
    noise: float = 0.1

    def varied(self, random: np.random.Generator) -> "LawStyle":
        return LawStyle(*np.minimum(np.array(self) * np.exp(random.normal(0, 0.7, len(self))), 0.7).tolist())


class LawPlanner:
    def __init__(self, model: FactorGraph) -> None:
        self.model, flat, at = model, model.scopes.tolist(), model.scope_starts.tolist()
        self.scopes = {frozenset(flat[at[f] : at[f + 1]]) for f in np.flatnonzero(model.arities > 2).tolist()}
        self.pairs, self.couplings = _couplings(model)

    def plan(
        self, marginals: Floats, width: float, style: LawStyle, random: np.random.Generator, budget: Budget
    ) -> LawPlan:
        """No new table has more than 2^width entries, unless it is made from a larger one."""
        model, first = self.model, starts_of(self.model.states)[:-1]
        peaks = np.maximum.reduceat(marginals, first)
        means = 2 * peaks - 1 if model.as_ising is None else marginals[1::2] - marginals[::2]
        graph = _Graph(model.states, 1e-4 - np.log(peaks), width, style)
        for (i, j), tie in zip(self.pairs.tolist(), _ties(self.couplings, *means[self.pairs.T]).tolist(), strict=True):
            graph.ties[i][j] = graph.ties[j][i] = tie
        graph.remember(self.scopes)
        return graph.emptied(np.exp(random.normal(0, style.noise, model.n)).tolist(), budget)


class _Graph:
    def __init__(self, states: Ints, caps: Floats, width: float, style: LawStyle) -> None:
        """`caps` is the most that each variable can lose: the cost of holding it in its likeliest state."""
        self.bits, self.caps, self.width, self.style = np.log2(states).tolist(), caps.tolist(), width + 1e-9, style
        self.ties: list[dict[int, float]] = [{} for _ in self.bits]
        self.scopes: list[set[frozenset[int]]] = [set() for _ in self.bits]  # those with three variables or more

    def emptied(self, jitter: list[float], budget: Budget) -> LawPlan:
        def rate(v: int, context: list[int] | None = None) -> None:
            kind, cost = self._action(v, context)
            ratings[v] = kind, cost * jitter[v], next(count), v, context
            heapq.heappush(heap, ratings[v])

        # A rating without a context is a hopeful one. The context is worked out when it reaches the top.
        ratings, heap, order, law_scopes = dict[int, Rating](), list[Rating](), list[int](), list[tuple[int, ...]]()
        count = itertools.count()
        for v in range(len(jitter)):
            rate(v)
        while heap:
            kind, _, _, v, context = rating = heapq.heappop(heap)
            if ratings.get(v) is not rating:
                continue
            if kind == AVERAGE_IF_STUCK and context is None:
                rate(v, self._context(v))
                continue
            budget.poll()
            del ratings[v]
            order.append(v)
            context = list(self.ties[v]) if kind == SUM else context or []
            if kind != SUM:
                law_scopes.append((*context, v))
            for u in self._remove(v, context):
                if len(self.ties[u]) <= CROWD or len(order) % 8 == 0 or ratings[u][4] is not None:
                    rate(u)
        return LawPlan(np.array(order, np.int64), law_scopes)

    def remember(self, scopes: Iterable[frozenset[int]]) -> None:
        for scope in scopes:
            if len(scope) > 2:
                for u in scope:
                    self.scopes[u].add(scope)

    def _size(self, variables: Iterable[int]) -> float:
        return sum(map(self.bits.__getitem__, variables))

    def _is_narrow(self, v: int) -> bool:
        return len(self.ties[v]) <= self.width and self._size(self.ties[v]) <= self.width

    def _action(self, v: int, context: list[int] | None) -> tuple[int, float]:
        ties, cap, style = self.ties[v], self.caps[v], self.style
        total = sum(ties.values())
        loss = 1e-12 - cap * math.expm1(-total / (2 * cap))
        if loss < style.frozen * (len(ties) - 2):
            return AVERAGE_NOW, loss
        if self._is_narrow(v):
            return SUM, self._size(ties) / loss**style.haste
        saved = [max(ties.values(), default=0.0)] if context is None else [ties[u] for u in context]
        left = -cap * math.expm1((sum(saved) - total) / (2 * cap)) * math.prod([1 - tie for tie in saved])
        return AVERAGE_IF_STUCK, left + style.doubt * (loss - left)

    def _context(self, v: int) -> list[int]:
        """The closest neighbours, if they are worth the pairs that they make and no table grows too large."""
        ties, context = self.ties[v], list[int]()
        worth, limit = min(1.0, 3 * self.caps[v]) / self.style.price, self.width + self.bits[v]
        for u in sorted(ties, key=ties.__getitem__, reverse=True)[: 2 * LONGEST_CONTEXT]:
            if len(context) == LONGEST_CONTEXT or ties[u] * worth < 1:
                break
            if (
                ties[u] * worth >= len(ties.keys() - self.ties[u].keys())
                and self._size((*context, u, v)) <= self.width
                and all(u in scope or self._size(scope.union(context, (u,))) <= limit for scope in self.scopes[v])
            ):
                context.append(u)
        return context

    def _remove(self, v: int, context: list[int]) -> dict[int, float]:
        """A sum is an average whose context is every neighbour. Returns the neighbours."""
        ties, done = self.ties[v], set[int]()
        for u in ties:
            del self.ties[u][v]
        for a in context:
            done.add(a)
            of_a, through = self.ties[a], ties[a]
            for u, tie in ties.items():
                if u not in done:
                    old = of_a.get(u, 0.0)
                    of_a[u] = self.ties[u][a] = old + (1 - old) * through * tie
        rests = [scope - {v} for scope in self.scopes[v]]
        for scope, rest in zip(self.scopes[v], rests, strict=True):
            for u in rest:
                self.scopes[u].discard(scope)
        if 1 < len(context) < len(ties):
            rests += [frozenset((u,)) for u in ties]
        self.remember([frozenset(ties)] if len(context) == len(ties) else {rest.union(context) for rest in rests})
        return ties


def _couplings(model: FactorGraph) -> tuple[Ints, np.ndarray]:
    """Each pair of variables that share a table, and about how strongly they are coupled."""
    later = np.repeat(model.scope_starts[1:], model.arities) - np.arange(len(model.scopes)) - 1
    i, j = np.repeat(model.scopes, later), model.scopes[runs(np.arange(len(later)) + 1, later)]
    keys, which = np.unique(np.minimum(i, j) * model.n + np.maximum(i, j), return_inverse=True)
    pairs, spins = np.column_stack(np.divmod(keys, max(model.n, 1))), model.as_ising
    if spins is not None:
        return pairs, np.bincount(np.searchsorted(keys, spins.pairs @ [model.n, 1]), spins.couplings, len(keys))
    starts, values = model.table_starts[:-1], np.maximum(model.values, -1e300)
    spans = np.minimum(np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts), 8.0)
    strengths = np.repeat(np.repeat(spans / (2 * model.arities), model.arities), later)
    return pairs, np.bincount(which, strengths, len(keys))


def _ties(couplings: Floats, a: Floats, b: Floats) -> Floats:
    """The squared correlation of two spins that have this coupling and these means."""
    a, b, t = np.clip(a, -0.99999, 0.99999), np.clip(b, -0.99999, 0.99999), np.tanh(2 * couplings)
    middle = t * (1 - a * a - b * b) + 2 * a * b
    product = middle / (1 + np.sqrt(np.maximum(1 - t * middle, 0.0)))
    return np.clip((product - a * b) ** 2 / ((1 - a * a) * (1 - b * b)), 1e-9, 0.999)
