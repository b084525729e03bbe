"""The method `exact`: find a contraction tree that the budget can pay for, or find out quickly that there is none."""

from certify.checker.budget import Budget
from certify.solvers.exact.planning import plan
from certify.solvers.ledger import Ledger

__all__ = ["plan", "solve"]


def solve(ledger: Ledger, budget: Budget) -> None:
    planned = None if ledger.settled else plan(ledger.model, budget)
    if planned is not None:
        ledger.submit("exact", planned[0])
