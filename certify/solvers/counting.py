"""Exact answers for spins that fall into a few exchangeable classes: Curie–Weiss, block and relational models."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.steps.symmetry import count
from certify.rules.counting import Counting
from certify.solvers import exact
from certify.solvers.ledger import Ledger

WORTHWHILE = 0.75
"""The most classes for each spin."""


def solve(ledger: Ledger, budget: Budget) -> None:
    model = ledger.model.as_ising
    if model is None or ledger.settled:
        return
    classes = exchangeable(model)
    if len(np.unique(classes)) <= WORTHWHILE * model.n:
        planned = exact.plan(count(Goal(model, budget), classes).model, budget)
        if planned is not None:
            ledger.submit("exact", Counting(classes, [planned[0]]))


def exchangeable(model: Ising) -> Ints:
    """For each spin, the first with the same field and the same couplings to all third spins. Rows are hashed."""
    marks = np.random.default_rng(0).integers(0, 2**64, model.n + 1, np.uint64)
    (i, j), codes = model.pairs.T, _codes(model.couplings)
    rows = _codes(model.fields) * marks[-1]
    np.add.at(rows, i, codes * marks[j])
    np.add.at(rows, j, codes * marks[i])
    _, first, which = np.unique(rows, return_index=True, return_inverse=True)
    classes = first[which]  # so far for those that are not coupled to each other
    alike = rows[i] + codes * marks[i] == rows[j] + codes * marks[j]
    np.minimum.at(classes, j[alike], i[alike])
    return classes


def _codes(values: Floats) -> np.ndarray:
    """Odd numbers, equal for values that differ only as sums in another order would."""
    mantissas, exponents = np.frexp(values)
    rounded = np.ldexp(np.round(mantissas * 2.0**40), exponents - 40)
    return 2 * np.unique(rounded, return_inverse=True)[1].astype(np.uint64) + 1
