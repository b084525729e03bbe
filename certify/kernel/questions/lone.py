"""The laws of variables that are tied to no other. See proofs/statements.md."""

import numpy as np

from certify.arrays import Bools, Floats, Ints, runs, starts_of
from certify.kernel.arithmetic.elementary import exp_near
from certify.kernel.arithmetic.floats import TINY, down, gamma, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.model import FactorGraph
from certify.kernel.model.factors import PART

WEIGHT_ROUNDINGS = 760
"""The relative error of a weight that does not underflow, in roundings: 750 from its exponent, and those of exp."""


def lone_variables(graph: FactorGraph) -> Bools:
    """Those in no table, or in just one that holds no other variable."""
    return np.bincount(graph.scopes, np.repeat(graph.arities, graph.arities), graph.n) <= 1


def lone_laws(graph: FactorGraph, lone: Bools) -> Interval:
    """The probabilities of these variables' states, end to end. No table may be all zeros."""
    states, first = graph.states[lone], graph.scopes[graph.scope_starts[:-1]]
    starts, tables = starts_of(states), np.flatnonzero(lone[first])
    logs, sizes = np.zeros(starts[-1]), graph.sizes[tables]
    logs[runs(starts[np.cumsum(lone)[first[tables]] - 1], sizes)] = graph.values[
        runs(graph.table_starts[tables], sizes)
    ]
    near, error = _normalised(logs, states), gamma(3 * (WEIGHT_ROUNDINGS + int(states.max(initial=0)) + 2))
    lo, hi = down(down(near - 4 * TINY) / up(1 + error)), up(up(near + 4 * TINY) / down(1 - error))
    return Interval(lo, hi).clip(0.0, logs > -np.inf)


def _normalised(logs: Floats, states: Ints) -> Floats:
    starts = starts_of(states)[:-1]
    weights = logs - np.repeat(np.maximum.reduceat(logs, starts), states)
    for first in range(0, len(weights), PART):
        weights[first : first + PART] = exp_near(weights[first : first + PART])
    return weights / np.repeat(np.add.reduceat(weights, starts), states)
