"""Finding the layers of a lattice and its left and right from the graph alone, however it is numbered."""

import bisect
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from certify.arrays import Ints, runs, starts_of
from certify.kernel.model import FactorGraph
from certify.solvers.orders import Graph


@dataclass(frozen=True)
class Layout:
    """The spins in the order of a sweep that goes back and forth, and for each in turn its layer and its place."""

    order: Ints
    layers: Ints
    places: Ints


def layout_of(graph: Graph, bits: Ints) -> Layout:
    """`bits` says how many spins each variable is written in."""
    layers, places, depth, placed = np.full(len(graph), -1), np.empty(len(graph), np.int64), 0, 0
    for seed in range(len(graph)):
        if layers[seed] < 0:
            distances, chain = _component(graph, seed)
            layers[chain], places[chain] = [depth + distances[v] for v in chain], placed + np.arange(len(chain))
            depth, placed = depth + 1 + max(distances.values()), placed + len(chain)
    across = np.argsort(places)
    layers, places = np.repeat(layers, bits), np.argsort(runs(starts_of(bits)[across], bits[across]))
    order = np.lexsort((np.where(layers % 2, -places, places), layers))
    return Layout(order, layers[order], places[order])


def centre_sizes(graph: FactorGraph, steps: Ints, last: Ints, places: Ints) -> Ints:
    """How many spins of the boundary each step spans. The first three arguments come from `Boundary.schedule`."""
    low, high, when = places.copy(), places.copy(), np.repeat(steps, graph.arities)
    np.minimum.at(low, when, places[graph.scopes])
    np.maximum.at(high, when, places[graph.scopes])
    boundary: list[int] = []
    leaving, sizes = defaultdict(list), []
    for step, (place, end, first, final) in enumerate(np.column_stack((places, last, low, high)).tolist()):
        bisect.insort(boundary, place)
        leaving[end].append(place)
        sizes.append(bisect.bisect_right(boundary, final) - bisect.bisect_left(boundary, first))
        for gone in leaving.pop(step, ()):
            del boundary[bisect.bisect_left(boundary, gone)]
    return np.array(sizes)


def _component(graph: Graph, seed: int) -> tuple[dict[int, int], list[int]]:
    """Each variable's distance from a corner, and all of them from left to right."""
    corner = _farthest(graph, _distances(graph, _farthest(graph, _distances(graph, seed))))
    depths = _distances(graph, corner)
    layers = defaultdict(list)
    for v, depth in depths.items():
        layers[depth].append(v)
    longest = max(layers.values(), key=len)
    from_left = _distances(graph, max(longest, key=_distances(graph, longest[0]).__getitem__))
    from_right = _distances(graph, max(longest, key=from_left.__getitem__))

    ranks, children = {corner: 0}, defaultdict(list)
    for depth in range(1, len(layers)):
        parents = {v: [ranks[u] for u in graph[v] if depths[u] < depth] for v in layers[depth]}
        layers[depth].sort(key=lambda v: (sum(parents[v]) / len(parents[v]), from_left[v] - from_right[v]))
        for rank, v in enumerate(layers[depth]):
            ranks[v] = rank
            children[layers[depth - 1][min(parents[v])]].append(v)
    chain, stack = [], [corner]
    while stack:  # each variable follows its leftmost parent
        chain.append(stack.pop())
        stack += reversed(children[chain[-1]])
    return depths, chain


def _distances(graph: Graph, start: int) -> dict[int, int]:
    distances, queue = {start: 0}, [start]
    for v in queue:
        for u in graph[v]:
            if u not in distances:
                distances[u] = distances[v] + 1
                queue.append(u)
    return distances


def _farthest(graph: Graph, distances: dict[int, int]) -> int:
    return max(distances, key=lambda v: (distances[v], -len(graph[v])))
