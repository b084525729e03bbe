"""The method `mean-field`: a product law, then a summed layer or structured laws where they apply and fit."""

import contextlib
import math

from certify.errors import TooLarge
from certify.kernel.budget import Budget
from certify.solvers import layer, mean_field
from certify.solvers.ledger import Ledger
from certify.solvers.reduction import mirrored
from certify.solvers.shapes import table_count

STEPS_PER_TABLE, BYTES_PER_TABLE = 1000, 2000
"""The least that one plan and its check cost."""


def solve(ledger: Ledger, budget: Budget, width: float = math.inf) -> None:
    """`width` limits tables to 2^width entries."""
    ledger = mirrored(ledger)
    model = ledger.model
    mean_field.solve(ledger, budget.within(0.15 * budget.remaining))
    if ledger.settled or budget.remaining == 0:
        return None
    layer.solve(ledger, budget.within(0.6 * budget.remaining))
    tables = table_count(model)
    fits = (
        tables * STEPS_PER_TABLE < budget.speeds.steps * budget.remaining and tables * BYTES_PER_TABLE < budget.memory
    )
    if fits and model.n > 0 and (marginals := mean_field.best_law(ledger).marginals) is not None:
        from certify.solvers.structured.search import LawSearch

        search = ledger.memo.kept(LawSearch, lambda: LawSearch(ledger, marginals))
        with contextlib.suppress(TooLarge):
            return search.run(budget, width)
    return mean_field.solve(ledger, budget)
