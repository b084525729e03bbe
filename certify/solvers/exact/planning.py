"""From a model and a budget to a witness that the checker can finish with."""

import math
from dataclasses import replace

import numpy as np

from certify.errors import OutOfTime, TooLarge
from certify.kernel.arithmetic.floats import magnitude
from certify.kernel.budget import MAX_WORK, Budget
from certify.kernel.contraction import sums
from certify.kernel.contraction.network import MAX_ENERGY, Network, Tree
from certify.kernel.contraction.tensors import BLOCK, BYTES_KEPT, BYTES_WORKING, contracted
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph, Ising, Model
from certify.kernel.questions.plan import Purpose
from certify.kernel.steps.states import prune
from certify.kernel.support import BYTES_PER_READING, is_symmetric
from certify.machine.threads import Threads
from certify.rules.exact import Exact, needs_of
from certify.solvers.exact.costs import MAX_SWING, Prices, swings_of
from certify.solvers.exact.finding import found_tree, work_seconds
from certify.solvers.exact.screening import has_dense_core, has_wide_ball, some_edges
from certify.solvers.exact.slicing import MAX_SPAN, Slicer, Slicing
from certify.solvers.exact.trees import TreeDraft, depth_first, reordered

MARGIN = 1.25
"""A contraction is started only if there is time for this many times its prediction."""

GREEDY_EXCESS = 15
"""Bits by which a greedy order may be wider than a merge that can be paid for, and still be annealed into shape."""

EXECUTOR_WORKERS = 8
"""An executor does not say how many workers it has, so slices are made for this many."""

TOO_WIDE = "the graph is too wide"
NONE = np.empty(0, np.int64)


def plan(model: Model, budget: Budget, purpose: Purpose = "log_z") -> tuple[Exact, float] | None:
    """As `planned`, for a caller that does not ask why there is none."""
    try:
        return planned(model, budget, purpose)
    except (OutOfTime, TooLarge):
        return None


def planned(model: Model, budget: Budget, purpose: Purpose = "log_z") -> tuple[Exact, float]:
    """A proof and the seconds that checking it should take. Raises TooLarge, with what it would need if that is known.

    `purpose` names the pass that the proof is for, since their needs differ.
    """
    prices = Prices.of(purpose, budget.speeds)
    max_span = math.log2(1 + min(MAX_WORK, _workers(budget) * budget.remaining / prices.product))
    if isinstance(model, Ising):
        _screen(model, prices, max_span + 1, budget)
    if magnitude(model.as_factors.largest_terms) > MAX_ENERGY:
        raise TooLarge("the energies are too large")
    graph = model.as_factors
    mirror, rounds = _mirror(graph), _rounds(graph, budget)
    pruned = prune(Goal(graph, budget), rounds, mirror)
    graph, budget = pruned.model.as_factors, pruned.budget
    if graph.offset == -math.inf or len(graph.arities) == 0:
        return Exact(NONE, NONE, 0, rounds, mirror), 0.0
    network = Network.of(graph, budget)
    if not isinstance(model, Ising):
        _screen(network.graph, prices, max_span, budget)
    # The excess shrinks to nothing as the width nears that of the whole model, where no order is better than another.
    bits = np.log2(network.graph.states[network.degrees > 0]).sum()
    tree = found_tree(network, prices, (max_span + GREEDY_EXCESS) / (1 + GREEDY_EXCESS / bits), budget)
    if tree is None:
        raise TooLarge(TOO_WIDE)
    if (least := work_seconds(tree, prices) / _workers(budget)) > 2 * budget.remaining:
        budget.expect(MARGIN * least)

    seconds = work_seconds(tree, prices) + prices.passes * prices.merge * len(tree.pairs)
    if _is_light(network, tree, prices, budget):
        proof = Exact(reordered(tree.pairs, depth_first(tree.pairs)).ravel(), NONE, len(tree.pairs), rounds, mirror)
    else:
        slicer = Slicer(network, tree, prices, _workers(budget), budget.memory)
        slicing = _fitted(network, slicer, purpose, budget)
        proof, seconds = Exact(*slicer.witness(slicing), rounds, mirror), slicing.seconds
        in_doubt = budget.remaining / 4 < seconds < 2 * budget.remaining
        if in_doubt and prices.exponentiates and slicing.slices >= 16:
            seconds = prices.passes * _rehearsed(network, proof, budget)
    budget.expect(MARGIN * seconds)
    return proof, float(seconds)


def _workers(budget: Budget) -> int:
    return max(budget.machine.cores, 1 if budget.executor is None else EXECUTOR_WORKERS)


def _screen(model: Model, prices: Prices, max_span: float, budget: Budget) -> None:
    """Raise TooLarge if a glance shows that no tree will do."""
    edges = model.pairs if isinstance(model, Ising) else some_edges(model)
    if has_dense_core(edges, model.states, max_span):
        bits = np.log2(model.states[np.bincount(edges.ravel(), minlength=model.n) > 0]).sum()
        if bits < max_span + GREEDY_EXCESS:  # nearly all of it is in the core, so that every state is one product
            mirrored = isinstance(model, Ising) and not model.fields.any()
            budget.expect(MARGIN * prices.passes * prices.product * 2 ** (bits - mirrored) / _workers(budget))
        raise TooLarge(TOO_WIDE)
    tables = len(model.pairs) + np.count_nonzero(model.fields) if isinstance(model, Ising) else len(model.arities)
    seconds = tables * prices.merge * (1 + MARGIN * prices.passes)  # planning is about one more pass
    if seconds > budget.remaining:
        raise TooLarge("it has too many tables")
    if has_wide_ball(edges, model.states, max_span + GREEDY_EXCESS):
        raise TooLarge(TOO_WIDE)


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


def _is_light(network: Network, tree: TreeDraft, prices: Prices, budget: Budget) -> bool:
    """Whether the tree is certainly quick and small enough as it is."""
    sizes = np.exp2(tree.widths)
    memory = 2 * (BYTES_KEPT * sizes.sum() + BYTES_WORKING * (3 * sizes.max() + BLOCK))
    plain = max(tree.spans) < 14 or max(tree.spans) * swings_of(network, prices).max() < MAX_SWING
    return plain and memory < budget.memory and work_seconds(tree, prices) < 0.05 + prices.merge * len(tree.pairs)


def _fitted(network: Network, slicer: Slicer, purpose: Purpose, budget: Budget) -> Slicing:
    """The fastest slicing that fits, either with a slice on every core or, failing that, with one at a time."""
    slicing = fastest = slicer.fastest()
    cramped = None
    while slicing.seconds < (cramped.seconds if cramped else 2 * budget.remaining):
        if slicing.span <= MAX_SPAN and BYTES_KEPT * 2**slicing.bulk < budget.memory:
            tree = Tree.of(network, *slicer.witness(slicing), replace(budget, memory=math.inf))
            work, shared, each = needs_of(tree, purpose)
            budget.demand(work=work)
            if shared + each * min(budget.machine.cores, slicing.slices) <= budget.memory:
                return slicing
            if shared + each <= budget.memory and cramped is None:
                cramped = replace(slicing, seconds=slicing.alone)
        if (smaller := slicer.smaller(slicing)) is None:
            break
        slicing = smaller
    if cramped is None:
        budget.expect(MARGIN * fastest.seconds)
        budget.demand(memory=(BYTES_KEPT + BYTES_WORKING) * 3 * 2**slicing.bulk)
        raise TooLarge("no way of slicing it fits the time and the memory")
    return cramped


def _rehearsed(network: Network, proof: Exact, budget: Budget) -> float:
    """Seconds for log Z on this machine as it is now, from the time of one slice on one core."""
    tree = Tree.of(network, proof.merges, proof.sliced, proof.shared, budget)
    trial, started = budget.within(budget.remaining / 5), budget.now()
    tensors = sums.leaves(network, sums.weights(network))
    sums.merged(tensors, tree.shared, contracted, trial)
    shared = budget.now()
    with Threads():
        sums.merged(sums.sliced(tensors, tree.held(0)), tree.repeated, contracted, trial)
    return shared - started + (budget.now() - shared) * math.ceil(tree.slices / _workers(budget))
