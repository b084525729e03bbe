"""log Z to within rounding, by multiplying the tables two at a time. See proofs/calculus.md."""

import math
from collections.abc import Callable

from certify.arrays import Ints
from certify.kernel.bounds import ZERO
from certify.kernel.contraction.network import Network, Tree
from certify.kernel.contraction.sums import log_z
from certify.kernel.goal import Goal, step
from certify.kernel.steps.basic import on_tables


@step
def contract(goal: Goal, merges: Ints, sliced: Ints, shared: int, threads: Callable[[Tree], int]) -> None:
    """Before any tensor is built, `threads` sees the tree, and says how many slices to run at once or refuses it."""
    goal, graph = on_tables(goal)
    if graph.offset == -math.inf:
        return goal._close(ZERO)
    network = Network.of(graph, goal.budget)
    tree = Tree.of(network, merges, sliced, shared, goal.budget)
    return goal._close(log_z(network, tree, threads(tree), goal.budget))
