"""`certify.sweep`: log Z, energy and entropy against beta."""

import math
import time
from concurrent import futures
from typing import Any

import numpy as np

from certify.arrays import Floats
from certify.formats.instance import Instance
from certify.formats.observations import read_vector
from certify.kernel.questions.question import require_law
from certify.kernel.questions.sweep import Curves, Sweep
from certify.machine.executors import Processes
from certify.queries.session import Methods, Proved, Session, outcome
from certify.scheduler.advice import WIDE
from certify.solvers.ledger import Ledger
from certify.solvers.shapes import table_count

ENTRIES_A_TABLE = 500
"""The work of turning the bounds into curves."""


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
    with Session(model, time_limit, memory, methods) as session:
        return _sweep(session, read_vector(betas, "betas"), _Points(session, executor, max(jobs, 1), memory))


def _sweep(session: Session, betas: Floats, points: "_Points") -> Curves:
    instance, asked = session.instance, np.unique(betas)
    Sweep(betas, asked).models(instance)  # so that a bad question is refused before any time is spent
    instance.base.scaled(float(asked[0]))
    session.set_aside(session.budget.speeds.seconds(entries=ENTRIES_A_TABLE * table_count(instance.base)))
    # A slope needs a knot on each side, and the closer the better as long as the bounds on log Z are narrow.
    gap = float(np.diff(asked).min()) if len(asked) > 1 else max(abs(asked[0]), 1.0) / 10
    points.prove(np.concatenate((asked, [asked[0] - gap, asked[-1] + gap])))
    graph = (instance.base if instance.anchor is None else instance.at_beta(1.0).pruned.strict).as_factors
    widths = np.array([points.proved[beta][1].width for beta in asked.tolist()])
    steps = np.sqrt(widths / max(graph.largest_terms @ graph.largest_terms, 1e-50)) * 4
    close = steps < gap / 4
    points.prove(np.concatenate((asked[close] - steps[close], asked[close] + steps[close])), optional=True)
    knots = sorted(points.proved)
    session.notes += session.advisor.remedies(session.setbacks) if widths.max() > WIDE else []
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
        left = [beta for beta in _coarse_first(new) if beta not in self.proved]
        with session.interruptible():
            for done, beta in enumerate(left):
                if optional and session.remaining == 0:
                    return
                self._prove_here(beta, session.remaining / (len(left) - done))
        for beta in () if optional else set(left) - set(self.proved):
            self._prove_here(beta, 0.0)

    def _prove_here(self, beta: float, seconds: float) -> None:
        self.last = self.session.proved(self.session.instance.at_beta(beta).model, seconds, like=self.last)
        require_law(self.last.bounds)
        self.proved[beta] = outcome(self.last)

    def _prove_elsewhere(self, executor: futures.Executor, betas: list[float]) -> None:
        """A point whose task fails is left for this process."""
        session = self.session
        seconds = 0.9 * session.remaining / -(-len(betas) // self.jobs)
        # Our own processes are waited for, so that the time which they spend compiling does not count against them.
        patience = None if isinstance(executor, Processes) else session.remaining
        deadline = math.inf if patience is None else time.time() + 0.95 * patience
        limits, tasks = (seconds, deadline, self.memory, session.choice.methods), {}
        with session.interruptible():
            for beta in betas:
                tasks[executor.submit(_proved_at, session.instance, beta, *limits)] = beta
            futures.wait(tasks, patience)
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
    with Session(instance.at_beta(beta), max(min(seconds, deadline - time.time()), 1e-3), memory, methods) as session:
        return outcome(session.proved(instance.at_beta(beta).model, session.remaining))  # with the caller's anchor


def _coarse_first(betas: list[float]) -> list[float]:
    """The last, the first, and then ever finer subdivisions, so that any beginning covers the range."""
    inner = sorted(range(1, len(betas) - 1), key=lambda k: -(k & -k))
    return [betas[k] for k in dict.fromkeys([len(betas) - 1, 0, *inner])] if betas else []
