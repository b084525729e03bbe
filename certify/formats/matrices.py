"""What a matrix of couplings means, whether it comes from a file or from memory."""

from typing import Any

import numpy as np

from certify.arrays import Ints
from certify.errors import InputError
from certify.formats.instance import Instance
from certify.formats.numbers import Numbers
from certify.formats.quadratic import one_each, pair_keys, with_fields
from certify.kernel.model.terms import MAX_VARIABLES

MEANING = "the sum of exp(beta·(offset + Σ hᵢxᵢ + Σ Jᵢⱼxᵢxⱼ)) over spins ±1, each pair counted once"

Entries = tuple[int, Ints, Ints, Numbers]  # the order of a square matrix, and its entries with their rows and columns


def of_entries(entries: Entries, fields: Any = None, offset: Any = 0.0) -> Instance:
    """The model of a matrix with a zero diagonal that is either symmetric or triangular."""
    n, i, j, listed = entries
    used = listed.finite("the coupling") != 0
    i, j, listed = i[used], j[used], listed[used]
    listed.require(i != j, "the diagonal holds {}, which could be a field or a constant; it must be zero")
    upper, w = i < j, listed.values
    if upper.any() and not upper.all():
        keys = pair_keys(i, j, n)
        above, below = (
            half[np.lexsort((w[half], keys[half]))] for half in (np.flatnonzero(upper), np.flatnonzero(~upper))
        )
        mirrored, both = np.zeros(len(w), bool), min(len(above), len(below))
        same = (keys[above[:both]] == keys[below[:both]]) & (w[above[:both]] == w[below[:both]])
        mirrored[above[:both]] = mirrored[below[:both]] = same
        order = np.argsort(keys, kind="stable")
        listed[order].require(
            mirrored[order], "the entry {} differs from its mirror image; the matrix must be symmetric or triangular"
        )
        i, j, w = i[upper], j[upper], w[upper]
    h = np.empty(0) if fields is None else one_each(Numbers.of_array(fields, "h", 1), n, "h")
    return Instance(with_fields(n, i, j, w, h, Numbers.of_array(offset, "offset", 0).finite("the offset")), MEANING)


def dense_entries(matrix: Any) -> Entries:
    entries = Numbers.of_array(matrix, "J", 2)
    n, used = _order(Numbers.of_array(np.shape(matrix), "the shape of J", 1)), np.flatnonzero(entries.values)
    return n, used // max(n, 1), used % max(n, 1), entries[used]


def sparse_entries(shape: Any, rows: Any, columns: Any, data: Any) -> Entries:
    n, values = _order(Numbers.of_array(shape, "shape", 1)), Numbers.of_array(data, "data", 1).values
    i, j = (Numbers.of_array(end, name, 1).whole("index", 0, n - 1) for name, end in (("row", rows), ("col", columns)))
    if not len(i) == len(j) == len(values):
        raise InputError("the sparse matrix's indices and data differ in length")
    entries = Numbers(values, lambda k: f"J[{i[k]}][{j[k]}]")
    if data.dtype == bool:
        entries.require_distinct(i * n + j, "this true or false entry is given twice, which could mean 1 or 2")
    return n, i, j, entries


def _order(shape: Numbers) -> int:
    sides = shape.whole("the number of variables", 0, MAX_VARIABLES).tolist()
    if len(sides) != 2 or sides[0] != sides[1]:
        raise InputError(f"the matrix has shape {tuple(sides[:8])}; it must be square")
    return int(sides[0])
