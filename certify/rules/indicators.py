"""Any upper bound for Ising models, applied to a pairwise model with more states. See proofs/rules/indicators.md."""

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.proof import Proof, Witness
from certify.kernel.steps.basic import on_spins
from certify.rules.rule import FactorRule


class Encoding(Witness, frozen=True):
    fillers: Floats  # a finite log weight in the place of each zero, in the order of the tables
    pairs: Ints  # two states each
    multipliers: Floats  # added to the energy when both states of a pair hold

    def spins(self, graph: FactorGraph, budget: Budget) -> Ising:
        from certify.kernel.paper_steps.encoding import encode

        return on_spins(encode(Goal(graph, budget), self.fillers, self.pairs, self.multipliers))[1]


class Indicators(FactorRule, frozen=True, tag="indicators"):
    encoding: Encoding
    proof: Proof  # about the encoding's spins

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        from certify.kernel.paper_steps.encoding import encode

        self.proof.prove(encode(goal, self.encoding.fillers, self.encoding.pairs, self.encoding.multipliers))
