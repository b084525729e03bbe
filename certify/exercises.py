"""`certify.warm_up`: compile the kernels now, so that no later run has to wait for that."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from certify.errors import Unavailable, Unfinished
from certify.families import generate
from certify.formats.load import load
from certify.kernel.budget import Budget
from certify.machine import store
from certify.queries.map import map as best_state
from certify.queries.marginals import marginals
from certify.scheduler.catalogue import solvers_of
from certify.scheduler.choice import Choice
from certify.solvers import boundary, exact, mini_bucket, reduction
from certify.solvers.ledger import Ledger, Solve

EXERCISE = 0.3
"""Seconds for a solver to reach its kernels."""


def warm_up() -> None:
    """Run every compiled method on a few generated models. Raises Unavailable if the machine code cannot be kept."""
    for exercise in _exercises():
        exercise()
        if store.unsaved:
            places = " or ".join(map(str, store.folders()))
            raise Unavailable(f"machine code cannot be written to {places}; set NUMBA_CACHE_DIR to another folder")


def _exercises() -> Iterator[Callable[[], object]]:
    spins, potts = generate("grid", 24, field=0.2), generate("potts", 9, states=4)
    unequal = [float(a != b) for a in range(4) for b in range(4)]
    colouring = potts | {"factors": [{"scope": f["scope"], "table": unequal} for f in potts["factors"]]}
    leafy = potts | {"factors": potts["factors"][:60]}
    for document in (spins, potts, colouring):
        for solver in solvers_of(load(document).model, Choice()):
            if solver.method in ("mean-field", "mini-bucket", "incomplete"):
                yield partial(_run, document, solver.solve, EXERCISE)
    yield partial(_run, generate("grid", 12, coupling=3), boundary.solve, 3 * EXERCISE)
    for reducible in (leafy, generate("regular", 1000), generate("regular", 12_000, degree=2)):
        yield partial(_run, reducible, reduction.reduced, 3 * EXERCISE)
    yield partial(_run, generate("regular", 180), lambda ledger, budget: exact.plan(ledger.model, budget), 3 * EXERCISE)
    for sparse in (generate("grid", 3), generate("lattice", 5)):
        yield partial(_run, sparse, mini_bucket.solve, EXERCISE)
    yield partial(marginals, generate("grid", 3, field=0.2), methods="mean-field", time_limit=EXERCISE)
    yield partial(best_state, colouring, methods="mini-bucket", time_limit=EXERCISE)


def _run(document: dict[str, Any], solve: Solve, seconds: float) -> None:
    ledger = Ledger(load(document).model, Budget())
    ledger.attempt("a solver", solve, Budget().within(seconds))
    if ledger.setbacks.faults:
        raise Unfinished(ledger.setbacks.faults[0])
