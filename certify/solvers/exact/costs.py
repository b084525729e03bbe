"""How long the checker takes over a merge. The figures are for one core of an ordinary machine."""

from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats
from certify.checker.passes.network import Network
from certify.checker.passes.support import owners

MERGE_SECONDS = 2e-5
"""Python's part."""

ENTRY_SECONDS = 3e-9
"""Writing an entry of the result, and later rearranging and reading it."""

CACHED_BITS = 20
"""Entries of larger tensors cost more."""

WIDE_SECONDS = 6e-9
"""One product, when every entry has an exponent of its own."""

MAX_SWING = 2100.0
"""A merge whose variables swing the energy by more nats than this, together, is likely to need those exponents."""


@dataclass(frozen=True)
class Prices:
    product: float  # seconds for a multiplication and an addition, or their like
    passes: float  # the cost of the whole, in forward passes
    exponentiates: bool


PRICES = {
    "log_z": Prices(5e-11, 1.0, True),
    "marginals": Prices(5e-11, 3.3, True),
    "maximum": Prices(1.2e-9, 1.2, False),
}


def table_seconds(widths: Floats, spans: Floats, swings: Floats, prices: Prices) -> Floats:
    """The time of each merge, Python's part aside. `widths` and `spans` are log₂ of its entries and products."""
    entry = ENTRY_SECONDS * np.clip(1 + (widths - CACHED_BITS) / 6, 1.0, 1.5)
    product = np.where(swings > MAX_SWING, WIDE_SECONDS, prices.product)
    return entry * np.exp2(np.minimum(widths, 200)) + product * np.exp2(np.minimum(spans, 200))


def swings_of(network: Network, prices: Prices) -> Floats:
    """For each variable, about how much the energy changes with its state."""
    graph = network.graph
    if not prices.exponentiates:
        return np.zeros(graph.n)
    highest = np.maximum.reduceat(graph.values, graph.table_starts[:-1])
    lowest = np.minimum.reduceat(np.where(graph.values > -np.inf, graph.values, np.inf), graph.table_starts[:-1])
    ranges = np.maximum(highest - lowest, 0.0)
    return np.sqrt(np.bincount(graph.scopes, ranges[owners(graph)] ** 2, graph.n))
