"""Quick signs that a model is far too wide, read before any work is done on each of its tables in turn."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from certify.arrays import Ints, starts_of
from certify.kernel.model import FactorGraph
from certify.kernel.support import owners
from certify.solvers.orders import graph_of_scopes, greedy_order

BALL = 3000
"""Variables in the first sample of a large model. That many of a plane lattice are already far too wide."""


def some_edges(graph: FactorGraph) -> Ints:
    """Distinct pairs of variables that share a table: all of them, for tables of up to four variables."""
    owner, keys = owners(graph), []
    for gap in (1, 2, 3):
        places = np.flatnonzero(owner[gap:] == owner[:-gap])
        u, v = graph.scopes[places], graph.scopes[places + gap]
        keys.append(np.minimum(u, v) * graph.n + np.maximum(u, v))
    ordered = np.sort(np.concatenate(keys))
    return np.column_stack(np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], max(graph.n, 1)))


def has_dense_core(edges: Ints, states: Ints, max_span: float) -> bool:
    """Whether some set of variables is so well connected that every tree has a merge of over 2^max_span products."""
    bits, (u, v) = np.log2(states), edges.T
    for _ in range(10):
        wide = bits + np.bincount(u, bits[v], len(bits)) + np.bincount(v, bits[u], len(bits)) > max_span
        inside = wide[u] & wide[v]
        if inside.all():
            return len(u) > 0
        u, v = u[inside], v[inside]
    return False


def has_wide_ball(edges: Ints, states: Ints, max_width: float) -> bool:
    """Whether a greedy order passes `max_width` even on a neighbourhood that is a small part of the model."""
    n, size = len(states), BALL
    if n < 3 * size or len(edges) < n:
        return False
    walk, ball = _breadth_first(edges, n), list[int]()
    while 3 * size <= n:
        ball += islice(walk, size - len(ball))
        number = np.full(n, -1)
        number[ball] = np.arange(len(ball))
        inside = number[edges]
        graph = graph_of_scopes(len(ball), inside[inside.min(axis=1) >= 0].tolist())
        if greedy_order(graph, states[ball].tolist(), fill=False, max_width=max_width).width > max_width:
            return True
        size *= 4
    return False


def _breadth_first(edges: Ints, n: int) -> Iterator[int]:
    """From one of the variables with the most neighbours, looking at no more of the graph than is asked for."""
    ends, others = edges.ravel(), edges[:, ::-1].ravel()
    degrees, neighbours = np.bincount(ends, minlength=n), others[np.argsort(ends, kind="stable")]
    busiest, at = np.flatnonzero(degrees == degrees.max()), starts_of(degrees)
    queue = [int(busiest[len(busiest) // 2])]
    seen = set(queue)
    for v in queue:
        yield v
        new = [u for u in neighbours[at[v] : at[v + 1]].tolist() if u not in seen]
        seen.update(new)
        queue += new
