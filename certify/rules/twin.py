"""Without fields, each state has a twin of the same weight with every spin flipped. See proofs/rules/twin.md."""

from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.symmetry import mirror
from certify.rules.rule import IsingRule


class Twin(IsingRule, frozen=True, tag="twin"):
    spin: int
    proof: Proof

    def steps(self, goal: Goal, model: Ising) -> None:
        self.proof.prove(mirror(goal, self.spin))
