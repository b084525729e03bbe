"""What a check can find, and how enclosures are reported."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from certify.errors import InputError
from certify.kernel.arithmetic.scalar import Real, precision
from certify.papers.reals import to_decimals

PROVED, TESTED, REFUTED, UNDECIDED = "proved", "tested", "refuted", "undecided"
CORRECTED, CORRECTED_TESTED = "proved after correction", "tested after correction"
DIGITS, MOST_DIGITS = 30, 200


@dataclass(frozen=True)
class Outcome:
    statement: str
    verdict: str
    witness: dict[str, str] = field(default_factory=dict)
    """The point at which a refuted statement fails."""
    detail: str = ""


def working_precision(digits: int) -> AbstractContextManager[None]:
    """Enough to report `digits` digits after the losses of an ordinary calculation."""
    if not (isinstance(digits, int) and 1 <= digits <= MOST_DIGITS):
        raise InputError(f"digits must be a whole number from 1 to {MOST_DIGITS}, not {digits!r}")
    return precision(max(digits, DIGITS) + 12)


def enclosure(x: Real, digits: int) -> list[str]:
    """Decimal ends, with a few digits more than asked for, since rounding outward spoils the last."""
    return to_decimals(x, digits + 4)


def bracket(ends: list[str]) -> str:
    return f"[{ends[0]}, {ends[1]}]"
