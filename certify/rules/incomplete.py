"""Variable elimination that keeps only the strongest dependences. See proofs/incomplete.md."""

from typing import Literal

import numpy as np

from certify.arrays import Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.incomplete import Choices, Elimination
from certify.rules.bits import model_in_bits
from certify.rules.rule import FactorRule

Side = Literal["lower", "upper"]


class Incomplete(FactorRule, frozen=True, tag="incomplete"):
    side: Side
    order: Ints  # of the spins that `in_bits` writes the variables in
    kept: int  # the most spins that a message depends on
    price: float = 0.0  # the influence that a spin needs, for each entry that it adds to a message
    anchors: Ints | None = None  # −1, 0 or 1 for each spin; all 0 if absent

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        spins = model_in_bits(model, budget)
        return self.start(spins, budget).finish().widened(spins.slack)

    def start(self, spins: FactorGraph, budget: Budget) -> Elimination:
        anchors = np.zeros(spins.n, np.int64) if self.anchors is None else self.anchors
        require_length(self.order, spins.n, "order")
        require_distinct(self.order, spins.n, "order")
        require_length(anchors, spins.n, "anchors")
        require(np.isin(anchors, (-1, 0, 1)).all(), "every anchor must be −1, 0 or 1")
        choices = Choices(1 if self.side == "upper" else -1, self.kept, float(self.price), anchors[self.order])
        return Elimination(spins, self.order, choices, budget)
