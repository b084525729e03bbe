"""Structured mean field: look for a good basin with narrow tables, then widen them as far as time allows."""

import numpy as np

from certify.checker.budget import Budget
from certify.model import Ising, Model
from certify.solvers import layer, mean_field
from certify.solvers.ledger import Ledger
from certify.solvers.reduction import halved

SECONDS_PER_TABLE, BYTES_PER_TABLE = 2e-5, 2000
"""The least that one plan and its check cost."""


def solve(ledger: Ledger, budget: Budget, width: float | None = None) -> None:
    """`width` limits tables to 2^width entries."""
    ledger = halved(ledger)
    layer.solve(ledger, budget.within(0.6 * budget.remaining))
    tables = _table_count(ledger.model)
    if ledger.model.n == 0 or tables * BYTES_PER_TABLE > budget.memory:
        return
    mean_field.solve(ledger, budget.within(0.15 * budget.remaining))
    if "marginals" in ledger.memo and not ledger.settled and tables * SECONDS_PER_TABLE < budget.remaining:
        from certify.solvers.structured.search import Search

        if "structured" not in ledger.memo:
            ledger.memo["structured"] = Search(ledger)
        ledger.memo["structured"].run(budget, np.inf if width is None else width)


def _table_count(model: Model) -> int:
    return model.n + len(model.pairs if isinstance(model, Ising) else model.arities)
