"""Adding to the energy what is never negative. See proofs/paper-steps.md.

A monomial is a whole number whose bit i says whether xᵢ is a factor.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import indices, reals
from certify.kernel.arithmetic.floats import magnitude, sum_up
from certify.kernel.arithmetic.intervals import Interval, product
from certify.kernel.budget import Budget
from certify.kernel.goal import ABOVE, Goal, step
from certify.kernel.model import Ising
from certify.kernel.model.terms import totals_by
from certify.kernel.steps.basic import on_spins

MAX_SPINS = 62
MAX_SUBSET = 12
BYTES_PER_TERM = 160.0
"""Twice what a term takes, since the squares and the tables each demand their own and are then held together."""


@step
def add_polynomials(goal: Goal, monomials: Ints, polynomials: Floats, size: int, subsets: Ints, tables: Floats) -> Goal:
    """Leads to an Ising model whose energy is nowhere smaller: terms above degree 2 give way to their sizes."""
    goal, model = on_spins(goal)
    n = model.n
    require(n <= MAX_SPINS, f"the rule is for at most {MAX_SPINS} spins")
    parts = _squares(monomials, polynomials, n, goal.budget), _tables(int(size), subsets, tables, n, goal.budget)
    monomials, which = np.unique(np.concatenate([terms for terms, _ in parts], axis=None), return_inverse=True)
    totals, error = totals_by(which, np.concatenate([sizes.mid for _, sizes in parts], axis=None), len(monomials))
    degrees = np.bitwise_count(monomials)
    charge = sum_up(error, magnitude(totals[degrees > 2]), *(magnitude(sizes.radius) for _, sizes in parts))
    sites, pairs = (np.nonzero(monomials[degrees == k, None] >> np.arange(n) & 1)[1] for k in (1, 2))
    higher = Ising.of_terms(
        n,
        np.append(model.pairs, pairs),
        np.append(model.couplings, totals[degrees == 2]),
        np.append(np.arange(n), sites),
        np.append(model.fields, totals[degrees == 1]),
        np.append(totals[degrees == 0], [model.offset, charge]),
    )
    return goal._then(higher, ABOVE)


def _squares(monomials: Ints, polynomials: Floats, n: int, budget: Budget) -> tuple[Ints, Interval]:
    """The monomials and coefficients of Σ p(x)²."""
    monomials = indices(monomials, 2**n, "monomials").ravel()
    require((count := len(monomials)) > 0, "`monomials` is out of range")
    polynomials = reals(polynomials, np.shape(polynomials), "polynomials")
    require(polynomials.size % count == 0, "each polynomial needs a coefficient for each monomial")
    budget.demand(memory=BYTES_PER_TERM * count**2, work=4.0 * count * polynomials.size)
    polynomials = polynomials.reshape(-1, count)
    return monomials[:, None] ^ monomials, product(polynomials.T, polynomials)


def _tables(size: int, subsets: Ints, tables: Floats, n: int, budget: Budget) -> tuple[Ints, Interval]:
    """The same for Σ λ·Π(1 ± xᵢ), over the subsets and their states."""
    require(1 <= size <= MAX_SUBSET, f"`size` must lie between 1 and {MAX_SUBSET}")
    count, states = len(subsets) // size, 2**size
    require((len(subsets), len(tables)) == (count * size, count * states), "`tables` does not fit")
    subsets, tables = indices(subsets, n, "subsets"), reals(tables, (count * states,), "tables")
    require(np.all(tables >= 0), "multipliers must not be negative")
    budget.demand(memory=BYTES_PER_TERM * count * states + 32.0 * states**2, work=4.0 * count * states**2)
    monomials = monomials_within(subsets.reshape(count, size))
    return monomials, product(tables.reshape(count, states), characters(size))


def monomials_within(subsets: Ints) -> Ints:
    """For each row of spins, all products of some of them. Bit b of the column says whether the b-th is a factor."""
    monomials = np.zeros((len(subsets), 1), np.int64)
    for spins in subsets.T:
        monomials = np.hstack((monomials, monomials ^ (1 << spins[:, None])))
    return monomials


def characters(size: int) -> Floats:
    """Entry (s, m) is the value of monomial m in state s, whose bits mark the spins at −1."""
    numbers = np.arange(2**size)
    return 1.0 - 2.0 * (np.bitwise_count(numbers[:, None] & numbers) & 1)
