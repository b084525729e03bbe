"""Contraction trees as the solver holds them, and two ways to build one."""

import heapq
import math
from collections.abc import Iterable, Sequence

from certify.checker.passes.network import Network

Pairs = list[tuple[int, int]]


class Builder:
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


def tree_of_order(network: Network, order: Sequence[int]) -> Builder:
    """Bucket elimination: a tensor waits for the first of its variables."""
    tree, last = Builder(network), len(order)
    position = dict(zip(order, range(last), strict=True))
    buckets: list[list[int]] = [[] for _ in range(last + 1)]
    for t, scope in enumerate(tree.scopes):
        buckets[min([position[v] for v in scope])].append(t)
    for at, bucket in enumerate(buckets):
        if bucket:
            result = tree.merge_all(bucket)
            if at < last:
                buckets[min([position[v] for v in tree.scopes[result]], default=last)].append(result)
    return tree
