"""Many small changes to an Ising model at once, each checked on all its states. See proofs/calculus.md."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import indices, reals, require_distinct
from certify.kernel.arithmetic.elementary import exp_near, log_near
from certify.kernel.arithmetic.floats import gamma, magnitude, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.budget import Budget
from certify.kernel.goal import ABOVE, EQUAL, Goal, step
from certify.kernel.model import Ising
from certify.kernel.steps.basic import on_spins

MOST_TIPS = 10
BATCH = 2**15
"""So many states are looked at between two looks at the clock."""


@step
def recouple(goal: Goal, tips: Ints, couplings: Floats, centres: Ints, legs: Floats, above: bool) -> Goal:
    """Each column of `tips` is a group of lifted spins, which gains a coupling for each pair of its rows.

    Either there are no `centres`, or each group has one, which is summed out. Its `legs` to the tips must be all of
    its terms. The other spins are renumbered in order. The new Z is no smaller if `above`, and otherwise the same.
    """
    goal, model = on_spins(goal)
    tips, n = indices(tips, model.n + 1, "tips"), model.n
    require(tips.ndim == 2 and 1 <= len(tips) <= MOST_TIPS, f"a group needs 1 to {MOST_TIPS} tips")
    (a, b), groups = np.triu_indices(len(tips), 1), tips.shape[1]
    require_distinct(centres, n, "centres")
    require(len(centres) in (0, groups), "every group needs a centre, or none")
    couplings, legs = reals(couplings, (len(a), groups), "couplings"), reals(legs, (len(tips), len(centres)), "legs")
    kept = np.ones(n + 1, bool)
    kept[centres] = False
    require(kept[tips].all(), "the spins that are summed out must not be neighbours")
    goal.budget.demand(memory=130.0 * (n + len(model.pairs) + couplings.size))

    # A leg or a coupling of 0 is left out, so that groups can be padded.
    (pairs, weights), new, real = model.lifted_terms, couplings != 0, legs != 0
    stays = kept[pairs[:, 0]] & kept[pairs[:, 1]]
    claimed = _ascending(np.broadcast_to(centres, legs.shape)[real], tips[:, : len(centres)][real]), legs[real]
    found = _listing(pairs[~stays], weights[~stays], n)
    require(all(map(np.array_equal, found, _listing(*claimed, n))), "`legs` must hold all terms of the centres")
    del claimed, found

    change = _differences(couplings, legs, goal.budget)
    constants, slack, gap = (change.hi, 0.0, ABOVE) if above else (change.mid, magnitude(change.radius), EQUAL)
    pairs = (np.cumsum(kept) - 1)[np.vstack((pairs[stays], _ascending(tips[a][new], tips[b][new])))]
    weights, constants = np.append(weights[stays], couplings[new]), np.append(constants, model.offset)
    return goal._then(Ising.of_lifted(n - len(centres), pairs, weights, constants, slack), gap)


def _ascending(one: Ints, other: Ints) -> Ints:
    return np.column_stack((np.minimum(one, other), np.maximum(one, other)))


def _listing(pairs: Ints, weights: Floats, n: int) -> tuple[Ints, Floats]:
    """The terms in order, with each pair as one number."""
    keys = pairs[:, 0] * (n + 1) + pairs[:, 1]
    order = np.argsort(keys, kind="stable")
    return keys[order], weights[order]


def tip_states(k: int) -> tuple[Floats, Floats]:
    """A row for each state of k tips, up to flipping all of them: the tips, and the products of their pairs."""
    states, (a, b) = 1.0 - 2 * (np.arange(2 ** (k - 1))[:, None] >> np.arange(k) & 1), np.triu_indices(k, 1)
    return states, states[:, a] * states[:, b]


def _differences(couplings: Floats, legs: Floats, budget: Budget) -> Interval:
    """For each group, the range of what its centre leaves minus what its new couplings add."""
    (states, products), groups = tip_states(len(legs)), couplings.shape[1]
    least, most, sizes = np.empty(groups), np.empty(groups), np.abs(couplings).sum(axis=0)
    for first in range(0, groups, batch := BATCH // len(states)):
        budget.poll()
        some = slice(first, first + batch)
        difference = -products @ couplings[:, some]
        if legs.size:
            field = np.abs(states @ legs[:, some])
            difference += field + log_near(1 + exp_near(-2 * field))
            sizes[some] += np.abs(legs[:, some]).sum(axis=0)
        least[some], most[some] = difference.min(axis=0), difference.max(axis=0)
    error = up((sizes + 6) * gamma(len(couplings) + len(legs) + 4))
    return Interval.outward(least - error, most + error)
