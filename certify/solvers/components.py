"""Solving a disconnected model piece by piece."""

import math
from dataclasses import replace

import numpy as np

from certify.arrays import Ints
from certify.kernel.bounds import Bounds
from certify.kernel.model import Ising, Model
from certify.kernel.proof import Proof
from certify.kernel.steps.cases import pieces_of
from certify.rules.product import Product
from certify.solvers.ledger import Ledger
from certify.solvers.orders import component_roots
from certify.solvers.reduction import InnerLedger

TINY_BITS = 16
"""Components with so few states all go into one piece."""

MOST_PIECES = 16
"""With more, components of about the same size share a piece."""


class PieceLedger(Ledger):
    """It also knows how long its proofs take to check, since they are checked again as part of the whole."""

    def __init__(self, model: Model, whole: Ledger, width: float = 0.0) -> None:
        super().__init__(model, whole.budget, width)
        self.setbacks, self._seconds = whole.setbacks, dict[int, float]()

    def submit(self, method: str, proof: Proof) -> Bounds:
        start = self.budget.now()
        bounds = super().submit(method, proof)
        self._seconds[id(proof)] = self.budget.now() - start
        return bounds

    @property
    def seconds(self) -> float:
        return sum(self._seconds.get(id(proof), 0.0) for proof in self.proofs)


class Pieces:
    """A ledger for each piece, the smallest first."""

    def __init__(self, whole: Ledger, labels: Ints) -> None:
        self.whole, self.labels = whole, labels
        models = pieces_of(whole.model, labels, int(labels.max()) + 1)
        self.ledgers = [PieceLedger(model, whole, whole.width * model.n / whole.model.n) for model in models]

    @staticmethod
    def of(whole: Ledger) -> "Pieces | None":
        labels = labels_of(whole.model)
        return Pieces(whole, labels) if labels.any() else None

    @property
    def seconds(self) -> float:
        """To check them all again."""
        return sum(piece.seconds for piece in self.ledgers)

    def last_within_whole(self) -> Ledger | None:
        """A ledger for the last piece that reports to the whole as it goes. None if the others show that Z = 0."""
        offset = self.whole.model.offset
        others = sum((piece.bounds for piece in self.ledgers[:-1]), Bounds(offset, offset))
        if others.upper == -math.inf:
            return None
        return InnerLedger(self.whole, replace(self.ledgers[-1].model, offset=others.upper), self._product)

    def submit(self) -> None:
        entries = [entry for piece in self.ledgers for entry in (piece.lower, piece.upper) if entry.proof is not None]
        if entries:
            self.whole.submit(entries[-1].method, self._product(self.ledgers[-1].proofs))

    def _product(self, last: list[Proof]) -> Product:
        return Product(self.labels, [piece.proofs for piece in self.ledgers[:-1]] + [last])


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
