"""Among spins that can be exchanged, only the number that point up matters. See proofs/rules/counting.md."""

from certify.arrays import Ints
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.symmetry import count
from certify.rules.rule import IsingRule, prove_all


class Counting(IsingRule, frozen=True, tag="counting"):
    classes: Ints  # of each spin
    proofs: list[Proof]

    def steps(self, goal: Goal, model: Ising) -> None:
        prove_all(count(goal, self.classes), self.proofs)
