"""The dual of the Lasserre and local hierarchies: add to the energy what is never negative.

See proofs/sum-of-squares.md. A monomial is a whole number whose bit i says whether xᵢ is a factor.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arithmetic.floats import magnitude, sum_up
from certify.kernel.arithmetic.intervals import Interval, product
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.model.terms import totals_by
from certify.kernel.proof import Proof, check
from certify.rules.rule import IsingRule

MAX_SPINS = 62
MAX_SUBSET = 12
BYTES_PER_TERM = 160.0
"""Twice what a term takes, since the squares and the tables each demand their own and are then held together."""


class SumOfSquares(IsingRule, frozen=True, tag="sum-of-squares"):
    monomials: Ints
    polynomials: Floats  # to be squared; each has one coefficient for each monomial
    size: int
    subsets: Ints  # `size` spins each
    tables: Floats  # for each subset, a multiplier for each of its states
    proof: Proof  # about the `penalised` model

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        return Bounds(upper=check(self.penalised(model, budget), self.proof, budget).upper)

    def penalised(self, model: Ising, budget: Budget) -> Ising:
        """An Ising model whose energy is nowhere smaller: terms above degree 2 give way to their sizes."""
        n = model.n
        require(n <= MAX_SPINS, f"the rule is for at most {MAX_SPINS} spins")
        parts = self._squares(n, budget), self._tables(n, budget)
        monomials, which = np.unique(np.concatenate([terms for terms, _ in parts], axis=None), return_inverse=True)
        totals, error = totals_by(which, np.concatenate([sizes.mid for _, sizes in parts], axis=None), len(monomials))
        degrees = np.bitwise_count(monomials)
        charge = sum_up(error, magnitude(totals[degrees > 2]), *(magnitude(sizes.radius) for _, sizes in parts))
        sites, pairs = (np.nonzero(monomials[degrees == k, None] >> np.arange(n) & 1)[1] for k in (1, 2))
        return Ising.of_terms(
            n,
            np.append(model.pairs, pairs),
            np.append(model.couplings, totals[degrees == 2]),
            np.append(np.arange(n), sites),
            np.append(model.fields, totals[degrees == 1]),
            np.append(totals[degrees == 0], [model.offset, charge]),
        )

    def _squares(self, n: int, budget: Budget) -> tuple[Ints, Interval]:
        """The monomials and coefficients of Σ p(x)²."""
        count = len(self.monomials)
        require(count > 0 and np.all((self.monomials >= 0) & (self.monomials < 2**n)), "`monomials` is out of range")
        require(self.polynomials.size % count == 0, "each polynomial needs a coefficient for each monomial")
        budget.demand(memory=BYTES_PER_TERM * count**2, work=4.0 * count * self.polynomials.size)
        polynomials = self.polynomials.reshape(-1, count)
        return self.monomials[:, None] ^ self.monomials, product(polynomials.T, polynomials)

    def _tables(self, n: int, budget: Budget) -> tuple[Ints, Interval]:
        """The same for Σ λ·Π(1 ± xᵢ), over the subsets and their states."""
        require(1 <= self.size <= MAX_SUBSET, f"`size` must lie between 1 and {MAX_SUBSET}")
        count, states = len(self.subsets) // self.size, 2**self.size
        require((len(self.subsets), len(self.tables)) == (count * self.size, count * states), "`tables` does not fit")
        require(np.all((self.subsets >= 0) & (self.subsets < n)), "`subsets` names a spin that is not there")
        require(np.all(self.tables >= 0), "multipliers must not be negative")
        budget.demand(memory=BYTES_PER_TERM * count * states + 32.0 * states**2, work=4.0 * count * states**2)
        monomials = monomials_within(self.subsets.reshape(count, self.size))
        return monomials, product(self.tables.reshape(count, states), characters(self.size))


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
