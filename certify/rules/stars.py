"""Sum out spins with few legs, and replace what each leaves by couplings that lie above it. See proofs/stars.md."""

from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.elementary import log_2cosh
from certify.kernel.arithmetic.intervals import product
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.passes.squares import lifted
from certify.kernel.proof import Proof, check
from certify.rules.rule import IsingRule

MOST_LEGS = 10
"""A spin has a leg for each coupling, and one for its field unless that is 0."""


class Stars(IsingRule, frozen=True, tag="stars"):
    spins: Ints  # no two of them neighbours
    couplings: Floats  # for each pair of legs of each star, in the order of `split`
    proof: Proof  # about the `majorised` model

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        budget.demand(memory=32.0 * model.n**2 + 128.0 * len(model.pairs) + 200.0 * 2**MOST_LEGS * len(self.spins))
        return Bounds(upper=check(majorised(model, self.spins, self.couplings), self.proof, budget).upper)


@dataclass(frozen=True)
class Group:
    """The stars that have k legs, by ascending spin. Legs ascend too, and the field's is last."""

    strengths: Floats  # (stars, k)
    pairs: Ints  # (stars, pairs of legs, 2): their tips, in the numbering of the spins that stay
    states: Floats  # (2ᵏ⁻¹, k): the states of the tips, up to flipping all of them
    products: Floats  # (2ᵏ⁻¹, pairs of legs)


def split(model: Ising, spins: Ints) -> tuple[Ising, list[Group]]:
    """The terms that touch no star, and the stars, by ascending number of legs."""
    require_distinct(spins, model.n, "spins")
    matrix, spins, staying = lifted(model), np.sort(spins), np.setdiff1d(np.arange(model.n + 1), spins)
    require(np.all(matrix[np.ix_(spins, spins)] == 0), "the spins that are summed out must not be neighbours")
    rows = matrix[np.ix_(spins, staying)]
    legs = np.count_nonzero(rows, axis=1)
    require(np.all((legs >= 1) & (legs <= MOST_LEGS)), f"a spin that is summed out needs 1 to {MOST_LEGS} legs")
    groups = []
    for k in np.unique(legs):
        tips, (a, b) = np.nonzero(rows[legs == k])[1].reshape(-1, k), np.triu_indices(k, 1)
        states = 1.0 - 2 * (np.arange(2 ** (k - 1))[:, None] >> np.arange(k) & 1)
        strengths, pairs = np.take_along_axis(rows[legs == k], tips, 1), np.stack((tips[:, a], tips[:, b]), axis=2)
        groups.append(Group(strengths, pairs, states, states[:, a] * states[:, b]))
    rest = matrix[np.ix_(staying, staying)]
    pairs = np.argwhere(np.triu(rest))
    return Ising.of_lifted(len(rest) - 1, pairs, rest[pairs[:, 0], pairs[:, 1]], model.offset), groups


def majorised(model: Ising, spins: Ints, couplings: Floats) -> Ising:
    """A model on the other spins, renumbered in order, whose Z is no smaller."""
    rest, groups = split(model, spins)
    require_length(couplings, sum(group.pairs.size // 2 for group in groups), "couplings")
    pairs, weights = rest.lifted_terms
    ends, constants, start = [pairs], [np.array([rest.offset])], 0
    for group in groups:
        own = couplings[start : start + group.pairs.size // 2].reshape(group.pairs.shape[:2])
        excess = log_2cosh(product(group.strengths, group.states.T)) - product(own, group.products.T)
        constants.append(excess.hi.max(axis=1))
        ends.append(group.pairs.reshape(-1, 2))
        start += own.size
    return Ising.of_lifted(
        rest.n, np.vstack(ends), np.append(weights, couplings), np.concatenate(constants), rest.slack
    )
