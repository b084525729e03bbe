"""The scheduler: an exact answer if one is in reach, then whatever the structure allows, then a race of bounds."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from certify.checker.budget import Budget
from certify.solvers import exact
from certify.solvers.ledger import Ledger, attempt
from certify.solvers.methods import Choice, Solver, solvers_for
from certify.solvers.race import Race

AUTOMATIC = Choice()

LONG = 1.5
"""Seconds. Beside a longer contraction, quick bounds are worth having in case it is interrupted or overruns."""


def solve(ledger: Ledger, budget: Budget, choice: Choice = AUTOMATIC) -> None:
    if choice.allows("exact"):
        attempt("exact", partial(_contract, choice=choice), ledger, budget.within(0.9 * budget.remaining))
    if ledger.settled:
        return
    if choice.methods:
        _bound(ledger, budget, choice)
        return
    from certify.solvers import components

    def solve_piece(piece: Ledger, share: Budget) -> None:
        if piece is not ledger:
            attempt("exact", exact.solve, piece, share)
        _bound(piece, share, choice)

    attempt("search", partial(components.solve, solve=solve_piece), ledger, budget)


def _contract(ledger: Ledger, budget: Budget, choice: Choice) -> None:
    planned = exact.plan(ledger.model, budget)
    if planned is None:
        return
    proof, seconds = planned
    beside = ThreadPoolExecutor(1)
    if seconds > LONG and (ledger.width or seconds > budget.remaining / 3):
        share = replace(budget.within(seconds / (2 if ledger.width else 10)), memory=budget.memory / 10)
        beside.submit(Race(ledger, share, solvers_for(ledger.model, choice)[:2]).run_in_one_lane)
    beside.shutdown(wait=False)
    ledger.submit("exact", proof)


def _bound(ledger: Ledger, budget: Budget, choice: Choice) -> None:
    """Named methods get the model as it is, so that `logdet`, say, is the bound of its paper."""
    from certify.solvers import counting, reduction

    if choice.allows("exact"):
        attempt("exact", counting.solve, ledger, budget.within(budget.remaining / 2))
    if choice.allows("incomplete"):
        attempt("incomplete", Solver("incomplete", "upper", "boundary.solve"), ledger, budget)
    if not (ledger.settled or choice.methods) and (smaller := reduction.reduced(ledger, budget)) is not ledger:
        ledger = smaller
        attempt("exact", counting.solve, ledger, budget.within(budget.remaining / 2))
    if not ledger.settled:
        Race(ledger, budget, solvers_for(ledger.model, choice)).run()
