"""`sdp` for a pairwise model with more states, which are counted as they are. See proofs/potts-sdp.md."""

from certify.arrays import Floats
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic.definite import psd_defect
from certify.kernel.arithmetic.elementary import log
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.encoding import Encoding
from certify.kernel.passes.squares import dual_matrix, upper_bound
from certify.rules.rule import FactorRule


class PottsSdp(FactorRule, frozen=True, tag="potts-sdp"):
    encoding: Encoding
    diagonal: Floats  # as `sdp` has it, for the encoding's spins

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        spins = self.encoding.spins(model, budget)
        require_length(self.diagonal, spins.n + 1, "diagonal")
        matrix = dual_matrix(spins, self.diagonal, budget)
        return upper_bound(spins, matrix, psd_defect(matrix), log(model.states).sum()).widened(spins.slack)
