"""Variable elimination that keeps only the strongest dependences. See proofs/rules/incomplete.md."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from certify.arrays import Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.steps.basic import trivial
from certify.rules.bits import in_bits
from certify.rules.rule import FactorRule

if TYPE_CHECKING:
    from certify.rules.peeling.elimination import Elimination

Side = Literal["lower", "upper"]


class Incomplete(FactorRule, frozen=True, tag="incomplete"):
    side: Side
    order: Ints  # of the spins that `in_bits` writes the variables in
    kept: int  # the most spins that a message depends on
    price: float = 0.0  # the influence that a spin needs, for each entry that it adds to a message
    anchors: Ints | None = None  # −1, 0 or 1 for each spin; all 0 if absent

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        from certify.kernel.tables.machine import eliminate  # loads Numba

        goal = in_bits(goal)
        elimination = self.start(goal.model.as_factors, goal.budget)
        trivial(eliminate(goal, elimination.registers, elimination.words, elimination.run))

    def start(self, spins: FactorGraph, budget: Budget) -> "Elimination":
        from certify.rules.peeling.elimination import Elimination

        require_length(self.order, spins.n, "order")
        require_distinct(self.order, spins.n, "order")
        if self.anchors is not None:
            require_length(self.anchors, spins.n, "anchors")
            require(np.isin(self.anchors, (-1, 0, 1)).all(), "every anchor must be −1, 0 or 1")
        side = 1 if self.side == "upper" else -1
        return Elimination(spins, self.order, side, self.kept, self.price, budget, self.anchors)
