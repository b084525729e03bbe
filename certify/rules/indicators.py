"""Any upper bound for Ising models, applied to a pairwise model with more states. See proofs/indicators.md."""

from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.encoding import Encoding
from certify.kernel.proof import Proof, check
from certify.rules.rule import FactorRule


class Indicators(FactorRule, frozen=True, tag="indicators"):
    encoding: Encoding
    proof: Proof  # about the encoding's spins

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        return Bounds(upper=check(self.encoding.spins(model, budget), self.proof, budget).upper)
