"""Triangle inequalities, added to the energy with multipliers. See proofs/triangles.md.

Those through the spin that carries the fields are Wainwright and Jordan's pairwise inequalities.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.proof import Proof, check
from certify.rules.rule import IsingRule


class Triangles(IsingRule, frozen=True, tag="triangles"):
    literals: Ints  # three for each inequality, ascending: 2i for +x̃ᵢ and 2i + 1 for −x̃ᵢ, where x̃ₙ = 1
    multipliers: Floats
    proof: Proof  # about the `penalised` model

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        return Bounds(upper=check(penalised(model, self.literals, self.multipliers), self.proof, budget).upper)


def penalised(model: Ising, literals: Ints, multipliers: Floats) -> Ising:
    """The energy plus Σ λ·(1 + ab + ac + bc) over triples of literals, which is nowhere smaller."""
    n = model.n
    require_length(literals, 3 * len(multipliers), "literals")
    require(np.all(multipliers >= 0), "multipliers must not be negative")
    spins, negated = np.divmod(literals.reshape(-1, 3), 2)
    require(np.all((spins >= 0) & (spins <= n)) and np.all(np.diff(spins) > 0), "the spins of a triangle must ascend")
    (pairs, weights), (a, b) = model.lifted_terms, np.triu_indices(3, 1)
    pairs = np.vstack((pairs, np.column_stack((spins[:, a].ravel(), spins[:, b].ravel()))))
    weights = np.append(weights, np.where(negated[:, a] == negated[:, b], 1, -1) * multipliers[:, None])
    return Ising.of_lifted(n, pairs, weights, np.append(multipliers, model.offset))
