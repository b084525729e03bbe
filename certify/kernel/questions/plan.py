"""The steps `prune` and `contract` as data, for the passes that need more than log Z. See proofs/contraction.md."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from certify.arrays import Bools, Ints
from certify.errors import Rejected
from certify.kernel.arithmetic.floats import require_ieee
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network, Tree
from certify.kernel.model import FactorGraph
from certify.kernel.proof import Proof
from certify.kernel.support import restricted, surviving

Purpose = Literal["log_z", "marginals", "maximum"]


@runtime_checkable
class Plan(Protocol):
    """The arguments of those steps. They are not trusted."""

    merges: Ints
    sliced: Ints
    shared: int
    rounds: int
    mirror: int | None

    def threads(self, tree: Tree, budget: Budget, purpose: Purpose) -> int: ...


class Unfolded(NamedTuple):
    network: Network  # its slack is only that of getting here
    tree: Tree
    threads: int
    allowed: Bools  # which states of the model remain
    kept: Bools  # which of its table entries remain
    mirrored: bool

    @staticmethod
    def of(model: FactorGraph, plan: Proof, purpose: Purpose, budget: Budget) -> Unfolded | None:
        """None if dropping states has already shown that Z = 0."""
        require_ieee()
        if not isinstance(plan, Plan):
            raise Rejected("`tree` must be a witness of `exact`")
        if model.offset == -math.inf:
            return None
        allowed = surviving(model, plan.rounds, mirror := plan.mirror, budget)
        graph, kept = restricted(model, allowed)
        if graph.offset == -math.inf:
            return None
        network = Network.of(graph, budget)
        tree = Tree.of(network, plan.merges, plan.sliced, plan.shared, budget)
        return Unfolded(network, tree, plan.threads(tree, budget, purpose), allowed, kept, mirror is not None)
