"""Adding up the terms of an energy, and saying what that cost."""

import math

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.kernel.arithmetic.floats import TINY, UNIT, gamma, magnitude, rounding_error, sum_up, up

MAX_VARIABLES = 10_000_000
MAX_ENERGY = 1e100


def total(terms: ArrayLike) -> tuple[float, float]:
    """The sum of the terms, which may be −∞, and a bound on its error."""
    value = math.fsum(np.ravel(terms).tolist())
    return value, rounding_error(value) if value > -math.inf else 0.0


def totals_by(keys: Ints, terms: Floats, size: int) -> tuple[Floats, float]:
    """For each key below `size` the sum of its finite terms, and a bound on all the errors together."""
    counts = np.bincount(keys, minlength=size)
    error = up(gamma(int(counts.max(initial=1)) - 1) * magnitude(terms[counts[keys] > 1]))
    return np.bincount(keys, terms, size).astype(np.float64), error


def require_size(variables: int) -> None:
    if not 0 <= variables <= MAX_VARIABLES:
        raise InputError(f"the model has {variables:,} variables; the limit is {MAX_VARIABLES:,}")


def require_moderate(*terms: ArrayLike) -> None:
    """Keep energies so far from overflow that sums and squares of them are safe."""
    with np.errstate(over="ignore"):
        size = sum_up(*map(magnitude, terms))
    if not size <= MAX_ENERGY:
        raise InputError(f"the terms of the energy must be finite and add up in size to at most {MAX_ENERGY:g}")


def scaling_slack(beta: float, largest_terms: Floats, slack: float) -> float:
    """The slack after an energy, whose terms are at most these in size, is multiplied by `beta` as written."""
    size = up(magnitude(largest_terms) + slack)
    require_moderate(beta * size)
    doubt = up(up(abs(beta) * UNIT) + TINY)
    products = 0.0 if beta == 1 else rounding_error(beta * largest_terms)
    return sum_up(up(abs(beta) * slack), up(doubt * size), products)
