"""Choosing the regions, in one of two ways."""

import math
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from certify.arrays import Bools, Ints, starts_of
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.rules.regions import Regions
from certify.solvers.mini_bucket.influence import Rehearsal, couplings_of

LARGEST_SHIFT = 2**12
"""Entries. Shifts are written in the certificate."""

OPEN_PARTS = 6
"""A table is offered to at most so many mini-buckets: the first, and the newest."""


@dataclass(frozen=True)
class BucketPlan:
    order: Ints
    regions: Regions
    group_starts: Ints  # a group is the mini-buckets of one variable, or one region that drops variables
    dropping: Bools  # for each region
    contexts: Ints  # for each link, the number of joint states of the variables that its source does not eliminate
    is_largest: bool  # more entries would not change it

    @property
    def has_whole_buckets(self) -> bool:
        return len(self.group_starts) == len(self.dropping) + 1


@dataclass(eq=False)
class Region:
    """Variables go by their place in the order."""

    scope: set[int]
    head: set[int]
    factors: list[int] = field(default_factory=list)
    parent: "Region | None" = None
    links: list[tuple["Region", set[int]]] = field(default_factory=list)
    dropping: bool = False


Item = tuple[set[int], Region | int]
"""A scope, with the region whose message it is or the number of its factor."""


class BucketPlanner:
    """What both ways share. A plan has about `entries` entries in all and `limit` in a table, if the factors allow."""

    def __init__(self, model: FactorGraph, order: list[int]) -> None:
        self.order = np.array(order, np.int64)
        self.states = model.states[self.order].tolist()
        ranks, at = np.argsort(self.order)[model.scopes].tolist(), model.scope_starts.tolist()
        self.scopes = [set(ranks[at[f] : at[f + 1]]) for f in range(len(model.arities))]
        self.factors: list[list[Item]] = [[] for _ in order]  # under their first variables
        for f in np.lexsort((-np.abs(couplings_of(model)), -model.arities)).tolist():
            self.factors[min(self.scopes[f])].append((self.scopes[f], f))

    def plan(self, entries: float, limit: float, budget: Budget) -> BucketPlan:
        raise NotImplementedError

    def _buckets(self, limit: float, budget: Budget) -> list[list[Region]]:
        raise NotImplementedError

    def _fitted(self, entries: float, limit: float, budget: Budget) -> tuple[list[list[Region]], float]:
        """Buckets that keep within the entries, and how many they leave."""
        limit = min(limit, entries / 8)
        while True:
            buckets = self._buckets(limit, budget)
            sizes = [self._size(part.scope) for bucket in buckets for part in bucket]
            if sum(sizes) <= entries or limit <= 1:
                return buckets, entries - sum(sizes)
            limit = min(limit, max(sizes)) * min(0.5, entries / sum(sizes))

    def _pack(self, v: int, items: list[Item], limit: float, budget: Budget) -> list[Region]:
        """The mini-buckets of `v`, linked to the first."""
        budget.poll()
        parts: list[Region] = []
        sizes: dict[Region, int] = {}
        for scope, item in items:
            part, least = None, math.inf
            for other in parts if len(parts) <= OPEN_PARTS else parts[:1] + parts[1 - OPEN_PARTS :]:
                growth = self._size(scope - other.scope)
                if growth < least and (growth == 1 or growth * sizes[other] <= limit):
                    part, least = other, growth
            if part is None:
                parts.append(part := Region({v}, {v}))
            sizes[part] = sizes.get(part, self.states[v]) * self._size(scope - part.scope)
            part.scope |= scope
            if isinstance(item, Region):
                item.parent = part
            else:
                part.factors.append(item)
        if len(parts) > 1:
            common = self._trimmed(set.intersection(*(part.scope for part in parts)), {v})
            for part in parts[1:]:
                part.links.append((parts[0], common))
        return parts or [Region({v}, {v})]

    def _trimmed(self, scope: set[int], wanted: set[int]) -> set[int]:
        while len(scope) > 1 and self._size(scope) > LARGEST_SHIFT:
            scope.remove(max(scope - wanted or scope))
        return scope

    def _size(self, scope: set[int]) -> int:
        return math.prod([self.states[v] for v in scope])

    def _flatten(self, groups: list[list[Region]], is_largest: bool) -> BucketPlan:
        regions = list(chain.from_iterable(groups))
        number = {region: i for i, region in enumerate(regions)}
        homes = np.empty(len(self.scopes), np.int64)
        homes[[f for region in regions for f in region.factors]] = [number[r] for r in regions for _ in r.factors]
        links = [(region, target, scope) for region in regions for target, scope in region.links]
        witness = Regions(
            *self._flat_scopes([(region.scope, region.head) for region in regions]),
            _ints([len(region.head) for region in regions]),
            _ints([number[region.parent] if region.parent else -1 for region in regions]),
            homes,
            _ints([number[source] for source, _, _ in links]),
            _ints([number[target] for _, target, _ in links]),
            *self._flat_scopes([(scope, source.head) for source, _, scope in links]),
        )
        group_starts, dropping = starts_of(_ints(list(map(len, groups)))), np.array([r.dropping for r in regions], bool)
        contexts = _ints([self._size(scope - source.head) for source, _, scope in links])
        return BucketPlan(self.order, witness, group_starts, dropping, contexts, is_largest)

    def _flat_scopes(self, scopes: list[tuple[set[int], set[int]]]) -> tuple[Ints, Ints]:
        """Arities and variables, with those of the head first."""
        ranks = [v for scope, head in scopes for v in sorted(scope & head) + sorted(scope - head)]
        return _ints([len(scope) for scope, _ in scopes]), self.order[_ints(ranks)]


class Classical(BucketPlanner):
    """Every message is kept whole, and a bucket that is too large is cut into mini-buckets."""

    def plan(self, entries: float, limit: float, budget: Budget) -> BucketPlan:
        buckets, _ = self._fitted(entries, limit, budget)
        return self._flatten(buckets, all(len(bucket) == 1 for bucket in buckets))

    def _buckets(self, limit: float, budget: Budget) -> list[list[Region]]:
        waiting, buckets = [list(items) for items in self.factors], []
        for v, items in enumerate(waiting):
            buckets.append(self._pack(v, sorted(items, key=lambda item: -len(item[0])), limit, budget))
            for part in buckets[-1]:
                if tail := part.scope - part.head:
                    waiting[min(tail)].append((tail, part))
        return buckets


class Windows(BucketPlanner):
    """Each variable gets a *window*: its factors, and as many of the later variables that matter to it as are worth
    their cost. Factors that do not fit form further mini-buckets. A message that fits in no later window *drops* some
    variables, after links have carried off what they can of its dependence on them."""

    def __init__(self, model: FactorGraph, rehearsal: Rehearsal) -> None:
        super().__init__(model, rehearsal.order)
        place = np.argsort(self.order).tolist()
        self.ranked = [[(place[u], strength) for u, strength in rehearsal.ranked[v]] for v in rehearsal.order]

    def plan(self, entries: float, limit: float, budget: Budget) -> BucketPlan:
        buckets, left = self._fitted(entries, limit, budget)
        windows = [bucket[0] for bucket in buckets]
        is_largest = self._widen(windows, left, limit) and all(len(bucket) == 1 for bucket in buckets)
        groups = []
        for bucket in buckets:
            budget.poll()
            groups += [bucket, *([drop] for part in bucket if (drop := self._attach(part, windows)))]
        return self._flatten(groups, is_largest)

    def _buckets(self, limit: float, budget: Budget) -> list[list[Region]]:
        return [self._pack(v, items, limit, budget) for v, items in enumerate(self.factors)]

    def _widen(self, windows: list[Region], entries: float, limit: float) -> bool:
        """Add the variables that bring the most strength for each new entry. Says whether all were added."""
        offers = []
        for window, ranked in zip(windows, self.ranked, strict=True):
            size, worth = self._size(window.scope), math.inf
            for u, strength in ranked:
                if u not in window.scope and size * self.states[u] <= limit:
                    cost = size * (self.states[u] - 1)
                    size, worth = size + cost, min(worth, strength**1.5 / cost)
                    offers.append((worth, cost, window, u))
        for _, cost, window, u in sorted(offers, key=lambda offer: -offer[0]):
            entries -= cost
            if entries < 0:
                return False
            window.scope.add(u)
        return True

    def _attach(self, region: Region, windows: list[Region]) -> Region | None:
        """Give the region its parent. Returns that, if it is a new region that drops variables."""
        tail = region.scope - region.head
        if not tail:
            return None
        region.parent = parent = windows[min(tail)]
        if tail <= parent.scope:
            return None
        region.parent = drop = Region(tail, tail - parent.scope, parent=parent, dropping=True)
        for u in sorted(tail)[1:]:
            shared = self._trimmed(tail & windows[u].scope, drop.head)
            if shared & drop.head and not any(shared <= other for _, other in drop.links):
                drop.links.append((windows[u], shared))
        return drop


def _ints(values: list[int]) -> Ints:
    return np.array(values, np.int64)
