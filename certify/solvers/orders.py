"""Elimination orders: minimum fill, minimum degree, and a walk from one end of the graph to the other.

A graph is a list of sets of neighbours. The width of an order is log₂ of the largest table that it makes, counting
the variable being eliminated.
"""

import heapq
import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from certify.arrays import Ints
from certify.kernel.budget import Budget
from certify.kernel.model import Ising, Model

Graph = list[set[int]]


@dataclass(frozen=True)
class Order:
    variables: list[int]  # first eliminated first
    width: float  # infinite if the order was finished by `max_width`
    entries: float  # in all the tables together, up to that point


def graph_of_scopes(n: int, scopes: Iterable[Sequence[int]]) -> Graph:
    graph: Graph = [set() for _ in range(n)]
    for scope in scopes:
        for v in scope:
            graph[v].update(scope)
    for v, around in enumerate(graph):
        around.discard(v)
    return graph


def graph_of(model: Model) -> Graph:
    if isinstance(model, Ising):
        return graph_of_scopes(model.n, model.pairs.tolist())
    variables, at = model.scopes.tolist(), model.scope_starts.tolist()
    return graph_of_scopes(model.n, (variables[at[f] : at[f + 1]] for f in range(len(model.arities))))


def greedy_order(
    graph: Graph,
    states: Sequence[int],
    fill: bool = True,
    seed: int | None = None,
    max_width: float = math.inf,
    budget: Budget | None = None,
) -> Order:
    """Take next the variable that adds the fewest edges or, without `fill`, the one with the smallest table.

    A `seed` breaks ties at random. Once a table would pass `max_width`, the other variables follow in the order of
    their present scores, which takes no time. Set it on large graphs: the cost grows as the cube of the width.
    """
    graph, bits = [set(around) for around in graph], [math.log2(count) for count in states]
    widths = [bits[v] + sum([bits[u] for u in around]) for v, around in enumerate(graph)]
    missing = [_missing_edges(graph, around) if fill else 0 for around in graph]
    generator = random.Random(seed)
    ties = [0.0 if seed is None else 2 * generator.random() for _ in graph]
    scores: list[float | None] = [missing[v] + (widths[v] + ties[v]) / 4 for v in range(len(graph))]
    heap = [(score, v) for v, score in enumerate(scores)]
    heapq.heapify(heap)
    order: list[int] = []
    width = entries = 0.0
    while heap:
        score, v = heapq.heappop(heap)
        if score != scores[v]:
            continue
        if widths[v] > max_width:
            rest = sorted((score, u) for u, score in enumerate(scores) if score is not None)
            return Order(order + [u for _, u in rest], math.inf, entries)
        if budget is not None:
            budget.poll()
        order.append(v)
        scores[v], width, entries = None, max(width, widths[v]), entries + 2 ** min(widths[v], 999)
        for u in _eliminate(graph, v, bits, widths, missing if fill else None):
            if scores[u] is not None:
                scores[u] = missing[u] + (widths[u] + ties[u]) / 4
                heapq.heappush(heap, (scores[u], u))
    return Order(order, width, entries)


def _missing_edges(graph: Graph, around: set[int]) -> int:
    return (len(around) * (len(around) - 1) - sum([len(around & graph[u]) for u in around])) // 2


def _eliminate(graph: Graph, v: int, bits: list[float], widths: list[float], missing: list[int] | None) -> set[int]:
    """Join the neighbours of v and remove it, keeping the scores up to date. Returns whose scores changed."""
    around = graph[v]
    changed = set(around)
    for a in around if missing is None or missing[v] else ():
        for b in around - graph[a]:
            if a == b:
                continue
            if missing is not None:
                common = graph[a] & graph[b]
                changed |= common
                for u in common:
                    missing[u] -= 1
                missing[a] += len(graph[a]) - len(common)
                missing[b] += len(graph[b]) - len(common)
            graph[a].add(b)
            graph[b].add(a)
            widths[a] += bits[b]
            widths[b] += bits[a]
    for a in around:
        graph[a].remove(v)
        widths[a] -= bits[v]
        if missing is not None:
            missing[a] -= len(graph[a]) - (len(around) - 1)
    return changed


def banded_order(graph: Graph) -> list[int]:
    """Reverse Cuthill–McKee: breadth first from a far end of each component. It suits lattices."""
    order: list[int] = []
    done: set[int] = set()
    for v in range(len(graph)):
        if v not in done:
            component = _breadth_first(graph, _breadth_first(graph, v)[-1])
            done.update(component)
            order += reversed(component)
    return order


def _breadth_first(graph: Graph, start: int) -> list[int]:
    queue, seen = [start], {start}
    for v in queue:
        new = graph[v] - seen
        seen |= new
        queue += sorted(new, key=lambda u: (len(graph[u]), u))
    return queue


def component_roots(n: int, a: Ints, b: Ints) -> Ints:
    """The first vertex of each component, for edges a to b: trees hook onto smaller roots, and are flattened."""
    roots = np.arange(n)
    while np.any(apart := roots[a] != roots[b]):
        a, b = roots[a[apart]], roots[b[apart]]
        np.minimum.at(roots, np.maximum(a, b), np.minimum(a, b))
        while np.any(roots[roots] != roots):
            roots = roots[roots]
    return roots
