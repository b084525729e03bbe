"""`certify.warm_up`: compile the kernels now, so that no later run spends its time limit on that."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from certify.checker.budget import Budget
from certify.formats.load import load
from certify.queries.generate import generate
from certify.queries.map import map as best_state
from certify.queries.marginals import marginals
from certify.solvers import boundary, exact, mini_bucket, reduction
from certify.solvers.ledger import Ledger, attempt
from certify.solvers.methods import Choice, solvers_for

EXERCISE = 0.4
"""Seconds for a solver to reach its kernels. A run that overshoots was compiling, and is made again."""


def warm_up() -> None:
    """Run every compiled method on a few generated models. Numba keeps the machine code beside the package."""
    for exercise in _exercises():
        for _ in range(5):
            start = time.monotonic()
            exercise()
            if time.monotonic() - start < 2 * EXERCISE:
                break


def _exercises() -> Iterator[Callable[[], object]]:
    spins, potts = generate("grid", 24, field=0.2), generate("potts", 9, states=4)
    unequal = [float(a != b) for a in range(4) for b in range(4)]
    colouring = potts | {"factors": [{"scope": f["scope"], "table": unequal} for f in potts["factors"]]}
    leafy = potts | {"factors": potts["factors"][:60]}
    on_tables = Choice(("mean-field", "mini-bucket", "incomplete"))
    for document in (spins, potts, colouring):
        for solver in solvers_for(load(document).model, on_tables, EXERCISE):
            yield partial(_run, document, solver, EXERCISE)
    yield partial(_run, generate("grid", 12, coupling=3), boundary.solve, 60)
    yield partial(_run, leafy, reduction.reduced, 60)
    yield partial(_run, generate("regular", 180), lambda ledger, budget: exact.plan(ledger.model, budget), 60)
    yield partial(_run, generate("lattice", 5), mini_bucket.solve, EXERCISE)
    yield partial(marginals, spins, methods="mean-field", time_limit=EXERCISE)
    yield partial(best_state, colouring, methods="mini-bucket", time_limit=EXERCISE)


def _run(document: dict[str, Any], solve: Callable[..., Any], seconds: float) -> None:
    attempt("", solve, Ledger(load(document).model, Budget()), Budget().within(seconds))
