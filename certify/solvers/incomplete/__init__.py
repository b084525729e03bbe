"""Incomplete elimination. The checker's pass is the work, so the solver only decides which passes to ask for."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from certify.checker.budget import Budget
from certify.checker.rules.incomplete import Side
from certify.solvers.incomplete.ladder import Ladder
from certify.solvers.incomplete.trials import Trials
from certify.solvers.ledger import Ledger


def solve(ledger: Ledger, budget: Budget) -> None:
    """Both sides, each in a thread."""
    half = replace(budget, memory=budget.memory / 2)
    with ThreadPoolExecutor(1) as second:
        lower = second.submit(solve_lower, ledger, half)
        solve_upper(ledger, half)
        lower.result()


def solve_upper(ledger: Ledger, budget: Budget) -> None:
    _solve_side(ledger, budget, "upper")


def solve_lower(ledger: Ledger, budget: Budget) -> None:
    _solve_side(ledger, budget, "lower")


def _solve_side(ledger: Ledger, budget: Budget, side: Side) -> None:
    if ledger.settled or not np.all(ledger.model.as_factors.values > -np.inf):
        return
    key = f"incomplete {side}"
    if key not in ledger.memo:
        trials = ledger.memo.setdefault("incomplete", Trials(ledger, budget))
        best = trials.best(side, budget)
        if best is None:
            return
        ledger.memo[key] = Ladder(best, trials.spins, ledger.budget)
    ledger.memo[key].climb(ledger, budget)
