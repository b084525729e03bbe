"""Best-first search: split where the most of Z is in doubt, and solve apart the pieces that come loose."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from certify.errors import OutOfTime, TooLarge
from certify.kernel.bounds import Bounds
from certify.kernel.budget import MAX_DEPTH, Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Model
from certify.kernel.proof import Proof
from certify.kernel.steps.cases import log_sum, pieces_of
from certify.rules.product import Product
from certify.rules.split import Split, simplified
from certify.solvers import counting, exact, mini_bucket, reduction, structured
from certify.solvers.components import PieceLedger, labels_of
from certify.solvers.ledger import Ledger, Solve
from certify.solvers.mini_bucket.influence import couplings_of

DEEPEST = MAX_DEPTH - 20
FIRST_SLICE = 0.1
"""Seconds for a leaf. Later leaves get a fixed share of the time spent so far."""

LEAF_SHARE = 0.02

QUICK = (
    (counting.solve, 0.5),
    (exact.solve, 0.25),
    (mini_bucket.solve, 0.6),
    (mini_bucket.solve_lower, 0.4),
    (structured.solve, 1.0),
)
"""Each with its share of the time that is left."""


def quick_bounds(ledger: Ledger, budget: Budget) -> None:
    """What leaves get unless the caller says otherwise."""
    for solver, share in QUICK:
        ledger.attempt("search", solver, budget.within(share * budget.remaining))


class Subproblem:
    """A model with its own proofs and, once expanded, a split or a product over its children."""

    def __init__(self, model: Model, whole: Ledger, depth: int) -> None:
        self.own, self.depth = PieceLedger(model, whole), depth
        self.children: list[Subproblem] = []
        self.rule: Callable[[list[list[Proof]]], Proof] | None = None
        self.multiplies = False
        self.below = Bounds()  # what the children establish, by the checker's arithmetic but for slack
        self.seconds_given = self.seconds_to_expand = 0.0

    @property
    def bounds(self) -> Bounds:
        own, below = self.own.bounds, self.below
        upper = min(own.upper, below.upper)
        return Bounds(min(max(own.lower, below.lower), upper), upper)

    @property
    def is_open(self) -> bool:
        solved = self.own.upper is self.own.lower and (self.own.upper.method == "exact" or self.own.model.n == 0)
        if solved or self.own.settled or self.bounds.upper == -math.inf:
            return False
        return any(child.is_open for child in self.children) if self.children else self.depth < DEEPEST

    def expand(self, budget: Budget) -> None:
        start, model = budget.now(), self.own.model
        labels = labels_of(model)
        self.multiplies = bool(labels.any())
        if self.multiplies:
            self.rule, models = partial(Product, labels), pieces_of(model, labels, labels.max() + 1)
        else:
            variable = _most_coupled(model)
            self.rule = partial(Split, variable)
            budget.demand(memory=model.states[variable] * _bytes_of(model))
            models = (_branch(model, variable, state, budget) for state in range(model.states[variable]))
        children = []
        for part in models:
            budget.poll()
            children.append(Subproblem(part, self.own, self.depth + 1))
        self.children = children
        self.seconds_to_expand = budget.now() - start

    def update(self) -> None:
        parts, offset = [child.bounds for child in self.children], self.own.model.offset
        self.below = sum(parts, Bounds(offset, offset)) if self.multiplies else log_sum(parts)

    def next_child(self, diving: bool) -> Subproblem:
        """Without a lower bound, go deep: only a solved leaf will give one."""

        def doubt(child: Subproblem) -> tuple[bool, bool, float]:
            bounds = child.bounds
            mass = bounds.upper + math.log(max(-math.expm1(-bounds.width), 1e-300))
            return child.seconds_given == 0, diving and bool(child.children), bounds.width if self.multiplies else mass

        return max((child for child in self.children if child.is_open), key=doubt)

    def proofs(self) -> tuple[list[Proof], float]:
        """The proofs that give `bounds`, and the seconds that checking them should take."""
        own, entries = self.own.bounds, (self.own.lower, self.own.upper)
        beaten = self.below.lower > own.lower, self.below.upper < own.upper
        kept = [entry.proof for entry, lost in zip(entries, beaten, strict=True) if not lost]
        proofs = [proof for proof in self.own.proofs if any(proof is other for other in kept)]
        seconds = self.own.seconds if proofs else 0.0
        if self.rule is not None and any(beaten):
            parts = [child.proofs() for child in self.children]
            proofs.append(self.rule([part for part, _ in parts]))
            seconds += self.seconds_to_expand + sum(cost for _, cost in parts)
        return proofs, seconds


class Search:
    def __init__(self, ledger: Ledger, leaves: Solve) -> None:
        self.ledger, self.leaves = ledger, leaves
        self.root, self.spent = Subproblem(ledger.model, ledger, 0), 0.0
        self.submitted: list[Proof] = []
        self.reported, self.held = Bounds(), 0.0  # and the bytes in all the nodes

    def run(self, budget: Budget) -> None:
        since = 0.0  # seconds of search since the last submission
        while self.root.is_open and not self.ledger.settled:
            seconds, checking = max(FIRST_SLICE, LEAF_SHARE * self.spent), self.root.proofs()[1]
            spare = budget.remaining - 1.5 * checking
            if spare <= (seconds if self.spent else 0):
                break
            start = budget.now()
            try:
                self._step(seconds, replace(budget.within(spare / 2), memory=budget.memory - self.held))
            except OutOfTime:
                pass
            except TooLarge:
                break
            self.spent, since = self.spent + (took := budget.now() - start), since + took
            if since > 10 * checking:
                self._submit()
                since = 0.0
        self._submit()

    def _step(self, seconds: float, budget: Budget) -> None:
        """Work on the most doubtful leaf if it has had too little time, and otherwise expand it."""
        path, diving = [self.root], self.root.bounds.lower == -math.inf
        while path[-1].children:
            path.append(path[-1].next_child(diving))
        leaf = path[-1]
        starved = leaf.own.upper.proof is None and leaf.seconds_given < 8 * seconds
        if leaf.seconds_given < seconds / 4 or starved:
            leaf.seconds_given = max(seconds, 2 * leaf.seconds_given)
            leaf.own.attempt("search", self.leaves, budget.within(leaf.seconds_given))
        else:
            leaf.own.forget()
            leaf.expand(budget)
            self.held += sum(_bytes_of(child.own.model) for child in leaf.children)
        for node in reversed(path):
            if node.children:
                node.update()

    def _submit(self) -> None:
        proofs = self.root.proofs()[0]
        if self.root.bounds != self.reported:
            for proof in proofs:
                if not any(proof is earlier for earlier in self.submitted):
                    self.ledger.submit("search", proof)
            self.submitted, self.reported = proofs, self.root.bounds


def solve(ledger: Ledger, budget: Budget, leaves: Solve = quick_bounds) -> None:
    ledger = reduction.reduced(ledger, budget)
    ledger.memo.kept(Search, lambda: Search(ledger, leaves)).run(budget)


def _bytes_of(model: Model) -> float:
    """With what the solvers of a leaf keep about it."""
    graph = model.as_factors
    return 16.0 * len(graph.values) + 100.0 * len(graph.scopes)


def _branch(model: Model, variable: int, state: int, budget: Budget) -> Model:
    """The model that the proofs of one branch are about, with the slack of getting there."""
    case = replace(model, slack=0.0).conditioned(np.array([variable]), np.array([state]))
    branch = simplified(Goal(replace(case, slack=0.0), budget)).model
    return replace(branch, slack=case.slack + branch.slack)


def _most_coupled(model: Model) -> int:
    """The variable whose removal cuts the most coupling for each bit of branching."""
    graph = model.as_factors
    ties = np.repeat((graph.arities - 1) * (0.1 + np.tanh(np.abs(couplings_of(graph)))), graph.arities)
    return int((np.bincount(graph.scopes, ties, graph.n) / np.log2(np.maximum(graph.states, 2))).argmax())
