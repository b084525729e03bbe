"""Contraction trees as the solver holds them, and the ways to build one."""

import heapq
import math
from collections.abc import Iterable, Sequence

import numpy as np

from certify.arrays import Ints
from certify.kernel.contraction.network import Network

Pairs = list[tuple[int, int]]


class TreeDraft:
    """A tree under construction. Tensors are numbered as in the witness."""

    def __init__(self, network: Network) -> None:
        self.bits = [math.log2(count) for count in network.graph.states.tolist()]
        self.holders = network.degrees.tolist()
        self.scopes = [set(scope) for scope in network.scopes]
        self.widths = [sum([self.bits[v] for v in scope]) for scope in self.scopes]  # log₂ of each tensor's size
        self.spans: list[float] = []  # log₂ of each merge's number of multiplications
        self.pairs: Pairs = []

    def merge(self, left: int, right: int) -> int:
        a, b, holders, bits = self.scopes[left], self.scopes[right], self.holders, self.bits
        scope, span, gone = a | b, self.widths[left] + self.widths[right], 0.0
        for v in a & b:
            holders[v] -= 1
            span -= bits[v]
            if holders[v] == 1:
                scope.remove(v)
                gone += bits[v]
        self.scopes.append(scope)
        self.widths.append(span - gone)
        self.spans.append(span)
        self.pairs.append((left, right))
        return len(self.scopes) - 1

    def merge_all(self, tensors: Iterable[int]) -> int:
        """Merge at least one tensor into one, the two smallest first."""
        heap = [(self.widths[t], t) for t in tensors]
        heapq.heapify(heap)
        while len(heap) > 1:
            result = self.merge(heapq.heappop(heap)[1], heapq.heappop(heap)[1])
            heapq.heappush(heap, (self.widths[result], result))
        return heap[0][1]


def tree_of_order(network: Network, order: Sequence[int], max_width: float) -> TreeDraft | None:
    """Bucket elimination: a tensor waits for the first of its variables. None if one is wider than `max_width`."""
    tree, last = TreeDraft(network), len(order)
    position = dict(zip(order, range(last), strict=True))
    buckets: list[list[int]] = [[] for _ in range(last + 1)]
    for t, scope in enumerate(tree.scopes):
        buckets[min([position[v] for v in scope])].append(t)
    for at, bucket in enumerate(buckets):
        if bucket:
            result = tree.merge_all(bucket)
            if tree.widths[result] > max_width:
                return None
            if at < last:
                buckets[min([position[v] for v in tree.scopes[result]], default=last)].append(result)
    return tree


def depth_first(pairs: Sequence[Sequence[int]]) -> Ints:
    """An order of the merges, given with the root last, that finishes one subtree at a time and so saves memory."""
    tables, downward, waiting = len(pairs) + 1, [], [len(pairs) - 1]
    while waiting:
        downward.append(waiting.pop())
        waiting += [t - tables for t in pairs[downward[-1]] if t >= tables]
    return np.array(downward[::-1], np.int64)


def reordered(pairs: Sequence[Sequence[int]], order: Ints) -> Ints:
    """The same merges in another order, with their results numbered to match."""
    tables = len(pairs) + 1
    number = np.concatenate((np.arange(tables), tables + np.argsort(order)))
    return number[np.array(pairs, np.int64)[order]]


def tree_of_pairs(network: Network, pairs: Sequence[Sequence[int]]) -> TreeDraft:
    """From merges in any order, the root last."""
    tree = TreeDraft(network)
    for left, right in reordered(pairs, depth_first(pairs)).tolist():
        tree.merge(left, right)
    return tree


def three_way_tree(network: Network) -> TreeDraft:
    """For a dense pairwise model: Z = Σ F(a, b)·G(b, c)·H(c, a), which is one matrix product of small tables."""
    tree, variables = TreeDraft(network), np.flatnonzero(network.degrees).tolist()
    third = {v: 3 * rank // len(variables) for rank, v in enumerate(variables)}
    # F holds the tables within a, and for each variable of b the tables that join it to a. G and H follow in turn.
    groups: list[dict[int, list[int]]] = [{}, {}, {}]
    for t, scope in enumerate(network.scopes):
        u, v = scope[0], scope[-1]
        if third[u] == (third[v] + 1) % 3:
            u, v = v, u
        groups[third[u]].setdefault(-1 if third[u] == third[v] else v, []).append(t)
    tree.merge_all([tree.merge_all([tree.merge_all(part) for part in group.values()]) for group in groups if group])
    return tree
