"""`certify.map`: the best state that can be found, and a bound on the best there is."""

from concurrent.futures import Executor
from typing import Any

import msgspec

from certify.kernel.questions.map import Best
from certify.queries.session import Methods, Session
from certify.scheduler.policy import head_start
from certify.solvers.peak import PeakSearch
from certify.solvers.shapes import is_dense


def map(
    model: Any,
    *,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
    executor: Executor | None = None,
) -> Best:
    """Find a state of large weight that agrees with the evidence, and bound the largest log weight."""
    with Session(model, time_limit, memory, methods, executor) as session:
        search = PeakSearch(session.instance, session.budget)
        with session.interruptible():
            _from_both_sides(session, search)
        session.lanes.stop_all()
        (statement, upper), (state, _) = search.bound, search.best
        statement = msgspec.structs.replace(statement, state=state)
        session.notes += [] if search.settled() else session.advisor.remedies(session.setbacks)
        return session.finished(statement, statement.conclude(session.instance, upper))


def _from_both_sides(session: Session, search: PeakSearch) -> None:
    """Max-sum if it is in reach. Annealing runs beside it once it takes long, and beside all the other bounds."""
    spins = search.model.as_ising
    exactly = (
        session.start("exact", search.max_sum, 0.8 * session.remaining, 0.8) if session.choice.allows("exact") else None
    )
    if exactly is not None:
        session.wait(exactly, seconds=head_start(session.remaining))
    if search.settled():
        return
    annealing = session.start("annealing", search.anneal, portion=0.2)
    if exactly is not None:
        session.finish(exactly)
    if session.choice.allows("sdp") and spins is not None and not search.settled():
        session.run("sdp", search.relax, session.remaining / 2, search.settled)
    sparse = spins is None or not is_dense(spins)
    if ("mini-bucket" in session.choice.methods or (sparse and not session.choice.methods)) and not search.settled():
        session.run("mini-bucket", search.split, (0.9 if spins is None else 0.5) * session.remaining, search.settled)
    if not search.settled():
        scale = search.cold_scale()
        search.offer_ledger(session.proved(search.model.scaled(scale), session.remaining, "upper"), scale)
    session.finish(annealing, search.settled)
