"""The scheduler: an exact answer if one is in reach, and otherwise a race between the bounds."""

from certify.checker.budget import Budget
from certify.solvers import exact, reduction
from certify.solvers.ledger import Ledger
from certify.solvers.methods import Choice, solvers_for
from certify.solvers.race import Race, attempt

AUTOMATIC = Choice()


def solve(ledger: Ledger, budget: Budget, choice: Choice = AUTOMATIC) -> None:
    if ledger.settled:
        return
    if choice.allows("exact"):
        attempt("exact", exact.solve, ledger, budget.within(0.9 * budget.remaining))
    if not ledger.settled and not choice.methods:
        ledger = reduction.reduced(ledger, budget)
    if not ledger.settled:
        Race(ledger, budget, solvers_for(ledger.model, choice)).run()
