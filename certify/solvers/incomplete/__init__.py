"""Incomplete elimination. The checker's pass is the work, so the solver only decides which passes to ask for."""

from typing import Literal

import numpy as np

from certify.kernel.budget import Budget
from certify.solvers.ledger import Ledger


def solve_upper(ledger: Ledger, budget: Budget) -> None:
    _solve_side(ledger, budget, "upper")


def solve_lower(ledger: Ledger, budget: Budget) -> None:
    _solve_side(ledger, budget, "lower")


def _solve_side(ledger: Ledger, budget: Budget, side: Literal["lower", "upper"]) -> None:
    if ledger.settled or not np.all(ledger.model.as_factors.values > -np.inf):
        return
    from certify.solvers.incomplete.ladder import Ladder  # these load Numba
    from certify.solvers.incomplete.trials import Trials

    if (ladder := ledger.memo.find(Ladder, side)) is None:
        trials = ledger.memo.kept(Trials, lambda: Trials(ledger, budget))
        best = trials.best(side, budget)
        if best is None:
            return
        ledger.memo.put(ladder := Ladder(best, trials.spins, ledger.budget, trials.cheapest), side)
    ladder.climb(ledger, budget)
