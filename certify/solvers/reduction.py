"""Handing a solver a smaller model with the same Z. Its proofs reach the ledger inside the rule that says why."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from certify.arrays import Bools, Ints
from certify.errors import TooLarge
from certify.kernel.arithmetic.floats import sum_up
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph, Ising, Model
from certify.kernel.proof import Proof
from certify.kernel.steps.basic import on_spins
from certify.kernel.steps.symmetry import mirror
from certify.rules.decimate import LEGS, Decimate, decimated
from certify.rules.twin import Twin
from certify.solvers.incidence import Spins
from certify.solvers.ledger import Ledger
from certify.solvers.loops import fitted
from certify.solvers.peeling import LONG, peeled

WORTHWHILE = 0.02
"""The least share of the variables that a step must remove."""
MOST_ROUNDS = 30


class InnerLedger(Ledger):
    """The ledger of a reduced model. A proof is checked once, by the outer ledger, whose bounds are shared."""

    def __init__(self, outer: Ledger, model: Model, wrap: Callable[[list[Proof]], Proof]) -> None:
        super().__init__(model, outer.budget, outer.width)
        self.outer, self.wrap = outer, wrap
        self.by_method, self.setbacks = outer.by_method, outer.setbacks

    @property
    def bounds(self) -> Bounds:
        return self.outer.bounds

    def submit(self, method: str, proof: Proof) -> Bounds:
        return self.outer.submit(method, self.wrap([proof]))


def reduced(ledger: Ledger, budget: Budget) -> Ledger:
    """The ledger for what is left once the variables that cost nothing are summed out; `ledger` if there are few."""

    def innermost() -> Ledger:
        inner = ledger
        if ledger.model.offset > -np.inf and _suits_tables(ledger.model):
            with contextlib.suppress(TooLarge):
                inner = _without_peeled(inner, inner.model.as_factors, budget)
        if inner.model.as_ising is not None:
            with contextlib.suppress(TooLarge):
                inner = _without_stars(inner, inner.model.as_ising, budget)
        return inner

    return ledger.memo.kept(Ledger, innermost, "reduced")


def mirrored(ledger: Ledger) -> Ledger:
    """For spins without fields, the ledger with one spin held. A law with a preferred direction gains ln 2 there."""
    spins = ledger.model.as_ising
    if spins is None or len(spins.pairs) == 0 or spins.fields.any():
        return ledger

    def with_one_held() -> Ledger:
        spin = int(np.bincount(spins.pairs.ravel(), np.repeat(np.abs(spins.couplings), 2)).argmax())
        half = mirror(Goal(spins, Budget(memory=np.inf)), spin).model
        return InnerLedger(ledger, half, lambda proofs: Twin(spin, *proofs))

    return ledger.memo.kept(Ledger, with_one_held, "mirrored")


def _suits_tables(model: Model) -> bool:
    """Spins are summed out much faster as tables, if there are enough of them with two neighbours at most."""
    if isinstance(model, Ising) and model.n > LONG:
        return bool(np.mean(np.bincount(model.pairs.ravel(), minlength=model.n) <= 2) > WORTHWHILE)
    return model.n > LONG or model.as_ising is None


def _without_stars(ledger: Ledger, model: Ising, budget: Budget) -> Ledger:
    n, rounds, model = model.n, list[Ints](), replace(model, slack=0.0)
    while len(rounds) < MOST_ROUNDS and len(spins := _stars(model)) > 0:
        _, smaller = on_spins(decimated(Goal(model, budget), spins))
        model = replace(smaller, slack=sum_up(model.slack, smaller.slack))
        rounds.append(spins)
    if n - model.n <= WORTHWHILE * n:
        return ledger
    inner = InnerLedger(ledger, model, partial(Decimate, rounds))
    if model.n == 0:
        ledger.submit("exact", Decimate(rounds, []))
    return inner


def _stars(model: Ising) -> Ints:
    """Many spins with few legs, no two of them neighbours."""
    free = np.bincount(model.pairs.ravel(), minlength=model.n) + (model.fields != 0) <= LEGS
    contested = free[model.pairs[:, 0]] & free[model.pairs[:, 1]]
    rivals = Spins.of(replace(model, pairs=model.pairs[contested], couplings=model.couplings[contested]))
    return np.flatnonzero(fitted(_choose, rivals.size)(rivals.starts, rivals.neighbours, free))


def _choose(starts: Ints, rivals: np.ndarray, free: Bools) -> Bools:
    """Take next a free spin that rules out the fewest others. There is a stack of spins for each such count."""
    counts, chosen = starts[1:] - starts[:-1], np.zeros(len(free), np.bool_)
    stacks, heights = np.empty((LEGS + 1, len(free)), np.int64), np.zeros(LEGS + 1, np.int64)
    for v in range(len(free) - 1, -1, -1):
        if free[v]:
            stacks[counts[v], heights[counts[v]]] = v
            heights[counts[v]] += 1
    fewest = 0
    while fewest <= LEGS:
        if heights[fewest] == 0:
            fewest += 1
            continue
        heights[fewest] -= 1
        v = stacks[fewest, heights[fewest]]
        if not free[v]:
            continue
        chosen[v], free[v], fewest = True, False, 0
        for u in rivals[starts[v] : starts[v + 1]]:
            if free[u]:
                free[u] = False
                for w in rivals[starts[u] : starts[u + 1]]:
                    counts[w] -= 1
                    if free[w]:
                        stacks[counts[w], heights[counts[w]]] = w
                        heights[counts[w]] += 1
    return chosen


def _without_peeled(ledger: Ledger, model: FactorGraph, budget: Budget) -> Ledger:
    order = peeled(model, budget)
    if len(order) <= WORTHWHILE * model.n:
        return ledger
    from certify.rules.reduce import Reduce, summed_out

    if len(order) < model.n:
        left = summed_out(Goal(model, budget), model, order).model
    elif (constant := ledger.submit("exact", Reduce(order, [])).upper) < np.inf:  # nothing else is left
        left = FactorGraph.of_factors([], [], constant)
    else:  # the check was declined
        return ledger
    return InnerLedger(ledger, left, partial(Reduce, order))
