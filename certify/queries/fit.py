"""`certify.fit`: an Ising model from data, with its proved likelihood."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from certify.arrays import Ints
from certify.checker.budget import Budget
from certify.checker.statements.likelihood import LogLikelihood
from certify.errors import InputError, Unavailable
from certify.formats.objects import as_instance
from certify.formats.observations import read_spins
from certify.formats.source import unknown
from certify.model import Ising
from certify.queries.likelihood import likelihood_in
from certify.queries.running import budget_for
from certify.queries.session import Methods, Session
from certify.solvers.fitting import fitted
from certify.solvers.relaxations.dual import FLOPS, Relaxation, affordable
from certify.solvers.relaxations.quadratic import Elimination
from certify.solvers.relaxations.spectral import family_of

BOUNDS = ("quadratic", "gaussian", "logdet")
LARGEST_CORE = 24
"""`quadratic` sums up to so many spins exactly, so that a small fit is the maximum of the likelihood itself."""


@dataclass(frozen=True, eq=False)
class Fit(LogLikelihood):
    model: dict[str, Any] = field(repr=False)  # an instance's JSON object, which the certificate is about


def fit(
    data: Any,
    *,
    graph: Any = None,
    bound: str = "quadratic",
    ridge: float = 0.1,
    header: bool | None = None,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
) -> Fit:
    """Maximise the log-likelihood, with log Z replaced by a convex upper `bound`, less ½·ridge·Σ parameter².

    `data` has a column for each spin. All pairs are coupled, or only those that are coupled in the model `graph`.
    """
    start, budget = time.monotonic(), budget_for(time_limit, memory)
    methods = methods if isinstance(methods, str) else tuple(methods)
    Session({"kind": "ising", "n": 0}, time_limit, memory, methods)  # refuses an unknown method at once
    if not 0 <= ridge < math.inf:
        raise InputError(f"ridge is {ridge}; it must be finite and not negative")
    graph = None if graph is None else as_instance(graph)
    states = read_spins(data, graph, header)
    if np.any(states < 0) or states.shape[1] == 0:
        raise InputError("fitting needs every spin observed in every row")
    n, budget = states.shape[1], budget.within(budget.remaining / 2)
    if not affordable(Ising.of_terms(n), Budget(budget.deadline, budget.memory / 2), products=30):
        raise Unavailable(f"fitting {n:,} spins needs more time or memory")
    pairs = _pairs(graph, n)
    with np.errstate(all="ignore"):
        couplings, fields = fitted(2.0 * states - 1, pairs, _relaxation(bound, n, budget), ridge, budget)
    converged = budget.remaining > 0
    rows = [[i, j, w] for (i, j), w in zip(pairs.tolist(), couplings.tolist(), strict=True)]
    document = {"kind": "ising", "n": n, "couplings": rows, "fields": fields.tolist()}
    session = Session(document, max(time_limit - (time.monotonic() - start), 1e-3), memory, methods)
    if not converged:
        session.notes.append("the time ran out before the fit had converged")
    return Fit(**vars(likelihood_in(session, states)), model=document)


def _pairs(graph: Any, n: int) -> Ints:
    if graph is None:
        return np.column_stack(np.triu_indices(n, 1))
    spins = graph.base.as_ising
    if spins is None or spins.n != n:
        raise InputError(f"the graph must be an Ising model on {n} spins, one for each column of the data")
    return spins.pairs


def _relaxation(bound: str, n: int, budget: Budget) -> Relaxation:
    if bound not in BOUNDS:
        raise InputError(unknown("bound", bound, BOUNDS))
    if bound != "quadratic":
        return family_of(bound)
    affordable_core = int(math.log2(1 + FLOPS * budget.remaining / 6 / 1000))
    return Elimination(np.arange(n), min(n, affordable_core, LARGEST_CORE))
