"""The methods that a user can name, and the solvers behind them. A solver is imported when it is first run."""

import difflib
import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from certify.checker.budget import Budget
from certify.errors import InputError
from certify.model import Ising, Model
from certify.solvers.ledger import Ledger

Side = Literal["lower", "upper"]
SIDES: tuple[Side, ...] = ("lower", "upper")

METHODS = (
    *("exact", "sdp", "logdet", "gaussian", "quadratic", "trw", "mini-bucket"),
    *("incomplete", "mean-field", "rounding", "search"),
)
RELAXATIONS = ("sdp", "logdet", "gaussian")
SOLVERS = ("dual", "scs")
INEQUALITIES = ("pairwise", "triangle")

DENSE = 24
"""With more neighbours than this on average, the methods that work on tables have nothing to offer."""

SMALL, LARGE = 400, 3000
"""Spins for which the methods that work on n × n matrices are quick, and for which they are hopeless."""

BRIEF = 1.5
"""Seconds, too few to wait for Numba to load."""

SECONDS_TO_PLAN_A_TABLE = 4e-4
"""For mini-buckets to become useful. Incomplete elimination needs no plan."""


@dataclass(frozen=True)
class Choice:
    """What the user asked for. With no methods named, the scheduler chooses."""

    methods: tuple[str, ...] = ()
    solver: str = "dual"
    inequalities: str | None = None
    level: int = 1
    local: int = 0
    side: Side | None = None  # if only one is of use

    def __post_init__(self) -> None:
        for method in self.methods:
            _require_among("method", method, METHODS)
        _require_among("solver", self.solver, SOLVERS)
        if self.inequalities is not None:
            _require_among("inequalities", self.inequalities, INEQUALITIES)
        if self.level < 1 or self.local < 0:
            raise InputError("the Lasserre level starts at 1, and the local level at 0")
        if self.refines_relaxations and not self.methods:
            object.__setattr__(self, "methods", (*self.relaxations, "mean-field", "rounding"))
        if self.refines_relaxations and not set(self.methods) & set(self.relaxations):
            raise InputError(f"those options belong to the methods {', '.join(self.relaxations)}; name one of them")

    @property
    def climbs_hierarchy(self) -> bool:
        return self.level > 1 or self.local > 0

    @property
    def refines_relaxations(self) -> bool:
        return self.solver != "dual" or self.inequalities is not None or self.climbs_hierarchy

    @property
    def relaxations(self) -> tuple[str, ...]:
        return RELAXATIONS[1::-1] if self.climbs_hierarchy else RELAXATIONS[::-1]

    def allows(self, method: str) -> bool:
        return not self.methods or method in self.methods


@dataclass(frozen=True)
class Solver:
    method: str
    side: Side
    home: str  # module and function, below certify.solvers
    arguments: tuple[Any, ...] = ()

    def __call__(self, ledger: Ledger, budget: Budget) -> None:
        module, _, function = self.home.rpartition(".")
        getattr(importlib.import_module(f"certify.solvers.{module}"), function)(ledger, budget, *self.arguments)


def names_of(methods: str | Iterable[str]) -> tuple[str, ...]:
    return (methods,) if isinstance(methods, str) else tuple(methods)


def solvers_for(model: Model, choice: Choice, seconds: float) -> list[Solver]:
    """The one-sided solvers that are worth a try in so many seconds, the likeliest to win first."""
    solvers = [
        Solver("quadratic", "upper", "relaxations.quadratic.solve"),
        Solver("mini-bucket", "upper", "mini_bucket.solve"),
        Solver("incomplete", "upper", "incomplete.solve_upper"),
        Solver("search", "upper", "search.solve"),
        *(_relaxation(method, model, choice) for method in RELAXATIONS[::-1]),
        Solver("trw", "upper", "trw.solve"),
        Solver("mean-field", "lower", "structured.solve"),
        Solver("rounding", "lower", "rounding.solve"),
        Solver("incomplete", "lower", "incomplete.solve_lower"),
        Solver("mini-bucket", "lower", "mini_bucket.solve_lower"),
    ]
    methods, favourite = choice.methods or _promising(model), _favourite(model, seconds)
    solvers = [solver for solver in solvers if solver.method in methods and choice.side in (None, solver.side)]
    return sorted(solvers, key=lambda solver: solver.method != favourite)


def table_count(model: Model) -> int:
    return model.n + len(model.pairs if isinstance(model, Ising) else model.arities)


def _promising(model: Model) -> set[str]:
    """`quadratic` is at least as tight as `sdp` and beats the log-determinant family; mini-buckets contain `trw`."""
    if model.as_ising is None:
        return {"mean-field", "incomplete", "mini-bucket", "search"}
    on_tables = set() if is_dense(model.as_ising) else {"incomplete", "mini-bucket"}
    on_matrices = {"quadratic", "rounding"} if model.n <= LARGE or not on_tables else set()
    return {"mean-field"} | on_matrices | on_tables


def _favourite(model: Model, seconds: float) -> str | None:
    if model.as_ising is not None and model.n <= SMALL and (is_dense(model.as_ising) or seconds < BRIEF):
        return "rounding"
    return "incomplete" if table_count(model) * SECONDS_TO_PLAN_A_TABLE > seconds else None


def is_dense(model: Ising) -> bool:
    return 2 * len(model.pairs) > DENSE * model.n


def _relaxation(method: str, model: Model, choice: Choice) -> Solver:
    if model.as_ising is None:
        return Solver(method, "upper", "potts.solve", (method, choice.inequalities))
    if choice.climbs_hierarchy:
        return Solver(method, "upper", "hierarchy.solve", (method, choice.level, choice.local, choice.inequalities))
    home = "relaxations.reference.solve" if choice.solver == "scs" else "relaxations.spectral.solve"
    return Solver(method, "upper", home, (method, choice.inequalities))


def _require_among(what: str, name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        close = difflib.get_close_matches(str(name), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"unknown {what} {name!r}; {hint}")
