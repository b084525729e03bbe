"""`certify.count`: integer bounds on a number of solutions."""

from concurrent.futures import Executor
from typing import Any

from certify.kernel.questions.count import Count, Solutions
from certify.queries.session import Methods, Session, outcome


def count(
    model: Any,
    *,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
    executor: Executor | None = None,
) -> Solutions:
    """Bound the number of states that no table forbids and that agree with the evidence. Tables hold only 0 and 1."""
    with Session(model, time_limit, memory, methods, executor) as session:
        (formula,) = (question := Count()).models(session.instance)
        ledger = session.proved(formula, session.remaining)
        return session.answered(question, [outcome(ledger)], about=ledger)
