"""Sum out spins with at most three legs, which leaves an Ising model. See proofs/decimate.md."""

from dataclasses import replace

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_distinct
from certify.kernel.arithmetic.elementary import log_2cosh
from certify.kernel.arithmetic.floats import magnitude, sum_up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.proof import Proof, check_all
from certify.rules.rule import IsingRule

LEGS = 3
"""A spin has a leg for each coupling, and one for its field unless that is 0."""
BATCH = 2**13
"""So many spins are summed out between two looks at the clock."""
BYTES_PER_TERM = 200
"""The most that a round takes for each spin, field and coupling of the model."""


class Decimate(IsingRule, frozen=True, tag="decimate"):
    rounds: list[Ints]  # each in the numbering that the round before left
    proofs: list[Proof]

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        model = replace(model, slack=0.0)  # `check` charges the slack that the model came with
        for spins in self.rounds:
            require(len(spins) > 0, "a round must name a spin")
            model = decimated(model, spins, budget)
        return check_all(model, self.proofs, budget)


def decimated(model: Ising, spins: Ints, budget: Budget) -> Ising:
    """A model with the same Z on the other spins, renumbered in order."""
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
    tips, strengths = np.full((LEGS, len(spins)), -1), np.zeros((LEGS, len(spins)))
    tips[place, centre], strengths[place, centre] = ends[leg, 1 - side], weights[leg]

    mids, radii = np.empty((2, 4, len(spins)))
    for first in range(0, len(spins), BATCH):
        budget.poll()
        some = slice(first, first + BATCH)
        for k, term in enumerate(_triangle(strengths[:, some])):
            mids[k, some], radii[k, some] = term.mid, term.radius
    stays = ~(gone[:, 0] | gone[:, 1])
    all_ends, all_weights, errors = [ends[stays]], [weights[stays]], [radii[0]]
    for k, (i, j) in enumerate(((0, 1), (0, 2), (1, 2)), start=1):
        real = tips[j] >= 0
        all_ends.append(np.sort(tips[[i, j]].T[real]))
        all_weights.append(mids[k, real])
        errors.append(radii[k, real])

    budget.poll()
    n, weights = model.n - len(spins), np.concatenate(all_weights)
    ends = (np.cumsum(star < 0) - 1)[np.concatenate(all_ends)]
    constants, slack = np.append(mids[0], model.offset), sum_up(model.slack, magnitude(np.concatenate(errors)))
    return Ising.of_lifted(n, ends, weights, constants, slack)


def _triangle(strengths: Floats) -> tuple[Interval, Interval, Interval, Interval]:
    """What replaces stars with legs a, b and c: a constant, and the couplings of the tips ab, ac and bc."""
    a, b, c = map(Interval.of, strengths)
    abc, bc, ac, ab = (log_2cosh(field) * 0.25 for field in (a + b + c, b + c - a, a + c - b, a + b - c))
    return abc + bc + ac + ab, abc + ab - ac - bc, abc + ac - ab - bc, abc + bc - ab - ac
