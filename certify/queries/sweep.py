"""`certify.sweep`: log Z, energy and entropy against beta."""

import time
from collections import deque
from concurrent import futures
from typing import Any

import numpy as np

from certify.arrays import Floats
from certify.checker.question import require_law
from certify.checker.statements.sweep import Curves, Sweep
from certify.formats.observations import read_vector
from certify.model.instance import Instance
from certify.queries.session import Methods, Proved, Session, outcome
from certify.solvers.ledger import Ledger


def sweep(
    model: Any,
    betas: Any,
    *,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
    executor: futures.Executor | None = None,
    jobs: int = 1,
) -> Curves:
    """Bound log Z, the mean energy and the entropy at each of `betas`. `at` on the result bounds them in between.

    With an `executor`, each beta is one task, and `jobs` says how many tasks it runs at once.
    """
    session, betas = Session(model, time_limit, memory, methods), read_vector(betas, "betas")
    instance, asked = session.instance, np.unique(betas)
    Sweep(betas, asked).models(instance)  # so that a bad question is refused before any time is spent
    instance.base.scaled(float(asked[0]))
    points = _Points(session, executor, max(jobs, 1), memory)
    # A slope needs a knot on each side, and the closer the better as long as the bounds on log Z are narrow.
    gap = float(np.diff(asked).min()) if len(asked) > 1 else max(abs(asked[0]), 1.0) / 10
    points.prove(np.concatenate((asked, [asked[0] - gap, asked[-1] + gap])))
    graph = (instance.base if instance.anchor is None else instance.at_beta(1.0).pruned.strict).as_factors
    widths = np.array([points.proved[beta][1].width for beta in asked.tolist()])
    steps = np.sqrt(widths / max(graph.largest_terms @ graph.largest_terms, 1e-50)) * 4
    close = steps < gap / 4
    points.prove(np.concatenate((asked[close] - steps[close], asked[close] + steps[close])), optional=True)
    knots = sorted(points.proved)
    return session.answered(Sweep(betas, np.array(knots)), [points.proved[beta] for beta in knots])


class _Points:
    def __init__(self, session: Session, executor: futures.Executor | None, jobs: int, memory: float) -> None:
        self.session, self.executor, self.jobs, self.memory = session, executor, jobs, memory
        self.proved: dict[float, Proved] = {}
        self.last: Ledger | None = None
        graph = session.instance.base.as_factors
        self.least = 0.0 if graph.offset == -np.inf or np.any(graph.values == -np.inf) else -np.inf

    def prove(self, betas: Floats, optional: bool = False) -> None:
        """Optional points are left out once the time is up, and the others then get the trivial bound."""
        session = self.session
        new = [beta for beta in np.unique(np.maximum(betas, self.least)).tolist() if beta not in self.proved]
        if self.executor is not None and new:
            self._prove_elsewhere(self.executor, new)
        left = deque(beta for beta in _coarse_first(new) if beta not in self.proved)
        shortest = 0.0
        while left and not (optional and session.remaining == 0):
            seconds, beta, before = max(session.remaining / len(left), shortest), left.popleft(), session.remaining
            ledger = self.last = session.proved(session.instance.at_beta(beta).model, seconds, like=self.last)
            require_law(ledger.bounds)
            first_try = beta not in self.proved
            if first_try or ledger.bounds.width < self.proved[beta][1].width:
                self.proved[beta] = outcome(ledger)
            if first_try and ledger.upper.proof is None and before - session.remaining > seconds > 0:
                # Too short to give anything. Fewer points with bounds are better, as convexity fills in the rest.
                shortest = 1.5 * seconds
                left.insert(min(2, len(left)), beta)

    def _prove_elsewhere(self, executor: futures.Executor, betas: list[float]) -> None:
        """A point whose task fails is left for this process."""
        session = self.session
        seconds = 0.9 * session.remaining / -(-len(betas) // self.jobs)
        limits = (seconds, time.time() + 0.95 * session.remaining, self.memory, session.choice.methods)
        tasks = {executor.submit(_proved_at, session.instance, beta, *limits): beta for beta in betas}
        try:
            futures.wait(tasks, session.remaining)
        except KeyboardInterrupt:
            session.interrupt()
        for task, beta in tasks.items():
            if task.cancel() or not task.done():
                session.notes.append("some points did not come back from the executor in time")
            elif (error := task.exception()) is not None:
                session.notes.append(f"a point failed on the executor: {type(error).__name__}: {error}")
            else:
                self.proved[beta] = task.result()


def _proved_at(
    instance: Instance, beta: float, seconds: float, deadline: float, memory: float, methods: Methods
) -> Proved:
    """The deadline is a time of day, because a monotonic clock means nothing on another machine."""
    session = Session(instance.at_beta(beta), max(min(seconds, deadline - time.time()), 1e-3), memory, methods)
    return outcome(session.proved(instance.at_beta(beta).model, session.remaining))  # with the caller's anchor


def _coarse_first(betas: list[float]) -> list[float]:
    """The last, the first, and then ever finer subdivisions, so that any beginning covers the range."""
    inner = sorted(range(1, len(betas) - 1), key=lambda k: -(k & -k))
    return [betas[k] for k in dict.fromkeys([len(betas) - 1, 0, *inner])] if betas else []
