"""`certify.map`: the best state that can be found, and a bound on the best there is."""

import math
from concurrent.futures import Executor
from typing import Any

import msgspec
import numpy as np

from certify.arrays import Ints
from certify.checker.budget import Budget
from certify.checker.passes.maximum import maximum
from certify.checker.rules.sdp import Sdp
from certify.checker.statements.map import Best, Map, ceiling, log_weight, sharpened
from certify.errors import Rejected
from certify.queries.session import Methods, Session
from certify.solvers import annealing, exact
from certify.solvers.ledger import EXACT_WIDTH, Ledger
from certify.solvers.low_rank import sdp_diagonal
from certify.solvers.relaxations.dual import affordable

COLDNESS = 30.0
"""log Z over the scale exceeds the largest energy by at most the entropy over the scale. Scales are chosen to make
that so many times smaller than the gap: colder loses less, but the solvers converge more slowly."""


def map(
    model: Any,
    *,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
    executor: Executor | None = None,
) -> Best:
    """Find a state of large weight that agrees with the evidence, and bound the largest log weight."""
    session = Session(model, time_limit, memory, methods, executor)
    if session.choice.allows("exact") and (solved := _by_max_sum(session)):
        statement, upper = solved
        return session.finished(statement, statement.conclude(session.instance, upper))
    search = _Search(session)
    session.run(search.anneal, session.remaining / 4)
    if session.choice.allows("sdp") and search.gap > 0:
        session.run(search.relax, session.remaining / 2)
    if search.gap > 0:
        search.cool(COLDNESS, session.remaining)
    statement, upper = search.bound
    statement = msgspec.structs.replace(statement, state=search.state)
    return session.finished(statement, statement.conclude(session.instance, upper))


def _by_max_sum(session: Session) -> tuple[Map, float] | None:
    model, found = session.instance.model, list[tuple[Map, float]]()

    def work(budget: Budget) -> None:
        if planned := exact.plan(model, budget, "maximum"):
            try:
                bounds, state = maximum(model, planned[0], budget)
            except Rejected:
                return
            found.append((Map(state, planned[0]), bounds.upper))

    session.run(work, 0.8 * session.remaining)
    return found[0] if found else None


class _Search:
    def __init__(self, session: Session) -> None:
        self.session, self.model = session, session.instance.model
        self.state: Ints | None = None
        self.entropy = max(1.0, float(np.log(self.model.states).sum()))
        self.bound = Map(), math.inf
        # So cold that the entropy is lost in the rounding of the energy.
        size = max(float(self.model.as_factors.largest_terms.sum()), 1e-50)
        self.coldest = 2.0 ** round(math.log2(self.entropy / size / EXACT_WIDTH * 100))
        self._keep(Ledger(self.model.scaled(self.coldest), Budget()), self.coldest)

    @property
    def gap(self) -> float:
        """0 once there is nothing left to prove."""
        upper = self.bound[1]
        if self.state is None or upper == -math.inf:
            return 0.0 if upper == -math.inf else self.entropy / self.coldest / EXACT_WIDTH
        weight = log_weight(self.model, self.state)
        gap = sharpened(self.model, weight, upper) - weight.lower
        return gap if gap > 100 * self.entropy / self.coldest else 0.0

    def anneal(self, budget: Budget) -> None:
        self.state = annealing.best_state(self.model, budget)

    def relax(self, budget: Budget) -> None:
        spins = self.model.as_ising
        if spins is not None and affordable(spins, budget, products=12):
            ledger = Ledger(self.model.scaled(self.coldest), self.session.budget)
            ledger.submit("sdp", Sdp(self.coldest * sdp_diagonal(spins, budget.within(budget.remaining / 2))))
            self._keep(ledger, self.coldest)

    def cool(self, coldness: float, seconds: float) -> None:
        scale = min(coldness * self.entropy / self.gap, self.coldest)
        self._keep(self.session.proved(self.model.scaled(scale), seconds, "upper"), scale)

    def _keep(self, ledger: Ledger, scale: float) -> None:
        if (upper := ceiling(ledger.bounds, scale)) < self.bound[1]:
            self.bound = Map(scale=scale, proofs=[] if ledger.upper.proof is None else [ledger.upper.proof]), upper
