"""A lower bound from spins whose means are clipped Gaussians, as in the O(log χ) theorem.

See proofs/rules/truncation.md.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.rules.rule import IsingRule


class Truncation(IsingRule, frozen=True, tag="truncation"):
    """Both fields cover the spins, and then the extra spin that carries the fields."""

    colours: Ints
    vectors: Floats  # the first coordinate of every vector, then the second, and so on

    def steps(self, goal: Goal, model: Ising) -> None:
        from certify.kernel.paper_steps.truncation import clipped_means

        order, (i, j) = model.n + 1, model.lifted_terms[0].T
        require_length(self.colours, order, "colours")
        require(np.all(self.colours[i] != self.colours[j]), "two coupled spins have the same colour")
        require(self.vectors.size % order == 0, "`vectors` must have as many coordinates for each spin")
        clipped_means(goal, self.vectors.reshape(-1, order), len(np.unique(self.colours)))
