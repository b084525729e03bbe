"""Sum out spins with at most three legs, which leaves an Ising model. See proofs/rules/decimate.md."""

from typing import cast

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct
from certify.kernel.arithmetic.elementary import log_2cosh
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.local import recouple
from certify.rules.rule import IsingRule, prove_all

LEGS = 3
"""A spin has a leg for each coupling, and one for its field unless that is 0."""
BATCH = 2**13
"""So many spins get their couplings between two looks at the clock."""
BYTES_PER_TERM = 200
"""The most that a round takes for each spin, field and coupling of the model."""


class Decimate(IsingRule, frozen=True, tag="decimate"):
    rounds: list[Ints]  # each in the numbering that the round before left
    proofs: list[Proof]

    def steps(self, goal: Goal, model: Ising) -> None:
        budget = goal.budget
        for spins in self.rounds:
            require(len(spins) > 0, "a round must name a spin")
            goal.budget = budget  # the models of earlier rounds are not held
            goal = decimated(goal, spins)
        prove_all(goal, self.proofs)


def decimated(goal: Goal, spins: Ints) -> Goal:
    """For a model with the same Z on the other spins, renumbered in order."""
    tips, strengths = _stars(cast(Ising, goal.model), spins, goal.budget)
    couplings = np.empty((3, len(spins)))
    for first in range(0, len(spins), BATCH):
        goal.budget.poll()
        couplings[:, first : first + BATCH] = _triangle(strengths[:, first : first + BATCH])
    couplings[strengths[[1, 2, 2]] == 0] = 0
    return recouple(goal, tips, couplings, spins, strengths, above=False)


def _stars(model: Ising, spins: Ints, budget: Budget) -> tuple[Ints, Floats]:
    """A column of tips and one of strengths for each spin. Missing legs come last, and have strength 0."""
    require_distinct(spins, model.n, "rounds")
    budget.demand(memory=BYTES_PER_TERM * (model.n + len(model.lifted_terms[1])))
    ends, weights = model.lifted_terms
    star = np.full(model.n + 1, -1)
    star[spins] = np.arange(len(spins))
    gone = star[ends] >= 0
    require(not np.any(gone[:, 0] & gone[:, 1]), "the spins of one round must not be neighbours")

    budget.poll()
    leg, side = np.nonzero(gone)
    by_star = np.argsort(star[ends[leg, side]], kind="stable")
    leg, side = leg[by_star], side[by_star]
    centre = star[ends[leg, side]]
    place = np.arange(len(leg)) - np.searchsorted(centre, centre)
    require(np.all(place < LEGS), f"a spin that is summed out may have at most {LEGS} legs")
    tips, strengths = np.full((LEGS, len(spins)), model.n), np.zeros((LEGS, len(spins)))
    tips[place, centre], strengths[place, centre] = ends[leg, 1 - side], weights[leg]
    return tips, strengths


def _triangle(strengths: Floats) -> list[Floats]:
    """The couplings of the tips ab, ac and bc that replace stars with legs a, b and c.

    Which of them round to 0 decides the graph that later proofs are about, so every machine must get the same bits.
    """
    a, b, c = map(Interval.of, strengths)
    abc, bc, ac, ab = (log_2cosh(field) * 0.25 for field in (a + b + c, b + c - a, a + c - b, a + b - c))
    return [(abc + ab - ac - bc).mid, (abc + ac - ab - bc).mid, (abc + bc - ab - ac).mid]
