"""Sum out spins that are not neighbours, however many neighbours each has, under a product law for the others.

See proofs/rules/layer.md.
"""

from certify.arrays import Ints
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.steps.laws import summed_layer
from certify.rules.rule import IsingRule


class Layer(IsingRule, frozen=True, tag="layer"):
    summed: Ints
    shares: Ints  # for each other spin, in order
    frequency: float  # the waves have its odd multiples
    waves: int

    def steps(self, goal: Goal, model: Ising) -> None:
        summed_layer(goal, self.shares, self.summed, self.frequency, self.waves)
