"""Checking what a rule hands to a step. Each function returns an array of the right type, or rejects."""

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require

WHOLE = 2**44
"""Probabilities are written as whole numbers of shares, so that they add up to 1 exactly."""


def _require_plain(array: np.ndarray, name: str) -> None:
    """A subclass can hide entries from a test and show them to the arithmetic, as a masked array does."""
    require(type(array) is np.ndarray, f"`{name}` must be a plain array")


def require_length(array: np.ndarray, length: int, name: str) -> None:
    _require_plain(array, name)
    require(array.shape == (length,), f"`{name}` has {array.size} entries where the model needs {length}")


def require_distinct(indices: Ints, n: int, name: str) -> None:
    """Distinct numbers from 0 to n − 1. With `require_length` that makes a permutation."""
    _require_plain(indices, name)
    in_range = indices.ndim == 1 and indices.dtype == np.int64 and np.all((indices >= 0) & (indices < n))
    require(in_range and np.all(np.diff(np.sort(indices)) > 0), f"`{name}` must hold distinct numbers below {n}")


def reals(values: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    """Finite doubles."""
    array = np.asarray(values, np.float64)
    require(array.shape == shape, f"`{name}` has {array.size} entries where the model needs {np.prod(shape):.0f}")
    require(np.isfinite(array).all(), f"`{name}` must be finite")
    return array


def indices(values: ArrayLike, n: ArrayLike, name: str) -> Ints:
    """Whole numbers from 0 to n − 1, in an array of any shape."""
    array = np.asarray(values)
    require(array.dtype == np.int64 and np.all((array >= 0) & (array < n)), f"`{name}` is out of range")
    return array


def probabilities(shares: Ints, lengths: Ints) -> Floats:
    """The exact probabilities of laws with these numbers of outcomes, laid end to end."""
    starts = starts_of(lengths)
    require_length(shares, int(starts[-1]), "shares")
    in_range = shares.dtype == np.int64 and np.all((shares >= 0) & (shares <= WHOLE))
    require(in_range, f"`shares` must lie between 0 and {WHOLE}")
    laws = shares / WHOLE
    require(np.all(np.add.reduceat(laws, starts[:-1]) == 1), f"the `shares` of each law must add up to {WHOLE}")
    return laws
