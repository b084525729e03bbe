"""The log weight of many observed rows at once, where it has a closed form. See proofs/statements.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from certify.arrays import Bools, Floats, Ints
from certify.checker.bounds import ZERO, Bounds
from certify.model import FactorGraph, Ising, Model
from certify.rigor.elementary import log_2cosh
from certify.rigor.floats import gamma, magnitude, up
from certify.rigor.intervals import Interval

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
    total = _on_spins(view, data) if isinstance(view, Ising) else _on_tables(view, data)
    if total is None or view.offset == -np.inf:
        return ZERO
    return Bounds.of(total + Interval.around(view.offset, view.slack) * len(data))


def _on_spins(model: Ising, data: Ints) -> Interval:
    matrix, total = _matrix(model, model.couplings), Interval.of(0.0)
    # Every product below is exact, so these are sums of at most n terms. Each coupling is in two of them.
    doubt = up(up(2 * gamma(model.n)) * magnitude(model.couplings))
    for block in _blocks(data, model.n):
        hidden = block == HIDDEN
        x = np.where(hidden, 0.0, 2.0 * block - 1)
        pull = x @ matrix
        total += Interval.of(x * pull).sum() / 2 + (Interval.of(x.sum(axis=0)) * model.fields).sum()
        total += log_2cosh(Interval.of(pull[hidden]) + model.fields[np.nonzero(hidden)[1]]).sum()
    return total + Interval.around(0.0, doubt) * len(data)


def _on_tables(model: FactorGraph, data: Ints) -> Interval | None:
    uses = np.zeros(len(model.values), np.int64)
    for block in _blocks(data, max(model.n, len(model.arities))):
        entries = np.zeros((len(block), len(model.arities)), np.int64)
        for place in range(int(model.arities.max(initial=0))):
            f = np.flatnonzero(model.arities > place)
            v = model.scopes[model.scope_starts[f] + place]
            entries[:, f] = entries[:, f] * model.states[v] + block[:, v]
        uses += np.bincount((entries + model.table_starts[:-1]).ravel(), minlength=len(uses))
    values = model.values[uses > 0]
    return None if np.any(values == -np.inf) else (Interval.of(values) * uses[uses > 0]).sum()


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
