"""The largest log weight, by max-sum on the tree of an `exact` witness. See proofs/exact.md.

Here a tensor holds logarithms, and only its variables and values mean anything.
"""

from collections.abc import Collection
from functools import partial

import numpy as np

from certify.arrays import Ints, starts_of
from certify.kernel.arithmetic.floats import gamma, magnitude, require_ieee, sum_up, up
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.kernel.passes.contraction import Tensors, merged, root, sliced
from certify.kernel.passes.network import Tree
from certify.kernel.passes.slices import over_slices
from certify.kernel.passes.tensors import Pairing, Tensor, largest_sums
from certify.rules.exact import Exact


def maximum(model: Model, proof: Exact, budget: Budget) -> tuple[Bounds, Ints | None]:
    """Bounds on the largest log weight, slack included, and a state whose log weight is within them.

    If every weight is 0, there is no state.
    """
    require_ieee()
    unfolded = proof.unfolded(model.as_factors, budget)
    if unfolded is None:
        return ZERO, None
    network, tree = unfolded
    graph, (shared, each) = network.graph, memory_needed(tree)
    budget.demand(memory=shared + each)
    used: Tensors = {}
    tensors = merged({f: Tensor(*factor) for f, factor in enumerate(graph.factors)}, tree.shared, _joined, budget, used)
    task = partial(_best_slice, tensors, tree.without_shared())
    best, number = max(over_slices(task, tree, shared, each, budget))
    if best == -np.inf:
        return ZERO, None
    held = tree.held(number)
    merged(sliced(tensors, held), tree.repeated, _joined, budget, used)
    state = np.zeros(graph.n, np.int64)
    _trace_back(held, used, tree)
    state[list(held)] = list(held.values())
    state = np.flatnonzero(network.allowed)[starts_of(graph.states)[:-1] + state] - starts_of(model.states)[:-1]
    error = sum_up(up(gamma(_height(tree)) * magnitude(graph.largest_terms)), graph.slack, model.as_factors.slack)
    return (Bounds(best, best) + Bounds(graph.offset, graph.offset)).widened(error), state


def memory_needed(tree: Tree) -> tuple[int, int]:
    """Bytes in use throughout, and for each running slice."""
    shared, each = tree.shared_cost, tree.slice_cost
    return shared.total, max(shared.working, each.total + each.working)


def _joined(a: Tensor, b: Tensor, gone: Collection[int], budget: Budget) -> Tensor:
    if a.values.size < b.values.size:
        a, b = b, a
    pairing = Pairing(a, b, gone)
    x, y, variables = pairing.crossed(a, b)
    return Tensor(variables, pairing.result(variables, largest_sums(x.values, y.values, budget)))


def _best_slice(tensors: Tensors, tree: Tree, numbers: range, budget: Budget) -> tuple[float, int]:
    ends = ((merged(sliced(tensors, tree.held(number)), tree.repeated, _joined, budget), number) for number in numbers)
    return max((float(root(end, 0.0).values), number) for end, number in ends)


def _trace_back(held: dict[int, int], used: Tensors, tree: Tree) -> None:
    """From the root down, add to `held` the states at which each merge found its maximum."""
    for left, right, _, gone in reversed(tree.shared + tree.repeated):
        if gone:
            a, b = (used[number].at(held).transposed(gone).values for number in (left, right))
            held.update(zip(gone, map(int, np.unravel_index(np.argmax(a + b), a.shape)), strict=True))


def _height(tree: Tree) -> int:
    """The most additions that a table entry goes through."""
    heights: dict[int, int] = {}
    for left, right, result, _ in tree.shared + tree.repeated:
        heights[result] = 1 + max(heights.get(left, 0), heights.get(right, 0))
    return max(heights.values(), default=0)
