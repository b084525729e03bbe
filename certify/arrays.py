"""Names for the array types that are passed around, and the one helper for flat ragged arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]


def starts_of(lengths: ArrayLike) -> Ints:
    """Where each run begins when runs of these lengths are laid end to end, and then the total."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def runs(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of range(start, start + length) over all pairs."""
    packed = starts_of(lengths)
    return np.repeat(starts - packed[:-1], lengths) + np.arange(packed[-1])
