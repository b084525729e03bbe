"""How long the checker takes over a merge. The figures are for one core of an ordinary machine."""

from dataclasses import dataclass, replace

import numpy as np

from certify.arrays import Floats
from certify.checker.passes.network import Network
from certify.checker.passes.support import owners

MERGE_SECONDS = 1.8e-5
"""Python's part."""

CACHED_BITS = 20
"""Entries of larger tensors cost more."""

MAX_SWING = 2000.0
"""If the variables of a merge swing the energy by more nats than this, it is likely to be wide."""


@dataclass(frozen=True)
class Prices:
    entry: float  # seconds to write an entry of the result, and later to rearrange and read it
    product: float  # seconds for a multiplication and an addition, or their like
    passes: float  # the cost of the whole, in forward passes
    exponentiates: bool

    @property
    def wide(self) -> "Prices":
        """When every entry has an exponent of its own."""
        return replace(self, entry=2.5e-8, product=6e-9)


PRICES = {
    "log_z": Prices(3e-9, 5e-11, 1.0, True),
    "marginals": Prices(4e-9, 5e-11, 3.0, True),
    "maximum": Prices(4e-9, 1.2e-9, 1.5, False),
}


def table_seconds(widths: Floats, spans: Floats, swings: Floats, prices: Prices) -> Floats:
    """The time of each merge, Python's part aside. `widths` and `spans` are log₂ of its entries and products."""
    wide, uncached = swings > MAX_SWING, np.clip(1 + (widths - CACHED_BITS) / 6, 1.0, 1.5)
    entry = np.where(wide, prices.wide.entry, prices.entry) * uncached
    product = np.where(wide, prices.wide.product, prices.product)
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
