"""From a model and a budget to a witness that the checker can finish with."""

import math
import time
from dataclasses import replace
from typing import Literal

import numpy as np

from certify.checker.budget import MAX_WORK, Budget
from certify.checker.passes import backward, contraction, maximum
from certify.checker.passes.network import BYTES_KEPT, BYTES_WORKING, Network, Tree, is_symmetric
from certify.checker.passes.slices import cores
from certify.checker.passes.support import BYTES_PER_READING
from certify.checker.passes.tensors import BLOCK, contracted
from certify.checker.rules.exact import Exact
from certify.errors import OutOfTime, Rejected
from certify.model import FactorGraph, Ising, Model
from certify.solvers.exact.costs import MAX_SWING, MERGE_SECONDS, PRICES, Prices, swings_of
from certify.solvers.exact.finding import found_tree, work_seconds
from certify.solvers.exact.screening import has_dense_core, has_wide_ball, some_edges
from certify.solvers.exact.slicing import MAX_SPAN, Slicer, Slicing
from certify.solvers.exact.trees import Draft, depth_first, reordered

Purpose = Literal["log_z", "marginals", "maximum"]

MEMORY_NEEDED = {
    "log_z": contraction.memory_needed,
    "marginals": backward.memory_needed,
    "maximum": maximum.memory_needed,
}

MARGIN = 1.25
"""A contraction is started only if there is time for this many times its prediction."""

GREEDY_EXCESS = 15
"""Bits by which a greedy order may be wider than a merge that can be paid for, and still be annealed into shape."""

EXECUTOR_WORKERS = 8
"""An executor does not say how many workers it has, so slices are made for this many."""

NONE = np.empty(0, np.int64)


def plan(model: Model, budget: Budget, purpose: Purpose = "log_z") -> tuple[Exact, float] | None:
    """A proof and the seconds that checking it should take, or None if none was found that fits the budget.

    `purpose` names the pass that the proof is for, since their needs differ.
    """
    try:
        return _planned(model, budget, purpose)
    except (OutOfTime, Rejected):
        return None


def _planned(model: Model, budget: Budget, purpose: Purpose) -> tuple[Exact, float] | None:
    prices = PRICES[purpose]
    max_span = math.log2(1 + min(MAX_WORK, _workers(budget) * budget.remaining / prices.product))
    if isinstance(model, Ising) and _hopeless(model, prices, max_span + 1, budget):
        return None
    graph = model.as_factors
    mirror, rounds = _mirror(graph), _rounds(graph, budget)
    network = Network.of(graph, mirror, rounds, budget)
    if network is None or len(network.scopes) == 0:
        return Exact(NONE, NONE, 0, rounds, mirror), 0.0
    if not isinstance(model, Ising) and _hopeless(network.graph, prices, max_span, budget):
        return None
    # The excess shrinks to nothing as the width nears that of the whole model, where no order is better than another.
    bits = np.log2(network.graph.states[network.degrees > 0]).sum()
    tree = found_tree(network, prices, (max_span + GREEDY_EXCESS) / (1 + GREEDY_EXCESS / bits), budget)
    if tree is None or work_seconds(tree, prices) > 2 * _workers(budget) * budget.remaining:
        return None

    seconds = work_seconds(tree, prices) + prices.passes * MERGE_SECONDS * len(tree.pairs)
    if _is_light(network, tree, prices, budget):
        proof = Exact(reordered(tree.pairs, depth_first(tree.pairs)).ravel(), NONE, len(tree.pairs), rounds, mirror)
    else:
        slicer = Slicer(network, tree, prices, _workers(budget), budget.memory)
        slicing = _fitted(network, slicer, purpose, budget)
        if slicing is None:
            return None
        proof, seconds = Exact(*slicer.witness(slicing), rounds, mirror), slicing.seconds
        in_doubt = budget.remaining / 4 < seconds < 2 * budget.remaining
        if in_doubt and prices.exponentiates and slicing.slices >= 16:
            seconds = prices.passes * _rehearsed(network, proof, budget)
    return (proof, float(seconds)) if MARGIN * seconds < budget.remaining else None


def _workers(budget: Budget) -> int:
    return cores() if budget.executor is None else max(cores(), EXECUTOR_WORKERS)


def _hopeless(model: Model, prices: Prices, max_span: float, budget: Budget) -> bool:
    tables = len(model.pairs) + np.count_nonzero(model.fields) if isinstance(model, Ising) else len(model.arities)
    if tables * MERGE_SECONDS * (1 + MARGIN * prices.passes) > budget.remaining:  # planning is about one more pass
        return True
    edges = model.pairs if isinstance(model, Ising) else some_edges(model)
    return has_dense_core(edges, model.states, max_span) or has_wide_ball(edges, model.states, max_span + GREEDY_EXCESS)


def _mirror(graph: FactorGraph) -> int | None:
    """In a symmetric model, the spin that is in the most tables."""
    degrees = np.bincount(graph.scopes, minlength=graph.n) * (graph.states == 2)
    return int(degrees.argmax()) if degrees.any() and is_symmetric(graph) else None


def _rounds(graph: FactorGraph, budget: Budget) -> int:
    """As many rounds of propagation as cannot take long, should they all be needed."""
    readings = int(graph.sizes @ graph.arities)
    if np.all(graph.values > -np.inf) or BYTES_PER_READING * readings > budget.memory:
        return 0
    return max(3, 30_000_000 // (readings + 3000))


def _is_light(network: Network, tree: Draft, prices: Prices, budget: Budget) -> bool:
    """Whether the tree is certainly quick and small enough as it is."""
    sizes = np.exp2(tree.widths)
    memory = 2 * (BYTES_KEPT * sizes.sum() + BYTES_WORKING * (3 * sizes.max() + BLOCK))
    plain = max(tree.spans) < 14 or max(tree.spans) * swings_of(network, prices).max() < MAX_SWING
    return plain and memory < budget.memory and work_seconds(tree, prices) < 0.05 + MERGE_SECONDS * len(tree.pairs)


def _fitted(network: Network, slicer: Slicer, purpose: Purpose, budget: Budget) -> Slicing | None:
    """The fastest slicing that fits, either with a slice on every core or, failing that, with one at a time."""
    slicing, cramped = slicer.fastest(), None
    while slicing.seconds < (cramped.seconds if cramped else 2 * budget.remaining):
        if slicing.span <= MAX_SPAN and BYTES_KEPT * 2**slicing.bulk < budget.memory:
            tree = Tree.of(network, *slicer.witness(slicing), replace(budget, memory=math.inf))
            shared, each = MEMORY_NEEDED[purpose](tree)
            if shared + each * min(cores(), slicing.slices) <= budget.memory:
                return slicing
            if shared + each <= budget.memory and cramped is None:
                cramped = replace(slicing, seconds=slicing.alone)
        if (smaller := slicer.smaller(slicing)) is None:
            break
        slicing = smaller
    return cramped


def _rehearsed(network: Network, proof: Exact, budget: Budget) -> float:
    """Seconds for log Z on this machine as it is now, from the time of one slice on one core."""
    from threadpoolctl import threadpool_limits

    tree = Tree.of(network, proof.merges, proof.sliced, proof.shared, budget)
    trial, started = budget.within(budget.remaining / 5), time.monotonic()
    tensors = contraction.leaves(network, contraction.weights(network))
    contraction.merged(tensors, tree.shared, contracted, trial)
    shared = time.monotonic()
    with threadpool_limits(1):
        contraction.merged(contraction.sliced(tensors, tree.held(0)), tree.repeated, contracted, trial)
    return shared - started + (time.monotonic() - shared) * math.ceil(tree.slices / _workers(budget))
