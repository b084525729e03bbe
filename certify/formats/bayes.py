"""How nearly the tables of a Bayesian network are normalised. No bound rests on it."""

import numpy as np

from certify.arrays import Floats, Ints, starts_of

ROUNDING = 1e-12
"""A miss up to this may come from the rounding of doubles alone."""

_SCALE = 10**15  # a decimal of up to 15 places, between 0 and 1, is a whole number of these that a double holds


def largest_miss(weights: Floats, rows: Ints) -> float:
    """How far from 1 the sum of a row can be. The rows have these lengths, and lie end to end."""
    with np.errstate(over="ignore"):
        return float(np.abs(np.add.reduceat(weights, starts_of(rows)[:-1]) - 1).max(initial=0.0))


def normalisation_note(weights: Floats, rows: Ints, as_written: bool = True) -> str:
    """It says log Z = 0 only if decimals that round to the weights sum to exactly 1: every interval covers those."""
    miss = largest_miss(weights, rows)
    if miss > ROUNDING:
        return f"rows of this Bayesian network miss a sum of 1 by up to {miss:.2g}; they are taken as written"
    digits = np.rint(weights * _SCALE).astype(np.int64)
    exact = np.all(digits / _SCALE == weights) and np.all(np.add.reduceat(digits, starts_of(rows)[:-1]) == _SCALE)
    if not (exact and as_written):
        return f"rows of this Bayesian network sum to 1 to within {ROUNDING:g}; they are taken as written"
    return (
        "this Bayesian network is normalised: if it has no directed cycle, then at beta = 1 "
        "Z is the probability of the evidence, so without evidence Z = 1 and log Z = 0"
    )
