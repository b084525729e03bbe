"""`certify.marginals`: exactly if that is in reach, and otherwise by walks, and by cases where they do better."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from certify.arrays import Floats, Ragged
from certify.errors import InputError, OutOfTime, TooLarge, Unavailable
from certify.formats.numbers import Numbers
from certify.formats.source import unknown
from certify.kernel.bounds import ZERO
from certify.kernel.budget import Budget
from certify.kernel.questions import backward
from certify.kernel.questions.marginals import Cases, Laws, Marginals, Probabilities, by_variable, shares
from certify.kernel.questions.question import require_law
from certify.queries.session import Methods, Session
from certify.rules.exact import Exact
from certify.scheduler.policy import head_start
from certify.solvers import exact
from certify.solvers.walks import NARROW, Walks, widths_of

ESTIMATES = ("sum-product", "logdet")
SHORTEST_CASE = 0.02
"""Seconds."""

STEPS_TO_WRITE = 30
"""To put one probability into the answer and print it."""


def marginals(
    model: Any,
    *,
    pairs: Iterable[tuple[int, int]] = (),
    estimate: str | None = None,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
    executor: Executor | None = None,
) -> Probabilities:
    """Bound the probability of each state of each variable, and of each of `pairs`, given the evidence.

    `estimate`, "sum-product" or "logdet", adds point estimates, which are not proved.
    """
    with Session(model, time_limit, memory, methods, executor) as session:
        return _marginals(session, pairs, estimate)


def _marginals(session: Session, pairs: Iterable[tuple[int, int]], estimate: str | None) -> Probabilities:
    pairs = list(pairs)
    asked = Numbers.of_array(pairs or np.empty((0, 2)), "pairs", 2)
    if len(asked) != 2 * len(pairs):
        raise InputError("each of `pairs` must name two variables")
    laws = Laws(session.instance, asked.whole("the variable", 0, session.instance.n - 1))
    session.set_aside(session.budget.speeds.seconds(steps=STEPS_TO_WRITE * laws.starts[-1]))
    estimates = None if estimate is None else _estimates(session, estimate)
    statement = _proved(session, laws) if laws.needs_proof else Marginals(laws.asked.ravel())
    return session.finished(statement, replace(laws.answer(), estimates=estimates))


def _proved(session: Session, laws: Laws) -> Marginals:
    """Short walks run beside an exact answer that takes long, so that there is something if it never comes."""
    walks = Walks(laws)
    if session.choice.allows("exact"):
        exactly = session.start("exact", partial(_exactly, laws), 0.9 * session.remaining, portion=0.85)
        session.wait(exactly, seconds=head_start(session.remaining))
        if not exactly.done:
            session.run("walks", walks.deepen, session.remaining / 20, lambda: exactly.done)
        if (found := session.finish(exactly)) is not None:
            laws.narrow_all(found[1])
            return Marginals(laws.asked.ravel(), found[0])
        session.notes += session.advisor.remedies(session.setbacks)
    return _bounded(session, laws, walks)


def _exactly(laws: Laws, budget: Budget) -> tuple[Exact, backward.ExactMarginals]:
    tree, _ = exact.planned(laws.joined, budget, "marginals")
    try:
        return tree, backward.marginals(laws.joined, tree, budget)
    except backward.NoMarginals:
        require_law(ZERO)
        raise


def _bounded(session: Session, laws: Laws, walks: Walks) -> Marginals:
    session.run("walks", walks.deepen, session.remaining / 8)
    cases: list[Cases] = []
    with session.interruptible():
        _add_cases(cases, session, laws, walks.widths.copy())
    walks.open &= widths_of(laws, laws.known) > walks.widths / 10  # walks will not catch up with much narrower cases
    session.run("walks", walks.deepen, 0.97 * session.remaining)
    cutoffs, found = walks.best
    laws.narrow(0, found)
    if walks.open.any() and not walks.seconds[1]:
        session.notes.append("the time or the memory ran out before the walks had reached every variable")
    if np.any(laws.model.as_factors.values == -np.inf):
        session.notes.append("the tables hold zeros: the bounds assume that some state has positive weight")
    return Marginals(laws.asked.ravel(), None, cutoffs if cutoffs.any() else None, cases)


def _add_cases(cases: list[Cases], session: Session, laws: Laws, widths: Floats) -> None:
    """Bound log Z with a variable held in each state in turn, for as long as that beats the walks by far."""
    order = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths > 1000 * NARROW)].tolist()
    misses, left = 0, int(laws.sizes[order].sum())
    for law in order:
        seconds = 0.7 * session.remaining / left
        if seconds < SHORTEST_CASE or misses > 2 + len(cases):
            break
        ledgers = [session.proved(model, seconds) for model in laws.outcomes(law)]
        found, left = shares([ledger.bounds for ledger in ledgers]), left - len(ledgers)
        width = np.max(found.hi - found.lo)
        misses += not (width < widths[law] / 3 or width < widths[law] > 0.5)
        if width < widths[law]:
            cases.append(Cases(law, [ledger.proofs for ledger in ledgers]))
            laws.narrow(law, found)


def _estimates(session: Session, name: str) -> Ragged:
    from certify.solvers.estimates import logdet_means, sum_product

    if name not in ESTIMATES:
        raise InputError(unknown("estimate", name, ESTIMATES))
    instance, estimator = session.instance, sum_product if name == "sum-product" else logdet_means
    job = session.start(f"{name} estimate", partial(estimator, instance.model), session.remaining / 4)
    if (found := session.finish(job)) is None:
        cause = "needs more time or memory" if isinstance(job.failure, OutOfTime | TooLarge) else "fails"
        raise Unavailable(f"the {name} estimate {cause} for this model")
    if not found.converged:
        session.notes.append(f"the {name} estimate did not converge")
    return by_variable(instance, found.marginals)
