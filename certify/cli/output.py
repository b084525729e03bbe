"""Printing: numbers rounded outward, and users' text kept as text."""

import json
import math
import sys
from collections.abc import Iterable
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

PROVED, REFUTED, BAD_INPUT, UNDECIDED, UNFINISHED = 0, 1, 2, 3, 4
INTERRUPTED, PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE
LABEL_WIDTH = 9


class Verbatim(str):
    """Text of our own that is ready to print: whole lines in a report, or a value in a JSON answer."""


def plain(text: object) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def reopen_standard_output() -> None:
    """Spell out what the encoding lacks. Always buffer, because unbuffered text passes over a short write."""
    if (old := sys.stdout) is not None:
        sys.stdout = open(old.fileno(), "w", encoding=old.encoding, errors="backslashreplace", closefd=False)  # noqa: SIM115


def say(*lines: str) -> None:
    print("".join(f"{line if isinstance(line, Verbatim) else plain(line)}\n" for line in lines), end="", flush=True)


def say_rows(rows: Iterable[tuple[str, str]]) -> None:
    """A report: labels on the left, one fact to a line."""
    say(*(text if isinstance(text, Verbatim) else f"{label:<{LABEL_WIDTH}} {text}" for label, text in rows))


def say_json(document: dict[str, Any]) -> None:
    """One JSON object. Infinite numbers become the strings "-inf" and "inf"."""
    members = (f"{json.dumps(key)}: {_json_text(value)}" for key, value in document.items())
    print("{", ", ".join(members), "}", sep="", flush=True)


def _json_text(value: Any) -> str:
    return value if isinstance(value, Verbatim) else json.dumps(_spell_infinities(value), allow_nan=False)


def complain(message: str) -> None:
    with suppress(OSError):  # the exit status still tells
        print(f"certify: {plain(message)}", file=sys.stderr, flush=True)


def floor_text(x: float, digits: int = 12) -> str:
    return _rounded(x, digits, ROUND_FLOOR)


def ceiling_text(x: float, digits: int = 12) -> str:
    return _rounded(x, digits, ROUND_CEILING)


def interval_text(lower: float, upper: float) -> str:
    """Both ends rounded outward, with enough digits to show the width to about four of its own."""
    size, width = max(abs(lower), abs(upper)), upper - lower
    digits = min(17, max(6, 5 + int(math.log10(size / width)))) if 0 < width < math.inf else 12
    return f"[{floor_text(lower, digits)}, {ceiling_text(upper, digits)}]"


def _rounded(x: float, digits: int, rounding: str) -> str:
    return f"{Context(digits, rounding).plus(Decimal(x)):g}" if math.isfinite(x) else str(x)


def _spell_infinities(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spell_infinities(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_spell_infinities(item) for item in value]
    return str(value) if isinstance(value, float) and math.isinf(value) else value
