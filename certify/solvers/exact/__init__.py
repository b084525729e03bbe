"""The method `exact`: find a contraction tree that the budget can pay for, or find out quickly that there is none."""

import numpy as np

from certify.checker.budget import Budget
from certify.checker.passes.network import Network
from certify.checker.rules.exact import Exact
from certify.model import Model
from certify.solvers.exact.trees import tree_of_order
from certify.solvers.ledger import Ledger
from certify.solvers.orders import graph_of_scopes, greedy_order


def plan(model: Model, budget: Budget, purpose: str = "log_z") -> tuple[Exact, float] | None:
    """A proof and the seconds that checking it should take, or None if none was found that fits the budget."""
    none = np.empty(0, np.int64)
    network = Network.of(model.as_factors, None, 100, budget)
    if network is None:
        return Exact(none, none, rounds=100), 0.0
    graph = graph_of_scopes(network.graph.n, network.scopes)
    order = greedy_order(graph, network.graph.states.tolist(), max_width=24)
    seconds = 1e-8 * order.entries + 3e-5 * len(network.scopes)
    if order.width > 24 or seconds > budget.remaining or 100 * 2**order.width > budget.memory:
        return None
    return Exact(np.array(tree_of_order(network, order.variables).pairs, np.int64).ravel(), none, rounds=100), seconds


def solve(ledger: Ledger, budget: Budget) -> None:
    planned = None if ledger.settled else plan(ledger.model, budget)
    if planned is not None:
        ledger.submit("exact", planned[0])
