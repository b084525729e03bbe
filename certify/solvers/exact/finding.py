"""Finding a good tree, with a search that lasts only while it is short beside the contraction it may save."""

import itertools
import math

import numpy as np

from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network
from certify.solvers.exact.costs import MAX_SWING, Prices, swings_of, table_seconds
from certify.solvers.exact.trees import TreeDraft, three_way_tree, tree_of_order
from certify.solvers.orders import banded_order, graph_of_scopes, greedy_order

GREEDY_STEPS = 1.2e6
"""Further greedy orders are tried for no longer than this."""

SEARCH_SHARE = 0.25
"""Of the budget, at most."""

MAX_BIT_SETS = 2e8
"""Tables times variables, beyond which a sweep of the annealer is too slow to be of use."""


def work_seconds(tree: TreeDraft, prices: Prices) -> float:
    """The part of the checker's time that depends on the tree, on one core."""
    widths = np.array(tree.widths[len(tree.widths) - len(tree.spans) :])
    return prices.passes * float(table_seconds(widths, np.array(tree.spans), 0 * widths, prices).sum())


def found_tree(network: Network, prices: Prices, max_width: float, budget: Budget) -> TreeDraft | None:
    """None if even the first greedy order is wider than `max_width`."""
    worked = budget.machine.clock.worked
    started, states = worked(), network.graph.states.tolist()
    graph = graph_of_scopes(network.graph.n, network.scopes)
    first = greedy_order(graph, states, fill=False, max_width=max_width, budget=budget)
    best = tree_of_order(network, first.variables, max_width + 1) if first.width <= max_width else None
    if best is None:
        return None
    one_try, search = worked() - started, budget.within(SEARCH_SHARE * budget.remaining)
    if np.mean(swings_of(network, prices)[network.degrees > 0] * first.width > 1.5 * MAX_SWING) > 0.5:
        prices = prices.wide

    def seconds(tree: TreeDraft | None) -> float:
        return math.inf if tree is None else work_seconds(tree, prices)

    if seconds(best) < 4 * one_try:
        return best
    if np.count_nonzero(network.degrees) < max_width + 1 and network.graph.arities.max() <= 2:
        dense = three_way_tree(network)
        if seconds(dense) < seconds(best):
            if first.width > 0.85 * sum(map(math.log2, states)):
                return dense  # the graph is nearly complete, and no search will do much better
            best = dense
    banded = tree_of_order(network, banded_order(graph), max_width)
    if banded is not None and seconds(banded) < seconds(best):
        if 10 * budget.machine.cores * budget.remaining < seconds(banded) < seconds(best) / 100:
            return banded  # a lattice, on which no search gains enough
        best = banded
    for seed in itertools.count():
        allowed = prices.speeds.seconds(steps=GREEDY_STEPS) if seed else search.remaining
        if worked() - started > min(seconds(best) / 4, allowed):
            break
        order = greedy_order(graph, states, seed=seed, max_width=max_width, budget=budget)
        tree = tree_of_order(network, order.variables, max_width)
        if tree is not None and seconds(tree) < seconds(best):
            best = tree
        if search.remaining < one_try:
            break
    return _improved(network, best, prices, budget)


def _improved(network: Network, tree: TreeDraft, prices: Prices, budget: Budget) -> TreeDraft:
    """Anneal, each time for longer, while that is likely to pay."""
    now, sharing, loading = budget.now, min(budget.machine.cores, 2), budget.machine.seconds_to_load_kernels
    seconds = work_seconds(tree, prices) / sharing
    sweep_seconds = prices.speeds.seconds(entries=len(tree.pairs) * (54 + network.graph.n / 28))
    if len(tree.pairs) * network.graph.n > MAX_BIT_SETS or seconds < 500 * sweep_seconds:
        return tree
    if seconds < loading or budget.remaining < 3 * loading:
        return tree
    from certify.solvers.exact.annealer import annealed

    annealed(network, tree, prices, 1, 0, budget)  # so that loading is not taken for the cost of sweeps
    search = budget.within(SEARCH_SHARE * budget.remaining)
    sweeps = 200
    while sweeps * sweep_seconds < min(seconds / 2, search.remaining):
        started, before = now(), seconds
        tree = min(tree, annealed(network, tree, prices, sweeps, sweeps, budget), key=lambda t: work_seconds(t, prices))
        seconds = work_seconds(tree, prices) / sharing
        if seconds > budget.remaining * min(max(before / seconds, 1.2), 10) ** 3:
            break  # three more gains like the last would not be enough
        sweep_seconds, sweeps = (now() - started) / sweeps, 3 * sweeps
    return tree
