"""All marginals, from one pass back down the tree of an `exact` witness. See proofs/contraction.md.

The outside of a tensor is the contraction of all tables that are not part of it. It has the same axes.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from certify.arrays import Floats, starts_of
from certify.errors import Rejected
from certify.kernel.arithmetic.elementary import LN2, exp
from certify.kernel.arithmetic.floats import TINY, gamma, sum_up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network, Stage, Tree
from certify.kernel.contraction.slices import over_slices
from certify.kernel.contraction.sums import (
    Tensors,
    energy_error,
    leaves,
    log_of_total,
    merged,
    root,
    sliced,
    weights,
)
from certify.kernel.contraction.tensors import Tensor, added, contracted, shifted, wide, widened
from certify.kernel.model import FactorGraph, Model
from certify.kernel.proof import Proof
from certify.kernel.questions.plan import Unfolded
from certify.kernel.support import owners, readings, reversal

Parts = dict[tuple[int, tuple[tuple[int, int], ...]], Tensor]
"""Pieces of outsides, by the tensor's number and the states of the sliced variables that it has."""


class NoMarginals(Rejected):
    def __init__(self) -> None:
        super().__init__("Z is 0, so there are no marginals")


@dataclass(frozen=True)
class ExactMarginals:
    log_z: Bounds
    states: Interval  # the probability of each state of each variable, end to end
    entries: Interval  # that of each entry of each table, laid out like `as_factors.values`


def marginals(model: Model, plan: Proof, budget: Budget) -> ExactMarginals:
    """Enclosures for the model as the user meant it: its slack is charged."""
    graph = model.as_factors
    if (unfolded := Unfolded.of(graph, plan, "marginals", budget)) is None:
        raise NoMarginals
    network = unfolded.network
    flat = weights(network)
    total, outsides = _outsides(leaves(network, flat), unfolded.tree, unfolded.threads, budget)
    if not total.values > 0:
        raise NoMarginals
    outside = _end_to_end(network, outsides)
    shares = shifted(flat.values * outside.values / total.values, flat.exponent + outside.exponent - total.exponent)
    roundings = flat.roundings + outside.roundings + total.roundings + 2
    slack = sum_up(graph.slack, network.graph.slack)
    entries = _entries(graph, unfolded, shares, sum_up(gamma(roundings), 2 * energy_error(network), 2 * slack))
    log_z = log_of_total(network, total) + Bounds.of(LN2 * int(unfolded.mirrored))
    return ExactMarginals(log_z.widened(slack), _states(graph, entries, budget), entries)


def _outsides(tensors: Tensors, tree: Tree, threads: int, budget: Budget) -> tuple[Tensor, Tensors]:
    """The contraction of all tables, and the outside of each."""
    used: Tensors = {}
    merged(tensors, tree.shared, contracted, budget, used)
    task = partial(_outsides_of_slices, tensors, tree.without_shared())
    total, parts = reduce(_both, over_slices(task, tree.slices, threads, budget))
    return widened(total), _descended(_assembled(tensors, parts), used, tree.shared, budget)


def _outsides_of_slices(tensors: Tensors, tree: Tree, numbers: range, budget: Budget) -> tuple[Tensor, Parts]:
    return reduce(_both, (_outsides_of_slice(tensors, tree.held(number), tree, budget) for number in numbers))


def _outsides_of_slice(tensors: Tensors, held: dict[int, int], tree: Tree, budget: Budget) -> tuple[Tensor, Parts]:
    used: Tensors = {}
    end = merged(sliced(tensors, held), tree.repeated, contracted, budget, used)
    outsides = _descended(dict.fromkeys(end, Tensor((), np.array(1.0))), used, tree.repeated, budget)
    places = {number: tuple((v, held[v]) for v in t.variables if v in held) for number, t in tensors.items()}
    return root(end, 1.0), {(number, places[number]): outside for number, outside in outsides.items()}


def _both(a: tuple[Tensor, Parts], b: tuple[Tensor, Parts]) -> tuple[Tensor, Parts]:
    """The sum of two results. It uses up the first."""
    parts = a[1]
    for key, part in b[1].items():
        parts[key] = added(parts[key], part) if key in parts else part
    return added(a[0], b[0]), parts


def _assembled(tensors: Tensors, parts: Parts) -> Tensors:
    """The outsides of the tensors that entered the slices, each part in its place."""
    outsides = {number: part for (number, place), part in parts.items() if not place}
    for number in tensors.keys() - outsides.keys():
        outsides[number] = wide(tensors[number].variables, np.zeros(tensors[number].values.shape), 0, 0)
    for (number, place), part in parts.items():
        if place:
            whole, index, piece = outsides[number], outsides[number].index(dict(place)), widened(part)
            whole.values[index], whole.exponent[index] = piece.values, piece.exponent
            whole.roundings = max(whole.roundings, piece.roundings)
    return outsides


def _descended(outsides: Tensors, used: Tensors, stage: Stage, budget: Budget) -> Tensors:
    """Undo the merges, turning the outsides of their results into those of their operands."""
    for left, right, result, *_ in reversed(stage.merges):
        budget.poll()
        outside, a, b = outsides.pop(result), used.pop(left), used.pop(right)
        for number, own, other in ((left, a, b), (right, b, a)):
            gone = [v for v in other.variables if v not in own.variables]
            outsides[number] = contracted(outside, other, gone, budget).transposed(own.variables)
    return outsides


def _end_to_end(network: Network, tensors: Tensors) -> Tensor:
    """One tensor for each table, as one wide tensor that is laid out like the tables."""
    values, exponents = np.zeros(len(network.graph.values)), np.zeros(len(network.graph.values), np.int64)
    at = network.graph.table_starts.tolist()
    for f, scope in enumerate(network.scopes):
        t = tensors[f].arranged(scope)
        values[at[f] : at[f + 1]], exponents[at[f] : at[f + 1]] = t.values, t.exponent
    return wide((), values, exponents, max((t.roundings for t in tensors.values()), default=0))


def _entries(graph: FactorGraph, unfolded: Unfolded, shares: Floats, error: float) -> Interval:
    """From the computed shares of the network's entries, each within a factor exp(±error) unless it underflowed."""
    counts = np.add.reduceat(unfolded.kept, graph.table_starts[:-1], dtype=np.int64)
    in_network = unfolded.kept & np.repeat(counts > 1, graph.sizes)
    near = unfolded.kept.astype(np.float64)  # a table with one entry left is certain to take it
    near[in_network] = shares[: np.count_nonzero(in_network)]
    if unfolded.mirrored:
        near, error = (near + near[reversal(graph.sizes)]) / 2, sum_up(error, gamma(1))
    return (Interval.around(near, 16 * TINY) * exp(Interval.around(0.0, error))).clip(0.0, near > 0)


def _states(graph: FactorGraph, entries: Interval, budget: Budget) -> Interval:
    """Add up the entries of each variable's smallest table. A variable in no table is uniform."""
    by_size = np.argsort(graph.sizes[owners(graph)], kind="stable")
    variables, first = np.unique(graph.scopes[by_size], return_index=True)
    place, entry, state = readings(graph, by_size[first], budget)
    starts = starts_of(graph.states)
    state += starts[graph.scopes[place]]
    uniform = 1 / graph.states
    uniform[variables] = 0.0
    lo, hi = np.repeat(uniform, graph.states), np.repeat(uniform, graph.states)
    lo += np.bincount(state, entries.lo[entry], starts[-1])
    hi += np.bincount(state, entries.hi[entry], starts[-1])
    rounding = Interval.around(1.0, gamma(int(graph.sizes.max(initial=1))))
    return (Interval(lo, hi) * rounding).clip(0.0, hi > 0)
