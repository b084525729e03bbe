"""Triangle inequalities, added to the energy with multipliers. See proofs/rules/triangles.md.

Those through the spin that carries the fields are Wainwright and Jordan's pairwise inequalities.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.local import recouple
from certify.rules.rule import IsingRule


class Triangles(IsingRule, frozen=True, tag="triangles"):
    literals: Ints  # three for each inequality, ascending: 2i for +x̃ᵢ and 2i + 1 for −x̃ᵢ, where x̃ₙ = 1
    multipliers: Floats
    proof: Proof  # about the `penalised` model

    def steps(self, goal: Goal, model: Ising) -> None:
        self.proof.prove(penalised(goal, self.literals, self.multipliers))


def penalised(goal: Goal, literals: Ints, multipliers: Floats) -> Goal:
    """The energy plus Σ λ·(1 + ab + ac + bc) over triples of literals, which is nowhere smaller."""
    n = goal.model.n
    require_length(literals, 3 * len(multipliers), "literals")
    require(np.all(multipliers >= 0), "multipliers must not be negative")
    spins, negated = np.divmod(literals.reshape(-1, 3), 2)
    require(np.all((spins >= 0) & (spins <= n)) and np.all(np.diff(spins) > 0), "the spins of a triangle must ascend")
    a, b = np.triu_indices(3, 1)
    couplings = np.where(negated[:, a] == negated[:, b], 1, -1).T * multipliers
    return recouple(goal, spins.T, couplings, np.empty(0, np.int64), np.empty((3, 0)), above=True)
