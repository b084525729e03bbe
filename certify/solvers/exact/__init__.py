"""The method `exact`: find a contraction tree that the budget can pay for, or find out quickly that there is none."""

from certify.kernel.budget import Budget
from certify.solvers.exact.planning import plan, planned
from certify.solvers.ledger import Ledger

__all__ = ["plan", "planned", "solve"]


def solve(ledger: Ledger, budget: Budget) -> None:
    if not ledger.settled:
        ledger.submit("exact", planned(ledger.model, budget)[0])
