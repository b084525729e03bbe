"""The terms of a file as they were written, if one is huge. See proofs/penalties.md."""

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats, Ints
from certify.kernel.arithmetic.floats import rounding_error
from certify.kernel.model.written import HUGE, Written


def written_tables(
    states: Ints, arities: Ints, scopes: Ints, values: Floats, offset: float = 0.0, slack: float = 0.0
) -> Written | None:
    """`slack` is for the tables that were not written as logarithms."""
    if not (_any_huge(values) or _any_huge(offset)):
        return None
    return Written(states, arities, scopes, values, np.array([offset]), slack)


def written_quadratic(
    n: int, i: Ints, j: Ints, w: Floats, constants: ArrayLike, single: Floats, pair: Floats
) -> Written | None:
    """Σ constants + Σ w·pair(xᵢ, xⱼ), with single(xᵢ) where i = j. These two tables each take two whole values."""
    if not (_any_huge(w) or _any_huge(constants)):
        return None
    ones, twos = (i == j) & (w != 0), (i != j) & (w != 0)
    values, parts = [], [np.ravel(constants)]
    for sizes, table in ((w[ones], single), (w[twos], pair)):
        # The doubt about a coefficient then falls on a constant and on the states that it disfavours.
        peaks = np.where(sizes > 0, table.max(), table.min())
        values.append(sizes[:, None] * (table - peaks[:, None]))
        parts.append((sizes * peaks)[peaks != 0])
    arities = np.repeat([1, 2], [np.count_nonzero(ones), np.count_nonzero(twos)])
    scopes = np.append(i[ones], np.column_stack((i[twos], j[twos])))
    slack = rounding_error(w[w == 0])  # a coefficient that was halved may have underflowed
    return Written(np.full(n, 2), arities, scopes, np.concatenate(values, axis=None), np.concatenate(parts), slack)


def _any_huge(terms: ArrayLike) -> bool:
    sizes = np.abs(terms)
    return bool(np.any((sizes >= HUGE) & (sizes < np.inf)))
