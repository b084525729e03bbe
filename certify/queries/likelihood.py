"""`certify.likelihood`: bounds on the log-likelihood of data."""

import itertools
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from certify.arrays import Ints
from certify.errors import InputError
from certify.formats.observations import read_states
from certify.kernel.questions.likelihood import Likelihood, LogLikelihood
from certify.kernel.questions.question import require_law
from certify.queries.session import Methods, Proved, Session, outcome

SHORTEST = 0.05
"""Seconds for one row. With less, even an easy row would get only the trivial bound."""

BYTES_PER_VALUE = 64
"""The data, its copies, and the certificate as it is written."""


def likelihood(
    model: Any,
    data: Any,
    *,
    columns: Sequence[int] | None = None,
    header: bool | None = None,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
    executor: Executor | None = None,
) -> LogLikelihood:
    """Bound Σ ln P(row), given the model's evidence. `data` is an array, or the path of a CSV or .npy file.

    NaN, and every variable that is not among `columns`, is summed out. `header`: a CSV file begins with names.
    """
    with Session(model, time_limit, memory, methods, executor) as session:
        return likelihood_in(session, read_states(data, session.instance, columns, header))


def likelihood_in(session: Session, data: Ints) -> LogLikelihood:
    if BYTES_PER_VALUE * data.size > session.budget.memory:
        raise InputError(f"{len(data):,} rows of {data.shape[1]:,} variables need more memory than is allowed")
    question, instance = Likelihood(len(data), data.ravel()), session.instance
    tally = question.tally(instance)
    # Every row's probability divides by Z, so that Z is worth as much time as all the rows together.
    whole = session.proved(tally.pruned.shape, session.remaining / (2 if len(tally.rows) else 1))
    require_law(whole.bounds)
    proved: list[Proved] = [outcome(whole)]
    left, last = int(tally.repeats.sum()), None
    with session.interruptible():
        for k, rest in enumerate(itertools.islice(question.models(instance), 1, None)):
            if session.remaining == 0:
                session.notes.append(
                    f"the time ran out with {len(tally.rows) - k:,} distinct rows bounded only trivially"
                )
                break
            seconds, left = max(session.remaining * tally.repeats[k] / left, SHORTEST), left - tally.repeats[k]
            same_hidden = np.array_equal(tally.rows[k] < 0, tally.rows[k - 1] < 0)
            last = session.proved(rest, seconds, like=last if same_hidden else None)
            proved.append(outcome(last))
    return session.answered(question, proved, about=whole)
