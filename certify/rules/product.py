"""log Z adds over pieces that no factor joins. See proofs/product.md."""

from collections.abc import Iterator

import numpy as np

from certify.arrays import Ints, runs, starts_of
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph, Ising, Model
from certify.kernel.proof import Proof, check_all
from certify.rules.rule import Rule


class Product(Rule, frozen=True, tag="product"):
    labels: Ints  # the piece of each variable
    pieces: list[list[Proof]]

    def bound(self, model: Model, budget: Budget) -> Bounds:
        bounds = Bounds(model.offset, model.offset)
        for piece, proofs in zip(pieces_of(model, self.labels, len(self.pieces)), self.pieces, strict=True):
            bounds += check_all(piece, proofs, budget)
        return bounds


def pieces_of(model: Model, labels: Ints, count: int) -> Iterator[Model]:
    """Each with its variables renumbered in order, and with no offset and no slack."""
    require_length(labels, model.n, "labels")
    require(np.all((labels >= 0) & (labels < count)), "a label names a piece that does not exist")
    if isinstance(model, Ising):
        arities, scopes = np.full(len(model.pairs), 2), model.pairs.ravel()
    else:
        arities, scopes = model.arities, model.scopes
    factor_labels = labels[scopes[starts_of(arities)[:-1]]]
    require(np.all(labels[scopes] == np.repeat(factor_labels, arities)), "a factor joins two pieces")
    number = np.empty(model.n, np.int64)
    for variables, factors in zip(_members(labels, count), _members(factor_labels, count), strict=True):
        number[variables] = np.arange(len(variables))
        if isinstance(model, Ising):
            yield Ising(number[model.pairs[factors]], model.couplings[factors], model.fields[variables], 0.0, 0.0)
        else:
            scope = number[scopes[runs(model.scope_starts[factors], arities[factors])]]
            values = model.values[runs(model.table_starts[factors], model.sizes[factors])]
            yield FactorGraph(model.states[variables], arities[factors], scope, values, 0.0, 0.0)


def _members(labels: Ints, count: int) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=count)))[:count]
