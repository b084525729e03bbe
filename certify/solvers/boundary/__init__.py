"""Planar lattices: both bounds from one sweep, often to nine digits. It declines other models without loading Numba."""

from collections.abc import Callable
from functools import partial

import numpy as np

from certify.kernel.budget import Budget
from certify.kernel.model import Ising, Model
from certify.kernel.steps.states import bits_of
from certify.kernel.tables.chain import MOST_SPINS
from certify.rules.bits import model_in_bits
from certify.rules.boundary import Boundary
from certify.solvers.boundary.bonds import SMALLEST_BOND, STEPS_A_SPIN, Bonds
from certify.solvers.boundary.layout import layout_of
from certify.solvers.ledger import Ledger
from certify.solvers.orders import graph_of

MOST_TABLES_A_VARIABLE = 8
LARGEST_TABLE = 256


def solve(ledger: Ledger, budget: Budget) -> None:
    if (sweep := planned(ledger, budget)) is not None:
        sweep(budget)


def planned(ledger: Ledger, budget: Budget) -> Callable[[Budget], None] | None:
    """The work of the sweep, or None if the model is no planar lattice. Raises TooLarge if it is too large."""
    model, bits = ledger.model, bits_of(ledger.model.states)
    least = budget.speeds.seconds(steps=STEPS_A_SPIN * bits.sum())
    if ledger.settled or bits.sum() > MOST_SPINS or least > 2 * budget.remaining:
        return None
    if not _sparse_and_positive(model):
        return None
    spins, layout = model_in_bits(model.as_factors, budget), layout_of(graph_of(model), bits)
    plain = Boundary(layout.order, layout.places, np.zeros(spins.n), np.zeros(spins.n), 1, 0.0, 0)
    if (bonds := Bonds.of(plain, spins, budget.speeds)) is None:
        return None
    budget.expect(2 * bonds.seconds(SMALLEST_BOND))
    budget.demand(memory=bonds.bytes(SMALLEST_BOND))
    from certify.solvers.boundary.sizing import sweep

    return partial(sweep, ledger, spins, layout, bonds)


def _sparse_and_positive(model: Model) -> bool:
    if isinstance(model, Ising):
        return len(model.pairs) <= MOST_TABLES_A_VARIABLE * model.n
    small = len(model.sizes) <= MOST_TABLES_A_VARIABLE * model.n and np.all(model.sizes <= LARGEST_TABLE)
    return bool(small and np.all(model.values > -np.inf))
