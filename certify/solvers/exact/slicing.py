"""Choosing variables to slice: to fit the memory, to use every core, and to keep the strongest spins out of tables."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from certify.arrays import Bools, Ints
from certify.kernel.contraction.network import Network
from certify.solvers.exact.costs import MAX_SWING, Prices, swings_of, table_seconds
from certify.solvers.exact.trees import TreeDraft, depth_first, reordered

SHARED_BITS = 14
"""A subtree whose tensors stay this small, sliced variables included, is contracted once for all slices."""

MAX_SPAN = 33
"""The checker cannot look at the clock during one matrix product."""

CANDIDATES = 62
MAX_SLICES = 2**16
THREAD_SECONDS = 0.02
THREAD_GAIN = 0.8
"""The part of a core that each further thread adds."""


@dataclass(frozen=True)
class Slicing:
    chosen: Bools  # among the candidates
    repeated: Bools  # among the merges
    slices: float
    seconds: float
    alone: float  # seconds on one core
    bulk: float  # a smooth maximum of the tensors' widths
    span: float  # the largest


class Slicer:
    def __init__(self, network: Network, tree: TreeDraft, prices: Prices, workers: int, memory: float) -> None:
        self.shared_bits = min(SHARED_BITS, math.log2(1 + memory) - 12)
        self.tree, self.prices, self.workers, self.tables = tree, prices, workers, len(network.scopes)
        self.widths, self.spans = np.array(tree.widths[self.tables :]), np.array(tree.spans)
        met = [tree.scopes[left] | tree.scopes[right] for left, right in tree.pairs]
        swings = swings_of(network, prices)
        swing_of = swings.tolist()
        self.swings = np.array([sum([swing_of[v] for v in scope]) for scope in met])
        dearest = np.argsort(-table_seconds(self.widths, self.spans, self.swings, prices))[:200].tolist()
        self.candidates = np.array(
            list(dict.fromkeys(v for k in dearest for v in sorted(met[k])))[:CANDIDATES], np.int64
        )
        self.bits, self.swing = np.log2(network.graph.states[self.candidates]), swings[self.candidates]

        mask = {v: 1 << rank for rank, v in enumerate(self.candidates.tolist())}
        own = [sum([mask.get(v, 0) for v in scope]) for scope in tree.scopes]
        below, widest = own[: self.tables], tree.widths[: self.tables]
        for (left, right), width in zip(tree.pairs, tree.widths[self.tables :], strict=True):
            below.append(below[left] | below[right])
            widest.append(max(widest[left], widest[right], width))
        self.widest = np.array(widest[self.tables :])
        # For each merge, which candidates are in its result, in its operands, and in any table under it.
        self.in_result, self.in_operands, self.under = (
            (np.array(masks, np.int64)[:, None] >> np.arange(len(mask)) & 1).astype(np.float64)
            for masks in (own[self.tables :], [own[a] | own[b] for a, b in tree.pairs], below[self.tables :])
        )

    def priced(self, chosen: Bools) -> Slicing:
        bits = self.bits * chosen
        under = self.under @ bits
        repeated = (under > 0) & (self.widest + under > self.shared_bits)
        left_open = np.where(repeated, 0.0, under)
        widths = self.widths - self.in_result @ bits + left_open
        spans = self.spans - self.in_operands @ bits + left_open
        swings = self.swings - repeated * (self.in_operands @ (self.swing * chosen))
        seconds = self.prices.merge + table_seconds(widths, spans, swings, self.prices)
        slices = round(2 ** bits.sum())
        sharing = 1 + THREAD_GAIN * (slices / math.ceil(slices / self.workers) - 1)
        once, each = self.prices.passes * seconds[~repeated].sum(), self.prices.passes * seconds[repeated].sum()
        total = once + each * slices / sharing + THREAD_SECONDS * chosen.any()
        bulk = np.logaddexp2.reduce(2 * widths[widths > widths.max() - 8]) / 2
        return Slicing(chosen, repeated, slices, total, once + each * slices, bulk, spans.max())

    def further(self, slicing: Slicing, score: Callable[[Slicing], float]) -> Slicing | None:
        """The best way to slice one more variable."""
        more = np.eye(len(self.bits), dtype=bool)[~slicing.chosen] | slicing.chosen
        options = [option for option in map(self.priced, more) if option.slices <= MAX_SLICES]
        return min(options, key=score, default=None)

    def smaller(self, slicing: Slicing) -> Slicing | None:
        return self.further(slicing, lambda option: math.log2(option.seconds) + option.bulk)

    def fastest(self) -> Slicing:
        """Regardless of memory."""
        rank = np.argsort(np.argsort(-self.swing))
        counts = range(11) if self.swings.max() > MAX_SWING else [0]
        best = min((self.priced(rank < count) for count in counts), key=lambda option: option.seconds)
        while (option := self.further(best, lambda option: option.seconds)) is not None:
            if option.seconds > 0.99 * best.seconds:
                break
            best = option
        return best

    def witness(self, slicing: Slicing) -> tuple[Ints, Ints, int]:
        """The merges with the shared ones first, the sliced variables, and the number of shared merges."""
        order = depth_first(self.tree.pairs)
        merges = reordered(self.tree.pairs, order[np.argsort(slicing.repeated[order], kind="stable")]).ravel()
        return merges, self.candidates[slicing.chosen], int(np.count_nonzero(~slicing.repeated))
