"""The solvers that bound one side, with the method that each belongs to and the models that it is for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from certify.kernel.budget import Budget
from certify.kernel.model import Ising, Model
from certify.scheduler.choice import RELAXATIONS, Choice, Side
from certify.solvers import first, incomplete, mini_bucket, rounding, search, structured, trw
from certify.solvers.ledger import Ledger, Solve
from certify.solvers.relaxations import quadratic, spectral


class Models(NamedTuple):
    description: str
    include: Callable[[Model], bool]


ANY = Models("any model", lambda _: True)
SPINS = Models("binary pairwise models without zeros", lambda model: model.as_ising is not None)
PAIRWISE = Models("pairwise models", lambda model: isinstance(model, Ising) or bool(np.all(model.arities <= 2)))
POSITIVE = Models(
    "models without zeros", lambda model: isinstance(model, Ising) or model.values.min(initial=0) > -np.inf
)

MODELS = {"quadratic": SPINS, "rounding": SPINS, "incomplete": POSITIVE} | dict.fromkeys(RELAXATIONS, PAIRWISE)
"""For each method that is not for any model."""


@dataclass(frozen=True)
class Solver:
    method: str
    side: Side
    solve: Solve
    compiled: bool = True  # whether it is of no use without Numba

    @property
    def name(self) -> str:
        return f"{self.method} ({self.side})"

    def applies_to(self, model: Model) -> bool:
        return MODELS.get(self.method, ANY).include(model)


ONE_FACTORISATION = Solver("quadratic", "upper", first.quadratic, compiled=False)
NARROW_PASS = Solver("incomplete", "upper", partial(first.incomplete, side="upper"))
NARROW_PASS_BELOW = Solver("incomplete", "lower", partial(first.incomplete, side="lower"))
SMALL_BUCKETS = Solver("mini-bucket", "upper", first.mini_bucket)
PRODUCT_LAW = Solver("mean-field", "lower", first.mean_field, compiled=False)


def solvers_of(model: Model, choice: Choice) -> list[Solver]:
    """Those that keep improving a bound for as long as they are given."""
    relaxations = [
        Solver(method, "upper", _relaxation(method, model, choice), compiled=False) for method in RELAXATIONS[::-1]
    ]
    solvers = [
        Solver("quadratic", "upper", quadratic.solve, compiled=False),
        Solver("mini-bucket", "upper", mini_bucket.solve),
        Solver("incomplete", "upper", incomplete.solve_upper),
        Solver("search", "upper", search.solve),
        *relaxations,
        Solver("trw", "upper", trw.solve),
        Solver("mean-field", "lower", structured.solve),
        Solver("rounding", "lower", rounding.solve, compiled=False),
        Solver("incomplete", "lower", incomplete.solve_lower),
        Solver("mini-bucket", "lower", mini_bucket.solve_lower),
    ]
    return [solver for solver in solvers if solver.side in choice.sides and solver.applies_to(model)]


def _relaxation(method: str, model: Model, choice: Choice) -> Solve:
    solve: Callable[..., None] = _by_scs if choice.solver == "scs" else spectral.solve
    if model.as_ising is None:
        from certify.solvers import potts  # this and the next load steps that a default run does not rest on

        solve = potts.solve
    elif choice.climbs_hierarchy:
        from certify.solvers import hierarchy

        solve = partial(hierarchy.solve, level=choice.level, local=choice.local)
    return partial(solve, method=method, inequalities=choice.inequalities)


def _by_scs(ledger: Ledger, budget: Budget, method: str, inequalities: str | None) -> None:
    from certify.solvers.relaxations import reference  # CVXPY takes a second to import

    reference.solve(ledger, budget, method, inequalities)
