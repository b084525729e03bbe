"""The few facts about a model's shape that decide which solvers suit it."""

from certify.kernel.model import Ising, Model

DENSE = 24
"""With more neighbours than this on average, the methods that work on tables have nothing to offer."""


def is_dense(model: Ising) -> bool:
    return 2 * len(model.pairs) > DENSE * model.n


def table_count(model: Model) -> int:
    return model.n + len(model.pairs if isinstance(model, Ising) else model.arities)


def largest_table(model: Model) -> int:
    return 4 if isinstance(model, Ising) else int(model.sizes.max(initial=1))
