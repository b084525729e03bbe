"""`certify.fit`: an Ising model from data, with its proved likelihood."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError, OutOfTime, TooLarge, Unavailable, Unfinished
from certify.formats.objects import as_instance
from certify.formats.observations import read_spins
from certify.formats.source import unknown
from certify.kernel.budget import Budget
from certify.kernel.questions.likelihood import LogLikelihood
from certify.queries.likelihood import likelihood_in
from certify.queries.session import Interrupted, Methods, Session
from certify.solvers.fitting import fitted
from certify.solvers.relaxations.dual import Relaxation, afford
from certify.solvers.relaxations.quadratic import SpinOrder
from certify.solvers.relaxations.spectral import family_of

BOUNDS = ("quadratic", "gaussian", "logdet")
LARGEST_CORE = 24
"""`quadratic` sums up to so many spins exactly, so that a small fit is the maximum of the likelihood itself."""

STEPS_TO_WRITE = 100
"""To save and print one coupling."""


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
    if not 0 <= ridge < math.inf:
        raise InputError(f"ridge is {ridge}; it must be finite and not negative")
    if bound not in BOUNDS:
        raise InputError(unknown("bound", bound, BOUNDS))
    with Session({"kind": "ising", "n": 0}, time_limit, memory, methods) as session:
        graph = None if graph is None else as_instance(graph)
        states = read_spins(data, graph, header)
        if np.any(states < 0) or states.shape[1] == 0:
            raise InputError("fitting needs every spin observed in every row")
        pairs = _pairs(graph, states.shape[1], session.budget)
        session.set_aside(session.budget.speeds.seconds(steps=STEPS_TO_WRITE * len(pairs)))
        document = _fitted_model(session, states, pairs, bound, ridge)
        session.instance = as_instance(document)
        try:
            return Fit(**vars(likelihood_in(session, states)), model=document)
        except Interrupted as interrupted:
            raise Interrupted(Fit(**vars(interrupted.result), model=document)) from None


def _fitted_model(session: Session, states: Ints, pairs: Ints, bound: str, ridge: float) -> dict[str, Any]:
    """After Ctrl-C, the parameters that had been reached."""
    n = states.shape[1]

    def descend(budget: Budget) -> tuple[Floats, Floats]:
        parameters = fitted(2.0 * states - 1, pairs, _relaxation(bound, n, budget), ridge, budget)
        if budget.remaining == 0:
            session.notes.append("the time ran out before the fit had converged")
        return parameters

    job = session.start("fitting", descend, session.remaining / 2)
    if session.finish(job) is None:
        raise Unfinished(f"the fit failed: {job.failure}")
    couplings, fields = job.result
    rows = [[i, j, w] for (i, j), w in zip(pairs.tolist(), couplings.tolist(), strict=True)]
    return {"kind": "ising", "n": n, "couplings": rows, "fields": fields.tolist()}


def _pairs(graph: Any, n: int, budget: Budget) -> Ints:
    try:
        afford(n, replace(budget, memory=budget.memory / 2), products=60)
    except (OutOfTime, TooLarge):
        raise Unavailable(f"fitting {n:,} spins needs more time or memory") from None
    if graph is None:
        return np.column_stack(np.triu_indices(n, 1))
    spins = graph.base.as_ising
    if spins is None or spins.n != n:
        raise InputError(f"the graph must be an Ising model on {n} spins, one for each column of the data")
    return spins.pairs


def _relaxation(bound: str, n: int, budget: Budget) -> Relaxation:
    if bound != "quadratic":
        return family_of(bound)
    affordable_core = int(math.log2(1 + budget.speeds.flops * budget.remaining / 6 / 1000))
    return SpinOrder(np.arange(n), min(n, affordable_core, LARGEST_CORE))
