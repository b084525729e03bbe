"""How large the part of a model that a sweep has not reached can be. See proofs/boundary.md."""

import copy

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.arithmetic.elementary import LN2
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.incomplete import CONSTANT, ERROR, LARGEST, Choices, Elimination
from certify.kernel.passes.pointers import tail
from certify.kernel.passes.pool import NONE, allocate, clear, entries_of, new_pool
from certify.machine.jit import kernel

KEPT_ON_BOUNDARY = 5


def log_norms(graph: FactorGraph, steps: Ints, sizes: Ints, kept: int, price: float, budget: Budget) -> Floats:
    """For t from 0 to n, an upper bound on ln ‖Bₜ‖. The spins are numbered in the order of the sweep.

    Bₜ sums, over the spins from t on, the product of the tables whose step is t or later. It is a function of the
    `sizes[t]` spins of the boundary.
    """
    n = graph.n
    choices = Choices(1, kept, price, np.zeros(n, np.int64))
    backward = Elimination(graph, np.arange(n)[::-1], choices, budget, n - 1 - steps)
    square, squares = copy.copy(backward), np.empty(n + 1)
    square.pool, square.buckets = new_pool(len(backward.pool)), np.empty_like(backward.buckets)
    square.factors = np.zeros(n + 1, np.int64), *backward.factors[1:]  # no table is waiting
    square.choices = choices._replace(kept=min(kept, KEPT_ON_BOUNDARY), price=0.0)
    for t in range(n, -1, -1):
        backward.run(n - t)
        clear(square.pool)
        _copy_doubled(backward.pool, backward.buckets, square.pool, square.buckets)
        square.done, square.sums = backward.done, backward.sums.copy()
        square.sums[[CONSTANT, LARGEST, ERROR]] *= 2
        squares[t] = square.finish().upper
    # That also summed over the spins behind the boundary, on which nothing depends.
    return ((Interval.of(squares) - LN2 * (np.arange(n + 1) - sizes)) / 2).hi


@kernel
def _copy_doubled(pool: Ints, buckets: Ints, target: Ints, target_buckets: Ints) -> None:
    source, destination = tail(pool, 0), tail(target, 0)
    for spin in range(len(buckets)):
        table, target_buckets[spin] = buckets[spin], NONE
        while table != NONE:
            twin = allocate(destination, tail(source, table + 2), source[table + 1])
            entries, doubled = entries_of(source, table), entries_of(destination, twin)
            for i in range(1 << source[table + 1]):
                doubled[i] = 2 * entries[i]
            destination[twin], target_buckets[spin], table = target_buckets[spin], twin, source[table]
