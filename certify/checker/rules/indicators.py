"""Any upper bound for Ising models, applied to a pairwise model with more states. See proofs/indicators.md."""

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.passes.encoding import Encoding
from certify.checker.proof import FactorRule, Proof, check
from certify.model import FactorGraph


class Indicators(FactorRule, frozen=True, tag="indicators"):
    encoding: Encoding
    proof: Proof  # about the encoding's spins

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        return Bounds(upper=check(self.encoding.spins(model, budget), self.proof, budget).upper)
