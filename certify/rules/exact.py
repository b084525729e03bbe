"""log Z to within rounding, by multiplying the tables two at a time. See proofs/exact.md."""

from certify.arrays import Ints
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.contraction import log_z
from certify.kernel.passes.network import Network, Tree
from certify.rules.rule import FactorRule


class Exact(FactorRule, frozen=True, tag="exact"):
    merges: Ints  # pairs of tensors, end to end
    sliced: Ints  # variables that are summed outside the tree, one state at a time
    shared: int = 0  # how many of the merges come before the slicing
    rounds: int = 0  # of dropping states that the zeros rule out
    mirror: int | None = None  # a spin held at +1, in a model that is the same with all spins flipped

    def unfolded(self, model: FactorGraph, budget: Budget) -> tuple[Network, Tree] | None:
        """The validated witness, or None if dropping states has already shown that Z = 0."""
        network = Network.of(model, self.mirror, self.rounds, budget)
        return None if network is None else (network, Tree.of(network, self.merges, self.sliced, self.shared, budget))

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        unfolded = self.unfolded(model, budget)
        return ZERO if unfolded is None else log_z(*unfolded, budget)
