"""Planar lattices: both bounds from one sweep, often to nine digits. It declines other models without loading Numba."""

import numpy as np

from certify.checker.budget import Budget
from certify.checker.passes.bits import bits_of, in_bits
from certify.checker.rules.boundary import Boundary
from certify.model import Ising, Model
from certify.solvers.boundary.bonds import affordable_bond
from certify.solvers.boundary.layout import layout_of
from certify.solvers.ledger import Ledger
from certify.solvers.orders import graph_of

SECONDS_A_SPIN = 6e-4
"""What a proof takes at the least."""

MOST_TABLES_A_VARIABLE = 8
LARGEST_TABLE = 256


def solve(ledger: Ledger, budget: Budget) -> None:
    model, bits = ledger.model, bits_of(ledger.model.states)
    if ledger.settled or bits.sum() * SECONDS_A_SPIN > budget.remaining or not _sparse_and_positive(model):
        return
    spins, layout = in_bits(model.as_factors, budget), layout_of(graph_of(model), bits)
    plain = Boundary(layout.order, layout.places, np.zeros(spins.n), np.zeros(spins.n), 1, 0.0, 0)
    if affordable_bond(plain, spins, budget.remaining / 2, budget.memory):
        from certify.solvers.boundary.sizing import sweep

        sweep(ledger, budget, spins, layout)


def _sparse_and_positive(model: Model) -> bool:
    if isinstance(model, Ising):
        return len(model.pairs) <= MOST_TABLES_A_VARIABLE * model.n
    small = len(model.sizes) <= MOST_TABLES_A_VARIABLE * model.n and np.all(model.sizes <= LARGEST_TABLE)
    return bool(small and np.all(model.values > -np.inf))
