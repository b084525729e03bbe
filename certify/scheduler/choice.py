"""The methods and options that a user can choose."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from certify.errors import InputError

Side = Literal["lower", "upper"]
SIDES: tuple[Side, ...] = ("lower", "upper")

METHODS = (
    *("exact", "sdp", "logdet", "gaussian", "quadratic", "trw", "mini-bucket"),
    *("incomplete", "mean-field", "rounding", "search"),
)
RELAXATIONS = ("sdp", "logdet", "gaussian")
SOLVERS = ("dual", "scs")
INEQUALITIES = ("pairwise", "triangle")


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

    @property
    def sides(self) -> tuple[Side, ...]:
        return SIDES if self.side is None else (self.side,)

    def allows(self, method: str) -> bool:
        return not self.methods or method in self.methods


def names_of(methods: str | Iterable[str]) -> tuple[str, ...]:
    return (methods,) if isinstance(methods, str) else tuple(methods)


def _require_among(what: str, name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        close = difflib.get_close_matches(str(name), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"unknown {what} {name!r}; {hint}")
