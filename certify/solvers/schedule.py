"""The scheduler: an exact answer if one is in reach, then whatever the structure allows, then a race of bounds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from certify.checker.budget import Budget
from certify.solvers import exact
from certify.solvers.ledger import Ledger, attempt
from certify.solvers.methods import Choice, Solver, solvers_for

AUTOMATIC = Choice()

LONG = 1.0
"""Seconds. A shorter contraction needs no insurance."""


def solve(ledger: Ledger, budget: Budget, choice: Choice = AUTOMATIC) -> None:
    if choice.allows("exact") and not ledger.settled:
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
    # Bounds may meet a requested width long before the contraction ends.
    patience = LONG if ledger.width else max(LONG, min(1.2 * seconds, 0.7 * budget.remaining))
    with _insured(ledger, budget, patience, choice):
        ledger.submit("exact", proof)


def _bound(ledger: Ledger, budget: Budget, choice: Choice) -> None:
    """Named methods get the model as it is, so that `logdet`, say, is the bound of its paper."""
    from certify.solvers import counting, mean_field, reduction
    from certify.solvers.race import Race

    if ledger.settled:
        return
    if choice.allows("mean-field"):
        attempt("mean-field", mean_field.first_guess, reduction.halved(ledger), budget)
    if choice.allows("exact"):
        attempt("exact", counting.solve, ledger, budget.within(budget.remaining / 2))
    if choice.allows("incomplete"):
        with _insured(ledger, budget, max(LONG, 0.35 * budget.remaining), choice, "mini-bucket"):
            attempt("incomplete", Solver("incomplete", "upper", "boundary.solve"), ledger, budget)
    if not (ledger.settled or choice.methods) and (smaller := reduction.reduced(ledger, budget)) is not ledger:
        ledger = smaller
        attempt("exact", counting.solve, ledger, budget.within(budget.remaining / 2))
    if not ledger.settled:
        Race(ledger, budget, solvers_for(ledger.model, choice, budget.remaining), bool(choice.methods)).run()


@contextmanager
def _insured(ledger: Ledger, budget: Budget, patience: float, choice: Choice, method: str = "") -> Iterator[None]:
    """One long proof gives nothing if it overruns. After `patience` seconds, quick bounds start beside it."""
    quick = replace(budget, memory=budget.memory / 8, cancelled=threading.Event())

    def insure() -> None:
        solvers = [solver for solver in solvers_for(ledger.model, choice, 0.0) if method in ("", solver.method)]
        seconds = quick.remaining / 4
        for side in ("upper", "lower"):
            for solver in [solver for solver in solvers if solver.side == side][:1]:
                attempt(solver.method, solver, ledger, quick.within(seconds))

    timer = threading.Timer(min(patience, threading.TIMEOUT_MAX), insure)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        quick.cancelled.set()
        timer.join()
