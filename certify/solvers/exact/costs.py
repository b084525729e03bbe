"""How long the checker takes over a merge, on one core."""

from dataclasses import dataclass, replace

import numpy as np

from certify.arrays import Floats
from certify.kernel.contraction.network import Network
from certify.kernel.questions.plan import Purpose
from certify.kernel.support import owners
from certify.machine.speeds import Speeds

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
    speeds: Speeds

    @staticmethod
    def of(purpose: Purpose, speeds: Speeds) -> "Prices":
        if purpose == "maximum":  # which BLAS cannot do
            return Prices(3.6 / speeds.entries, 1.1 / speeds.entries, 1.5, False, speeds)
        entries, passes = (2.7, 1.0) if purpose == "log_z" else (3.6, 3.0)
        return Prices(entries / speeds.entries, 1.25 / speeds.flops, passes, True, speeds)

    @property
    def merge(self) -> float:
        """Seconds for Python's part."""
        return 430 / self.speeds.steps

    @property
    def wide(self) -> "Prices":
        """When every entry has an exponent of its own."""
        return replace(self, entry=22 / self.speeds.entries, product=5.4 / self.speeds.entries)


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
