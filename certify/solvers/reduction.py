"""Handing a solver a smaller model with the same Z. Its proofs reach the ledger inside the rule that says why."""

import contextlib
import heapq
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from certify.arrays import Ints
from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.proof import Proof
from certify.checker.rules.decimate import LEGS, Decimate, decimated
from certify.checker.rules.twin import Twin, pinned
from certify.errors import TooLarge
from certify.model import FactorGraph, Ising, Model
from certify.solvers.ledger import Ledger

WORTHWHILE = 0.02
"""The least share of the variables that a step must remove."""
MOST_ROUNDS = 30


class InnerLedger(Ledger):
    """The ledger of a reduced model. A proof is checked once, by the outer ledger, whose bounds are shared."""

    def __init__(self, outer: Ledger, model: Model, wrap: Callable[[list[Proof]], Proof]) -> None:
        super().__init__(model, outer.budget, outer.width)
        self.outer, self.wrap = outer, wrap
        self.by_method, self.rejections, self.faults = outer.by_method, outer.rejections, outer.faults

    @property
    def bounds(self) -> Bounds:
        return self.outer.bounds

    def submit(self, method: str, proof: Proof) -> Bounds:
        return self.outer.submit(method, self.wrap([proof]))


def reduced(ledger: Ledger, budget: Budget) -> Ledger:
    """The ledger for what is left once the variables that cost nothing are summed out; `ledger` if there are few."""
    if "reduced" not in ledger.memo:
        inner = ledger
        if inner.model.as_ising is None and inner.model.offset > -np.inf:
            with contextlib.suppress(TooLarge):
                inner = _without_enclosed(inner, inner.model.as_factors, budget)
        if inner.model.as_ising is not None:
            inner = _without_stars(inner, inner.model.as_ising, budget)
        ledger.memo["reduced"] = inner
    return ledger.memo["reduced"]


def halved(ledger: Ledger) -> Ledger:
    """For spins without fields, the ledger with one spin held. A law with a preferred direction gains ln 2 there."""
    spins = ledger.model.as_ising
    if spins is None or len(spins.pairs) == 0 or spins.fields.any():
        return ledger
    if "halved" not in ledger.memo:
        spin = int(np.bincount(spins.pairs.ravel(), np.repeat(np.abs(spins.couplings), 2)).argmax())
        ledger.memo["halved"] = InnerLedger(ledger, pinned(spins, spin), lambda proofs: Twin(spin, *proofs))
    return ledger.memo["halved"]


def _without_stars(ledger: Ledger, model: Ising, budget: Budget) -> Ledger:
    n, rounds, model = model.n, list[Ints](), replace(model, slack=0.0)
    while len(rounds) < MOST_ROUNDS and len(spins := _stars(model)) > 0:
        budget.poll()
        model = decimated(model, spins)
        rounds.append(spins)
    if n - model.n <= WORTHWHILE * n:
        return ledger
    inner = InnerLedger(ledger, model, partial(Decimate, rounds))
    if model.n == 0:
        ledger.submit("exact", Decimate(rounds, []))
    return inner


def _stars(model: Ising) -> Ints:
    """Many spins with few legs, no two of them neighbours. The one that rules out the fewest others goes first."""
    legs = np.bincount(model.pairs.ravel(), minlength=model.n) + (model.fields != 0)
    rivals: dict[int, set[int]] = {v: set() for v in np.flatnonzero(legs <= LEGS).tolist()}
    for i, j in model.pairs[np.all(legs[model.pairs] <= LEGS, axis=1)].tolist():
        rivals[i].add(j)
        rivals[j].add(i)
    heap, chosen = sorted((len(others), v) for v, others in rivals.items()), []
    while heap:
        _, v = heapq.heappop(heap)
        if v in rivals:
            chosen.append(v)
            for u in (out := rivals.pop(v)):
                for w in rivals.pop(u) - out - {v}:
                    rivals[w].remove(u)
                    heapq.heappush(heap, (len(rivals[w]), w))
    return np.array(sorted(chosen), np.int64)


def _without_enclosed(ledger: Ledger, model: FactorGraph, budget: Budget) -> Ledger:
    order = _enclosed(model, budget)
    if len(order) <= WORTHWHILE * model.n:
        return ledger
    from certify.checker.rules.reduce import Reduce, summed_out

    inner = InnerLedger(ledger, summed_out(model, order, budget), partial(Reduce, order))
    if inner.model.n == 0:
        ledger.submit("exact", Reduce(order, []))
    return inner


def _enclosed(model: FactorGraph, budget: Budget) -> Ints:
    """Variables whose neighbours all lie in one of their tables, in an order in which that stays true."""
    flat, at = model.scopes.tolist(), model.scope_starts.tolist()
    scopes: list[set[frozenset[int]]] = [set() for _ in range(model.n)]
    for f in range(len(model.arities)):
        scope = frozenset(flat[at[f] : at[f + 1]])
        for v in scope:
            scopes[v].add(scope)
    order: list[int] = []
    waiting = dict.fromkeys(range(model.n))  # a queue without repeats
    while waiting:
        budget.poll()
        current, waiting = waiting, {}
        for v in current:
            waiting.pop(v, None)
            widest = max(scopes[v], key=len, default=frozenset((v,)))
            if all(scope <= widest for scope in scopes[v]):
                order.append(v)
                for u in (rest := widest - {v}):
                    scopes[u] -= scopes[v]
                    scopes[u].add(rest)
                    waiting[u] = None
    return np.array(order, np.int64)
