"""Sum out spins with few legs, and put couplings above what each leaves. See proofs/rules/stars.md."""

from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.local import MOST_TIPS, recouple, tip_states
from certify.kernel.steps.squares import lifted
from certify.rules.rule import IsingRule

MOST_LEGS = MOST_TIPS
"""A spin has a leg for each coupling, and one for its field unless that is 0."""


class Stars(IsingRule, frozen=True, tag="stars"):
    spins: Ints  # no two of them neighbours
    couplings: Floats  # for each pair of legs of each star, in the order of `split`
    proof: Proof  # about the `majorised` model

    def steps(self, goal: Goal, model: Ising) -> None:
        goal.budget.demand(memory=32.0 * model.n**2 + 128.0 * len(model.pairs) + 200.0 * 2**MOST_LEGS * len(self.spins))
        self.proof.prove(majorised(goal, model, self.spins, self.couplings))


@dataclass(frozen=True)
class Group:
    """The stars that have k legs, by ascending spin. Legs ascend too, and the field's is last."""

    centres: Ints
    tips: Ints  # (stars, k), in the numbering of the whole model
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
        strengths, pairs = np.take_along_axis(rows[legs == k], tips, 1), np.stack((tips[:, a], tips[:, b]), axis=2)
        groups.append(Group(spins[legs == k], staying[tips], strengths, pairs, *tip_states(k)))
    rest = matrix[np.ix_(staying, staying)]
    pairs = np.argwhere(np.triu(rest))
    return Ising.of_lifted(len(rest) - 1, pairs, rest[pairs[:, 0], pairs[:, 1]], model.offset), groups


def majorised(goal: Goal, model: Ising, spins: Ints, couplings: Floats) -> Goal:
    """For a model on the other spins, renumbered in order, whose Z is no smaller."""
    groups, left = split(model, spins)[1], np.arange(model.n + 1)
    starts = starts_of([group.pairs.size // 2 for group in groups])
    require_length(couplings, int(starts[-1]), "couplings")
    for group, own in zip(groups, np.split(couplings, starts[1:]), strict=False):
        tips, centres = np.searchsorted(left, group.tips.T), np.searchsorted(left, group.centres)
        goal = recouple(goal, tips, own.reshape(group.pairs.shape[:2]).T, centres, group.strengths.T, above=True)
        left = np.delete(left, centres)
    return goal
