"""`sdp` for a pairwise model with more states, which are counted as they are. See proofs/rules/potts-sdp.md."""

from certify.arrays import Floats
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.rules.indicators import Encoding
from certify.rules.rule import FactorRule
from certify.rules.sdp import semidefinite_factor


class PottsSdp(FactorRule, frozen=True, tag="potts-sdp"):
    encoding: Encoding
    diagonal: Floats  # as `sdp` has it, for the encoding's spins

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        from certify.kernel.paper_steps.encoding import encoded_ceiling

        factor = semidefinite_factor(self.encoding.spins(model, goal.budget), self.diagonal, goal.budget)
        encoded_ceiling(goal, self.encoding.fillers, self.encoding.pairs, self.encoding.multipliers, factor)
