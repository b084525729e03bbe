"""Quick signs that a model is far too wide, read before any work is done on each of its tables in turn."""

import numpy as np

from certify.arrays import Ints, starts_of
from certify.checker.passes.support import owners
from certify.model import FactorGraph
from certify.solvers.orders import graph_of_scopes, greedy_order

BALL = 3000
"""Variables in the sample of a large model. That many of a plane lattice are already far too wide."""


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
    """Whether a greedy order passes `max_width` even on one neighbourhood of a large model."""
    n = len(states)
    if n <= 2 * BALL or len(edges) < n:
        return False
    ends, others = edges.ravel(), edges[:, ::-1].ravel()
    degrees, neighbours = np.bincount(ends, minlength=n), others[np.argsort(ends, kind="stable")]
    busiest, at = np.flatnonzero(degrees == degrees.max()), starts_of(degrees)
    ball = [int(busiest[len(busiest) // 2])]
    number = np.full(n, -1)
    number[ball] = 0
    for v in ball:
        for u in neighbours[at[v] : at[v + 1]].tolist():
            if number[u] < 0 and len(ball) < BALL:
                number[u] = len(ball)
                ball.append(u)
    inside = number[edges]
    graph = graph_of_scopes(len(ball), inside[inside.min(axis=1) >= 0].tolist())
    return greedy_order(graph, states[ball].tolist(), fill=False, max_width=max_width).width > max_width
