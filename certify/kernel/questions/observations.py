"""The log weight of many observed rows at once, in closed form or roughly. See proofs/statements.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from certify.arrays import Bools, Floats, Ints
from certify.kernel.arithmetic.elementary import log, log_2cosh
from certify.kernel.arithmetic.floats import gamma, magnitude, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.model import FactorGraph, Ising, Model

HIDDEN = -1
BLOCK = 2**20
"""Entries of a temporary array."""

DENSE = 1024
"""Up to this many spins the couplings are held as a full matrix."""


def is_direct(model: Model, data: Ints) -> Bools:
    """Whether a row hides nothing or, on spins, hides no two that are coupled."""
    spins, hidden = model.as_ising, data == HIDDEN
    if spins is None or not hidden.any():
        return ~hidden.any(axis=1)
    links = _matrix(spins, np.ones(len(spins.pairs)))
    return np.concatenate([~np.any((block @ links != 0) & block, axis=1) for block in _blocks(hidden, model.n)])


def log_weights(model: Model, data: Ints) -> Bounds:
    """Σ over direct rows of the log of the total weight of the states that agree with the row."""
    view = model.as_ising or model.as_factors
    if len(data) == 0:
        return Bounds(0.0, 0.0)
    if view.offset == -np.inf:
        return ZERO
    constants = Interval.around(view.offset, view.slack) * len(data)
    if isinstance(view, Ising):
        return Bounds.of(_on_spins(view, data) + constants)
    return _total(view.values, _uses(view, data)[0]) + Bounds.of(constants)


def rough_log_weights(model: Model, data: Ints) -> Bounds:
    """The same for any rows: each term that keeps a row from being direct lies between its least and largest value."""
    view = model.as_ising or model.as_factors
    if view.offset == -np.inf:
        return ZERO
    constants = Bounds.of(Interval.around(view.offset, view.slack) * len(data))
    if isinstance(view, Ising):
        spread, sizes = Interval.of(0.0), _matrix(view, np.abs(view.couplings))
        for hidden in _blocks(data == HIDDEN, view.n):
            spread += Interval.of((hidden.astype(np.float64) @ sizes)[hidden]).sum() / 2
        radius = up(spread.hi * up(1 + gamma(2 * view.n)))
        return Bounds.of(_on_spins(view, data) + Interval.around(0.0, radius)) + constants
    uses, open_uses = _uses(view, data)
    ways = Bounds.of((log(view.states) * np.count_nonzero(data == HIDDEN, axis=0)).sum())
    least, most = (
        _total(end.reduceat(view.values, view.table_starts[:-1]), open_uses) for end in (np.minimum, np.maximum)
    )
    completed = _total(view.values, _uses(view, np.maximum(data, 0))[0])
    every = _total(view.values, uses) + ways + Bounds(least.lower, most.upper)
    return (every & Bounds(lower=completed.lower)) + constants


def _on_spins(model: Ising, data: Ints) -> Interval:
    matrix, total = _matrix(model, model.couplings), Interval.of(0.0)
    # Every product below is exact, so these are sums of at most n terms. Each coupling is in two of them.
    doubt = up(up(2 * gamma(model.n)) * magnitude(model.couplings))
    for block in _blocks(data, model.n):
        hidden = block == HIDDEN
        x = np.where(hidden, 0.0, 2.0 * block - 1)
        pull = x @ matrix
        total += Interval.of(x * pull).sum() / 2 + (Interval.of(x.sum(axis=0)) * model.fields).sum()
        # Few of these differ in a sparse model, and each is dear.
        fields, counts = np.unique(pull[hidden] + model.fields[np.nonzero(hidden)[1]], return_counts=True)
        total += (log_2cosh(Interval.outward(fields, fields)) * counts).sum()
    return total + Interval.around(0.0, doubt) * len(data)


def _uses(model: FactorGraph, data: Ints) -> tuple[Ints, Ints]:
    """How many rows select each entry, and for each table how many select none, as they hide one of its variables."""
    uses, open_uses = np.zeros(len(model.values), np.int64), np.zeros(len(model.arities), np.int64)
    for block in _blocks(data, max(model.n, len(model.arities))):
        entries = np.zeros((len(model.arities), len(block)), np.int64)
        is_open, columns = np.zeros(entries.shape, bool), np.ascontiguousarray(block.T)
        for place in range(int(model.arities.max(initial=0))):
            f = np.flatnonzero(model.arities > place)
            v = model.scopes[model.scope_starts[f] + place]
            entries[f] = entries[f] * model.states[v, None] + columns[v]
            is_open[f] |= (columns == HIDDEN)[v]
        np.add.at(uses, (entries + model.table_starts[:-1, None])[~is_open], 1)
        open_uses += np.count_nonzero(is_open, axis=1)
    return uses, open_uses


def _total(values: Floats, uses: Ints) -> Bounds:
    values = values[uses > 0]
    return ZERO if np.any(values == -np.inf) else Bounds.of((Interval.of(values) * uses[uses > 0]).sum())


def _matrix(model: Ising, weights: Floats) -> Any:
    """The symmetric matrix with these weights on the pairs."""
    (i, j), shape = model.pairs.T, (model.n, model.n)
    if model.n <= DENSE:
        matrix = np.zeros(shape)
        matrix[i, j] = matrix[j, i] = weights
        return matrix
    from scipy.sparse import csr_array

    return csr_array((np.tile(weights, 2), (np.append(i, j), np.append(j, i))), shape)


def _blocks(data: np.ndarray, width: int) -> Iterator[np.ndarray]:
    rows = max(1, BLOCK // max(width, 1))
    return (data[start : start + rows] for start in range(0, len(data), rows))
