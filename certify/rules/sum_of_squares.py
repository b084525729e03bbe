"""The dual of the Lasserre and local hierarchies: add to the energy what is never negative.

See proofs/rules/sum-of-squares.md. A monomial is a whole number whose bit i says whether xᵢ is a factor.
"""

from certify.arrays import Floats, Ints
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.rules.rule import IsingRule


class SumOfSquares(IsingRule, frozen=True, tag="sum-of-squares"):
    monomials: Ints
    polynomials: Floats  # to be squared; each has one coefficient for each monomial
    size: int
    subsets: Ints  # `size` spins each
    tables: Floats  # for each subset, a multiplier for each of its states
    proof: Proof  # about the `penalised` model

    def steps(self, goal: Goal, model: Ising) -> None:
        self.proof.prove(self.penalised(goal))

    def penalised(self, goal: Goal) -> Goal:
        from certify.kernel.paper_steps.polynomials import add_polynomials

        return add_polynomials(goal, self.monomials, self.polynomials, self.size, self.subsets, self.tables)
