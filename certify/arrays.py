"""Names for the array types that are passed around, and the helpers for flat ragged arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]


@dataclass(frozen=True, eq=False)
class Ragged(Sequence[Floats]):
    """It reads like a list of arrays, which are runs of rows in one array."""

    rows: Floats
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        return [self[k] for k in at] if isinstance(at, range) else self.rows[self.starts[at] : self.starts[at + 1]]


def starts_of(lengths: ArrayLike) -> Ints:
    """Where each run begins when runs of these lengths are laid end to end, and then the total."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def runs(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of range(start, start + length) over all pairs."""
    packed = starts_of(lengths)
    positions = np.repeat(starts - packed[:-1], lengths)
    positions += np.arange(packed[-1])
    return positions


def outer(combine: np.ufunc, vectors: np.ndarray, lengths: Ints, counts: Ints) -> np.ndarray:
    """Outer products, end to end, each of so many of the vectors, with the last one changing fastest.

    The vectors lie end to end and have these lengths. `combine` stands for multiplication, from left to right.
    """
    firsts, ends = starts_of(lengths), np.cumsum(counts)
    products, sizes = np.full(len(counts), combine.identity, vectors.dtype), np.ones(len(counts), np.int64)
    vectors = np.append(vectors, products[:1])  # for the products that have not begun
    for back in range(int(counts.max(initial=0)), 0, -1):
        vector = np.where(counts >= back, ends - back, len(lengths))
        length = np.append(lengths, 1)[vector]
        each = np.repeat(length, sizes)
        factors = vectors[runs(np.repeat(firsts[vector], sizes), each)]
        products, sizes = combine(np.repeat(products, each), factors, out=factors), sizes * length
    return products
