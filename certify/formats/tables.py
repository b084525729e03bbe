"""Scopes and tables, checked in the same way whichever format they come from. See proofs/formats.md."""

import math

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.formats.numbers import Numbers
from certify.formats.source import MAX_NUMBERS, require_few
from certify.kernel.model.factors import logs_as_written, logs_of_weights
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
