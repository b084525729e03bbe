"""Scopes and tables, checked in the same way whichever format they come from. See proofs/formats.md."""

import math

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.formats.numbers import Numbers
from certify.formats.source import MAX_NUMBERS, require_few
from certify.kernel.arithmetic.elementary import LOG_ERROR, log_near
from certify.kernel.arithmetic.floats import TINY, UNIT, magnitude, rounding_error, sum_up, up
from certify.kernel.model.factors import PART, largest_finite
from certify.kernel.model.terms import require_size

PRODUCT_MEANING = "the sum over all states of the product of the tables, to the power beta"


def state_counts(counts: Numbers) -> Ints:
    require_size(len(counts))
    states = counts.whole("the number of states", 1, MAX_NUMBERS)
    require_few(int(states.sum()), "states, over all the variables,")
    return states


def checked_scopes(states: Ints, arities: Ints, variables: Numbers, ranks: Ints | None = None) -> tuple[Ints, Ints]:
    """The scopes as indices, and the size of each table. If `ranks` are given, `variables` are their labels."""
    scopes = variables.whole("the scope's variable", 0, len(states) - 1) if ranks is None else ranks
    owner = np.repeat(np.arange(len(arities)), arities)
    variables.require_distinct(owner * len(states) + scopes, "variable {} is in this scope twice")
    sizes = np.ones(len(arities))
    with np.errstate(over="ignore"):  # products of whole numbers are exact until they are far past the limit
        np.multiply.at(sizes, owner, states[scopes].astype(np.float64))
    variables.require(sizes[owner] <= MAX_NUMBERS, f"this scope has more states than the limit of {MAX_NUMBERS:,}")
    require_few(sizes.sum(), "table entries")
    return scopes, sizes.astype(np.int64)


def weights(entries: Numbers) -> Floats:
    values = entries.values
    entries.require(np.isfinite(values), "a table entry is {}; it must be a finite number")
    # `nearest` leaves at these two sizes whatever lay beyond them.
    extreme = np.isin(values, np.outer([1, -1], [math.ulp(0.0), np.finfo(np.float64).max]))
    entries.require(~extreme, "a table entry is beyond the range of doubles; give logarithms, as log_table or .LG")
    entries.require(values >= 0, "the table entry {} is negative; for logarithms, use log_table or --format lg")
    return values


def log_tables(entries: Numbers, sizes: Ints, logarithms: bool = False) -> tuple[Floats, float]:
    """The logs of tables that lie end to end, and the slack that they cost."""
    if not logarithms:
        return logs_of_weights(weights(entries), starts_of(sizes))
    entries[entries.values != -np.inf].finite("a logarithm")
    return entries.values, logs_as_written(entries.values, starts_of(sizes))


def logs_as_written(logs: Floats, table_starts: Ints) -> float:
    """The slack that covers log tables read from decimals."""
    return rounding_error(largest_finite(logs, table_starts))


def logs_of_weights(weights: Floats, table_starts: Ints) -> tuple[Floats, float]:
    """The logs of non-negative tables, and a slack that also covers the decimals that they were read from."""
    logs = np.empty(len(weights))
    for first in range(0, len(weights), PART):
        logs[first : first + PART] = log_near(weights[first : first + PART])
    smallest = np.minimum.reduceat(np.where(weights > 0, weights, 1.0), table_starts[:-1])
    # A decimal is within a relative ε ≤ ½ of its double, and |ln(1 ± ε)| ≤ 2ε. Only for subnormals is ε above u.
    doubt = 2 * UNIT * up(np.maximum(1.0, TINY / smallest))
    return logs, sum_up(up(LOG_ERROR * magnitude(largest_finite(logs, table_starts))), magnitude(doubt))
