"""Solving a disconnected model piece by piece."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from certify.arrays import Ints
from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.proof import Proof
from certify.checker.rules.product import Product, pieces_of
from certify.model import Ising, Model
from certify.solvers.ledger import Ledger, attempt
from certify.solvers.orders import component_roots
from certify.solvers.reduction import InnerLedger

Solve = Callable[[Ledger, Budget], None]

TINY_BITS = 16
"""Components with so few states all go into one piece."""

MOST_PIECES = 16
"""With more, components of about the same size share a piece."""


class PieceLedger(Ledger):
    """It also knows how long its proofs take to check, since they are checked again as part of the whole."""

    def __init__(self, model: Model, whole: Ledger, width: float = 0.0) -> None:
        super().__init__(model, whole.budget, width)
        self.rejections, self.faults = whole.rejections, whole.faults
        self._seconds: dict[int, float] = {}

    def submit(self, method: str, proof: Proof) -> Bounds:
        start = time.monotonic()
        bounds = super().submit(method, proof)
        self._seconds[id(proof)] = time.monotonic() - start
        return bounds

    @property
    def seconds(self) -> float:
        return sum(self._seconds.get(id(proof), 0.0) for proof in self.proofs)


def solve(ledger: Ledger, budget: Budget, solve: Solve) -> None:
    """Call `solve` on each piece, smallest first, or on the ledger itself if there is only one."""
    labels = labels_of(ledger.model)
    count = int(labels.max(initial=0)) + 1
    if count == 1 or ledger.settled:
        solve(ledger, budget)
        return
    models, left = list(pieces_of(ledger.model, labels, count)), ledger.model.n
    pieces = [PieceLedger(model, ledger, ledger.width * model.n / left) for model in models]

    def product(last: list[Proof]) -> Product:
        return Product(labels, [piece.proofs for piece in pieces[:-1]] + [last])

    def spare() -> float:
        return max(0.0, budget.remaining - 1.5 * sum(piece.seconds for piece in pieces))

    for piece in pieces[:-1]:
        attempt(
            "a piece", solve, piece, budget.within(spare() * min(0.4, max(0.8 * piece.model.n / left, 0.3 / count)))
        )
        left -= piece.model.n
    others = sum((piece.bounds for piece in pieces[:-1]), Bounds(ledger.model.offset, ledger.model.offset))
    if others.upper > -math.inf:
        if spare() >= 0.97 * budget.remaining:  # the others are quick to check, so the last can report as it goes
            inner = InnerLedger(ledger, replace(models[-1], offset=others.upper), product)
            attempt("a piece", solve, inner, budget.within(spare()))
        else:
            attempt("a piece", solve, pieces[-1], budget.within(spare() / 2))
    methods = [entry.method for piece in pieces for entry in (piece.lower, piece.upper) if entry.proof is not None]
    if methods:
        ledger.submit(methods[-1], product(pieces[-1].proofs))


def labels_of(model: Model) -> Ints:
    """The piece of each variable. Pieces are numbered from the smallest."""
    _, component, sizes = np.unique(_roots(model), return_inverse=True, return_counts=True)
    tiny = np.bincount(component, np.log2(model.states), len(sizes)) <= TINY_BITS
    own = np.frexp(sizes)[1] if np.count_nonzero(~tiny) > MOST_PIECES else np.arange(len(sizes))
    _, piece, sizes = np.unique(np.where(tiny, -1, own)[component], return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(sizes, kind="stable"))[piece]


def _roots(model: Model) -> Ints:
    if isinstance(model, Ising):
        a, b = model.pairs.T
    else:
        a, b = model.scopes, np.repeat(model.scopes[model.scope_starts[:-1]], model.arities)
    return component_roots(model.n, a, b)
