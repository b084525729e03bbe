"""An entry of the audit, and how its verdict follows from what its checks find."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from certify.papers.expressions import Number, evaluate
from certify.papers.outcomes import CORRECTED, CORRECTED_TESTED, PROVED, REFUTED, TESTED, UNDECIDED, Outcome
from certify.papers.prover import decide

CLAIM, CORRECTION, SUPPORT = "claim", "correction", "support"


@dataclass(frozen=True)
class Check:
    role: str
    outcome: Outcome


@dataclass(frozen=True)
class Value:
    name: str
    number: Number


Findings: TypeAlias = Iterator[Check | Value]


@dataclass(frozen=True)
class Entry:
    id: str
    name: str
    source: str
    statement: str
    recorded: str
    """Only compared with the verdict, never used to reach it."""
    note: str
    """The correction, or the step on paper that joins the checks to the statement."""
    find: Callable[[], Findings]


def entry(id: str, source: str, statement: str, recorded: str, note: str = "") -> Callable[..., Entry]:
    """Make an entry of a function that yields findings. The function's name is the entry's."""
    return lambda find: Entry(id, find.__name__.replace("_", "-"), source, statement, recorded, note, find)


def _checking(role: str) -> Callable[..., Check]:
    return lambda what, *ranges: Check(role, decide(what, *ranges) if isinstance(what, str) else what)


# Each takes an outcome, or a statement and ranges for the prover.
claim = _checking(CLAIM)  # what the source says
correction = _checking(CORRECTION)  # what it should say, with the same purpose
support = _checking(SUPPORT)  # a fact that the entry's note relies on


def value(name: str, expression: str | Number, **values: Number) -> Value:
    return Value(name, evaluate(expression, **values) if isinstance(expression, str) else expression)


def verdict_of(checks: list[Check]) -> str:
    claims, corrections, supports = (
        {check.outcome.verdict for check in checks if check.role == role} for role in (CLAIM, CORRECTION, SUPPORT)
    )
    if REFUTED not in claims:
        if not (claims and claims | supports <= {PROVED, TESTED}):
            return UNDECIDED
        return TESTED if TESTED in claims else PROVED
    if not corrections | supports <= {PROVED, TESTED}:
        return UNDECIDED
    return REFUTED if not corrections else CORRECTED_TESTED if TESTED in corrections else CORRECTED


def exactly(statement: str, holds: bool | None, detail: str = "", **witness: object) -> Outcome:
    """The outcome of a finite calculation. `holds` is None where intervals could not tell."""
    if holds is None or holds:
        return Outcome(statement, PROVED if holds else UNDECIDED)
    return Outcome(statement, REFUTED, {name: str(item) for name, item in witness.items()}, detail)


def tested(statement: str, cases: Iterable[tuple[object, bool | None]]) -> Outcome:
    """A general statement, tried on each of some named instances."""
    count = 0
    for instance, holds in cases:
        if not holds:
            return exactly(statement, holds, instance=instance)
        count += 1
    return Outcome(statement, TESTED if count else UNDECIDED, detail=f"{count} cases")


def contradicted(statement: str, facts: list[Outcome], **witness: object) -> Outcome:
    """A statement that is false if all these facts are proved."""
    settled = all(fact.verdict == PROVED for fact in facts)
    return exactly(statement, False if settled else None, "; ".join(fact.statement for fact in facts), **witness)


def special_case(outcome: Outcome) -> Outcome:
    """What is proved of a special case only tests the general statement."""
    return replace(outcome, verdict=TESTED) if outcome.verdict == PROVED else outcome


def agree(x: Number, y: Number) -> bool | None:
    """The test of an equality that intervals allow."""
    return abs(x - y) * 10**25 < 1
