"""log Z by contracting a network along a tree."""

from collections.abc import Callable, Collection
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from certify.kernel.arithmetic.elementary import LN2_HEAD, LN2_NEAREST, LN2_TAIL, exp_near, log
from certify.kernel.arithmetic.floats import UNIT, gamma, magnitude, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network, Stage, Tree
from certify.kernel.contraction.slices import over_slices
from certify.kernel.contraction.tensors import (
    BYTES_KEPT,
    BYTES_WORKING,
    NOTHING,
    Tensor,
    added,
    contracted,
    shifted,
    wide,
    widened,
)

Tensors = dict[int, Tensor]
Join = Callable[[Tensor, Tensor, Collection[int], Budget], Tensor]

LEAF_ROUNDINGS = 11
"""9 for exp_near, and 2 for the reduction of its argument."""

LN2_DOUBT = 2.0**-85
"""A bound on |ln 2 − LN2_HEAD − LN2_TAIL|."""


def weights(network: Network) -> Tensor:
    """The exponentials of all table entries, end to end, as one wide tensor."""
    graph = network.graph
    positive = graph.values > -np.inf
    x = np.where(positive, graph.values, 0.0)
    k = np.rint(x / LN2_NEAREST)
    return wide((), exp_near((x - k * LN2_HEAD) - k * LN2_TAIL) * positive, k.astype(np.int64), LEAF_ROUNDINGS)


def energy_error(network: Network) -> float:
    """The error in `weights` for entries so large that k·LN2_HEAD is rounded."""
    largest = network.graph.largest_terms
    return up(2 * UNIT * magnitude(largest[largest > 2**20]))


def leaves(network: Network, flat: Tensor) -> Tensors:
    """The tables of `weights`, each with one exponent if its entries are not too far apart."""
    graph, starts = network.graph, network.graph.table_starts
    low = np.minimum.reduceat(np.where(flat.values > 0, flat.exponent, -NOTHING), starts[:-1]) - 1
    high = np.maximum.reduceat(flat.exponent, starts[:-1])
    middle = np.where(high > low, (low + high) // 2, 0)
    spread = np.maximum(high - middle, 0)
    narrow = spread <= 500
    scaled = shifted(flat.values, flat.exponent - np.repeat(np.where(narrow, middle, high), graph.sizes))
    states, at, tensors = graph.states.tolist(), starts.tolist(), {}
    rows = zip(network.scopes, narrow.tolist(), middle.tolist(), spread.tolist(), strict=True)
    for f, (scope, is_narrow, exponent, reach) in enumerate(rows):
        part, shape = slice(at[f], at[f + 1]), [states[v] for v in scope]
        if is_narrow:
            tensors[f] = Tensor(scope, scaled[part].reshape(shape), exponent, reach, flat.roundings)
        else:
            tensors[f] = wide(
                scope, flat.values[part].reshape(shape), flat.exponent[part].reshape(shape), flat.roundings
            )
    return tensors


def merged(tensors: Tensors, stage: Stage, join: Join, budget: Budget, used: Tensors | None = None) -> Tensors:
    """Carry out the merges in place. The tensors that they use up are dropped, or moved to `used`."""
    live = stage.entries
    for left, right, result, gone, _, operands, size in stage.merges:
        budget.poll()
        budget.demand(memory=BYTES_KEPT * (live + size) + BYTES_WORKING * (operands + size))
        if used is not None:
            used[left], used[right] = tensors[left], tensors[right]
        tensors[result] = join(tensors.pop(left), tensors.pop(right), gone, budget)
        live += size - operands * (used is None)
    return tensors


def sliced(tensors: Tensors, held: dict[int, int]) -> Tensors:
    return {number: tensor.at(held) if held else tensor for number, tensor in tensors.items()}


def log_z(network: Network, tree: Tree, threads: int, budget: Budget) -> Bounds:
    tensors = merged(leaves(network, weights(network)), tree.shared, contracted, budget)
    task = partial(_sum_of_slices, tensors, tree.without_shared())
    return log_of_total(network, reduce(added, over_slices(task, tree.slices, threads, budget)))


def _sum_of_slices(tensors: Tensors, tree: Tree, numbers: range, budget: Budget) -> Tensor:
    ends = (merged(sliced(tensors, tree.held(number)), tree.repeated, contracted, budget) for number in numbers)
    return reduce(added, (root(end, 1.0) for end in ends))


def root(tensors: Tensors, empty: float) -> Tensor:
    """What is left after all merges. A model with no tables gives `empty`."""
    return next(iter(tensors.values()), Tensor((), np.array(empty)))


def log_of_total(network: Network, total: Tensor) -> Bounds:
    """log Z of the energy as stored, from the computed sum of the products of the tables."""
    total = widened(total)
    if total.values == 0:
        return ZERO
    graph, exponent = network.graph, int(total.exponent)
    # In rationals, because the offset may cancel nearly all of the rest.
    scale = float(Fraction(graph.offset) + exponent * (Fraction(LN2_HEAD) + Fraction(LN2_TAIL)))
    unused = graph.states[(network.degrees == 0) & (graph.states > 1)]
    counts, repeats = np.unique(unused, return_counts=True)
    value = log(total.values) + Interval.outward(scale, scale) + (log(counts) * repeats).sum()
    error = sum_up(gamma(total.roundings), up(abs(exponent) * LN2_DOUBT), energy_error(network))
    return Bounds.of(value).widened(error)
