"""Assertions whose failures carry their evidence. Each takes a model, or a result that is already at hand."""

import math
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from certify.errors import InputError
from certify.formats.claims import Claim, Verdict
from certify.kernel.questions.marginals import Probabilities
from certify.queries.check import Result, check
from certify.queries.marginals import marginals

Kind = Literal["at_most", "at_least", "value"]

ADVICE = "  a longer time_limit may decide it; with proved=False, only what is refuted fails"

SHOWN = 10
"""Of the marginals that fail."""

ROUNDING = 1e-9
"""The default tolerance: the width at which an answer counts as exact. For log Z it is relative to max(1, |value|)."""


class _Failure(AssertionError):
    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class Refuted(_Failure):
    """What was asserted is proved false. `result.certificate` is the proof."""


class Undecided(_Failure):
    """The proved interval, in `result`, is too wide to tell."""


def assert_estimate(
    model: Any, estimate: float, tolerance: float | None = None, *, proved: bool = True, **options: Any
) -> Result:
    """|log Z − estimate| ≤ tolerance is proved or, with `proved=False`, is not refuted."""
    __tracebackhide__ = True
    if tolerance is None:
        tolerance = ROUNDING * max(1.0, abs(estimate)) if math.isfinite(estimate) else 0.0
    _require_tolerance(tolerance)
    return _decide(model, "value", estimate, tolerance, not proved, options)


def assert_upper_bound(model: Any, bound: float, *, proved: bool = True, **options: Any) -> Result:
    """log Z ≤ bound is proved or, with `proved=False`, is not refuted."""
    __tracebackhide__ = True
    return _decide(model, "at_most", bound, 0.0, not proved, options)


def assert_lower_bound(model: Any, bound: float, *, proved: bool = True, **options: Any) -> Result:
    """log Z ≥ bound is proved or, with `proved=False`, is not refuted."""
    __tracebackhide__ = True
    return _decide(model, "at_least", bound, 0.0, not proved, options)


def assert_marginals(
    model: Any, estimates: Any, tolerance: float = ROUNDING, *, proved: bool = True, **options: Any
) -> Probabilities:
    """Each |P(v is in state s) − estimates[v][s]| ≤ tolerance is proved or, with `proved=False`, is not refuted."""
    __tracebackhide__ = True
    _require_tolerance(tolerance)
    result = model if isinstance(model, Probabilities) else marginals(model, **options)
    if [np.shape(law) for law in estimates] != [law.shape[:1] for law in result.marginals]:
        raise InputError("the estimates must hold, for each variable, one probability for each of its states")
    lines: dict[Verdict, list[str]] = {"refuted": [], "undecided": []}
    for v, (law, estimate) in enumerate(zip(result.marginals, estimates, strict=True)):
        for s, ((lower, upper), p) in enumerate(zip(law.tolist(), map(float, estimate), strict=True)):
            if (verdict := _verdict("value", p, float(tolerance), lower, upper)) != "proved":
                lines[verdict].append(f"  P(x{v} = {s}) is in [{lower!r}, {upper!r}], but the estimate is {p!r}")
    if misses := lines["refuted"]:
        heading = f"refuted: estimates more than {tolerance!r} outside their proved intervals: {len(misses)}"
        raise Refuted("\n".join([heading, *misses[:SHOWN]]), result)
    if proved and (doubts := lines["undecided"]):
        heading = f"undecided: estimates that may be more than {tolerance!r} off: {len(doubts)}"
        raise Undecided("\n".join([heading, *doubts[:SHOWN], ADVICE]), result)
    return result


def _decide(
    model: Any,
    kind: Kind,
    number: float,
    tolerance: float,
    may_be_undecided: bool,
    options: dict[str, Any],
) -> Result:
    __tracebackhide__ = True
    number, tolerance = float(number), float(tolerance)
    result = model if isinstance(model, Result) else check(model, **options)
    verdict = _verdict(kind, number, tolerance, result.lower, result.upper)
    if verdict == "proved" or (verdict == "undecided" and may_be_undecided):
        return result
    lines = [
        f"{verdict}: {Claim(kind, Decimal(repr(number)), Decimal(repr(tolerance)))}",
        f"  log Z is in [{result.lower!r}, {result.upper!r}]",
        f"  proved by {result.methods['lower']} (lower) and {result.methods['upper']} (upper)",
        f"  model: {result.instance.n} variables, beta {result.instance.beta!r}, {result.instance.digest}",
    ]
    if verdict == "undecided":
        raise Undecided("\n".join([*lines, ADVICE]), result)
    if number < result.lower or number > result.upper:
        side, distance = ("below", result.lower - number) if number < result.lower else ("above", number - result.upper)
        lines.insert(2, f"  the value is {distance:.6g} {side} that interval")
    raise Refuted("\n".join([*lines, "  the proof is in this error's result.certificate"]), result)


def _verdict(kind: Kind, number: float, tolerance: float, lower: float, upper: float) -> Verdict:
    if math.isnan(number):
        return "refuted"
    return Claim(kind, Decimal(number), Decimal(tolerance)).verdict(lower, upper)


def _require_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < math.inf:
        raise InputError(f"tolerance is {tolerance}; it must be finite and not negative")
