"""log Z adds over pieces that no factor joins. See proofs/rules/product.md."""

import numpy as np

from certify.arrays import Ints
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.goal import Goal
from certify.kernel.model import Model
from certify.kernel.proof import Proof
from certify.kernel.steps.cases import product
from certify.rules.rule import Rule, prove_all


class Product(Rule, frozen=True, tag="product"):
    labels: Ints  # the piece of each variable
    pieces: list[list[Proof]]

    def steps(self, goal: Goal, model: Model) -> None:
        require_length(self.labels, model.n, "labels")
        named = (self.labels >= 0) & (self.labels < len(self.pieces))
        require(np.all(named), "a label names a piece that does not exist")
        product(goal, self.labels, len(self.pieces), lambda number, piece: prove_all(piece, self.pieces[number]))
