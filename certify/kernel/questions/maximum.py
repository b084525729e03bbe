"""The largest log weight, by max-sum on the tree of an `exact` witness. See proofs/contraction.md.

Here a tensor holds logarithms, and only its variables and values mean anything.
"""

from collections.abc import Collection
from functools import partial

import numpy as np

from certify.arrays import Ints, starts_of
from certify.kernel.arithmetic.floats import gamma, magnitude, sum_up, up
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Tree
from certify.kernel.contraction.slices import over_slices
from certify.kernel.contraction.sums import Tensors, merged, root, sliced
from certify.kernel.contraction.tensors import Pairing, Tensor, largest_sums
from certify.kernel.model import Model
from certify.kernel.proof import Proof
from certify.kernel.questions.plan import Unfolded


def maximum(model: Model, plan: Proof, budget: Budget) -> tuple[Bounds, Ints | None]:
    """Bounds on the largest log weight, slack included, and a state whose log weight is within them.

    If every weight is 0, there is no state.
    """
    if (unfolded := Unfolded.of(model.as_factors, plan, "maximum", budget)) is None:
        return ZERO, None
    graph, tree = unfolded.network.graph, unfolded.tree
    used: Tensors = {}
    tensors = merged({f: Tensor(*factor) for f, factor in enumerate(graph.factors)}, tree.shared, _joined, budget, used)
    task = partial(_best_slice, tensors, tree.without_shared())
    best, number = max(over_slices(task, tree.slices, unfolded.threads, budget))
    if best == -np.inf:
        return ZERO, None
    held = tree.held(number)
    merged(sliced(tensors, held), tree.repeated, _joined, budget, used)
    state = np.zeros(graph.n, np.int64)
    _trace_back(held, used, tree)
    state[list(held)] = list(held.values())
    state = np.flatnonzero(unfolded.allowed)[starts_of(graph.states)[:-1] + state] - starts_of(model.states)[:-1]
    error = sum_up(up(gamma(_height(tree)) * magnitude(graph.largest_terms)), graph.slack, model.as_factors.slack)
    return (Bounds(best, best) + Bounds(graph.offset, graph.offset)).widened(error), state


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
    for left, right, _, gone, *_ in reversed(tree.shared.merges + tree.repeated.merges):
        if gone:
            a, b = (used[number].at(held).transposed(gone).values for number in (left, right))
            held.update(zip(gone, map(int, np.unravel_index(np.argmax(a + b), a.shape)), strict=True))


def _height(tree: Tree) -> int:
    """The most additions that a table entry goes through."""
    heights: dict[int, int] = {}
    for left, right, result, *_ in tree.shared.merges + tree.repeated.merges:
        heights[result] = 1 + max(heights.get(left, 0), heights.get(right, 0))
    return max(heights.values(), default=0)
