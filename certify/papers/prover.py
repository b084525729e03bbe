"""Proving inequalities over ranges by interval subdivision, and enclosing roots. See proofs/audit.md."""

import itertools
import keyword
import math
import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from typing import TypeAlias

from certify.errors import InputError
from certify.kernel.arithmetic.scalar import Real, current_bits, hull, real
from certify.papers.expressions import Node, Number, evaluate, number, parse, parse_chain, spelled, variable
from certify.papers.functions import meet
from certify.papers.outcomes import DIGITS, PROVED, REFUTED, UNDECIDED, Outcome, bracket, working_precision
from certify.papers.reals import to_decimals

Span: TypeAlias = tuple[Number, Number]  # two Fractions, or an infinite float
Box: TypeAlias = dict[str, Span]
Point: TypeAlias = dict[str, Fraction]

MOST_VARIABLES = 8
_MOST_BOXES = 100_000
_BOXES_AFTER_A_DEAD_END = 300  # no proof can follow one, but a counterexample still may


def prove(statement: str, *ranges: str, digits: int = DIGITS, time_limit: float = 10.0) -> Outcome:
    """Decide a comparison such as "2/pi/(1+b) >= 0.02" over ranges such as "b=1..30", "t=0..inf" or "c=log(2)"."""
    with working_precision(digits):
        try:
            return _prove(statement, ranges, deadline=time.monotonic() + time_limit)
        except RecursionError:
            raise InputError("the expression is nested too deeply") from None


def decide(statement: str, *ranges: str) -> Outcome:
    """`prove` for the audit, whose verdicts must not depend on the speed of the machine."""
    return prove(statement, *ranges, time_limit=math.inf)


def _prove(statement: str, ranges: tuple[str, ...], deadline: float) -> Outcome:
    domain = _Domain(declared={_name_and_span(text)[0] for text in ranges})
    for text in ranges:
        domain.add(text)
    sides, relations = parse_chain(statement, domain.names)
    if not relations:
        raise InputError(f"{statement!r} compares nothing: write it with <, <=, > or >=")
    title, doubt = statement + " for " * bool(ranges) + ", ".join(ranges), None
    for (left, right), relation in zip(itertools.pairwise(sides), relations, strict=True):
        for larger, smaller in [(left, right)] * (relation[0] != "<") + [(right, left)] * (relation[0] != ">"):
            verdict, point, reason = _search(Node("-", larger, smaller), "=" not in relation, domain, deadline)
            if verdict == REFUTED:
                witness = domain.fixed | {name: _decimal(x) for name, x in point.items()}
                return Outcome(title, REFUTED, witness, _sides_text(left.value(dict(point)), right.value(dict(point))))
            if verdict == UNDECIDED:
                near = ", ".join(f"{name} = {float(real(x).mid):.10g}" for name, x in point.items())
                doubt = doubt or Outcome(title, UNDECIDED, detail=f"near {near}: {reason}" if near else reason)
    return doubt or Outcome(title, PROVED)


def _name_and_span(text: str) -> tuple[str, str]:
    name, _, span = (part.strip() for part in text.partition("="))
    if not (name.isidentifier() and span) or span.count("..") > 1 or "..." in span:
        raise InputError(f"{text!r}: a range is written b=1..30, b=1..inf or b=2")
    if spelled(name) != name:
        raise InputError(f"{text!r}: {name} is read as {spelled(name)}; choose another name")
    if name == "inf" or keyword.iskeyword(name):
        raise InputError(f"{text!r}: {name} is a reserved word; choose another name")
    return name, span


@dataclass
class _Domain:
    """A proof must cover `outer` and a witness must lie in `inner`. They differ where an end is irrational."""

    values: dict[str, Number] = field(default_factory=dict)
    fixed: dict[str, str] = field(default_factory=dict)
    outer: Box = field(default_factory=dict)
    inner: Box = field(default_factory=dict)
    declared: set[str] = field(default_factory=set)  # every name that has a range, or will be given one

    @property
    def names(self) -> dict[str, Node]:
        return {name: number(x) for name, x in self.values.items()} | {name: variable(name) for name in self.outer}

    def add(self, text: str) -> None:
        name, span = _name_and_span(text)
        if name in self.values or name in self.outer:
            raise InputError(f"{text!r}: {name} already has a range")
        # This would let one name mean a variable in one place and a constant, such as e, in another.
        if used := self.declared.difference(self.values).intersection(re.findall(r"\w+", spelled(span))):
            raise InputError(f"{text!r}: a range can use {min(used)} only if that is a single value, given earlier")
        if ".." not in span:
            self.values[name], self.fixed[name] = evaluate(span, **self.values), span
            return
        low, high = (self._end(end) for end in span.split(".."))
        if not (low[1] <= high[0] and low[1] < math.inf and high[0] > -math.inf):
            raise InputError(f"{text!r}: the range must run from a smaller number to a larger one")
        if len(self.outer) == MOST_VARIABLES:
            raise InputError(f"{text!r}: at most {MOST_VARIABLES} variables can have ranges")
        self.outer[name], self.inner[name] = (low[0], high[1]), (low[1], high[0])

    def _end(self, text: str) -> Span:
        if infinite := re.fullmatch(r"\s*([-+]?)\s*inf\s*", spelled(text)):
            return (-math.inf, -math.inf) if infinite[1] == "-" else (math.inf, math.inf)
        value = evaluate(text, **self.values)
        if not abs(value) < 10**1000:
            raise InputError(f"{text!r} is too large for the end of a range; write inf")
        if isinstance(value, Fraction):
            return value, value
        low, high = map(Fraction, to_decimals(value, current_bits() * 3 // 10))
        return low, high


def _search(gap: Node, strict: bool, domain: _Domain, deadline: float) -> tuple[str, Point, str]:
    """Whether gap ≥ 0 (or > 0) throughout the domain; and if that is not proved, where and why."""

    def holds(value: Number) -> bool | None:
        return value > 0 if strict else value >= 0

    wide = [name for name, (low, high) in domain.outer.items() if low < high and name in gap.variables]
    queue, dead_end, boxes = deque([(domain.outer, 0)]), None, _MOST_BOXES
    while queue:
        (box, depth), trouble = queue.popleft(), "the two sides are too close to tell apart"
        try:
            if holds(_enclose(gap, box, wide, order=4 if len(wide) == 1 else 1)):
                continue
        except ValueError as error:
            trouble = str(error)  # a smaller box may avoid it
        middle = {name: _middle(*span) for name, span in box.items()}
        for point in itertools.chain(_corners(domain.inner, wide) if depth == 0 else (), [middle]):
            try:
                answer = holds(gap.value(dict(point)))
            except ValueError as error:
                answer, trouble = None, str(error)
            if answer is False and all(low <= point[name] <= high for name, (low, high) in domain.inner.items()):
                return REFUTED, point, ""
            if not dead_end and (not answer or depth > current_bits() * len(wide) or not wide):
                dead_end, boxes = (UNDECIDED, point, trouble), _BOXES_AFTER_A_DEAD_END
        boxes -= 1
        if not wide or boxes <= 0 or time.monotonic() > deadline:
            return dead_end or (UNDECIDED, middle, "the search reached its limit")
        name = wide[depth % len(wide)]
        for half in (box[name][0], middle[name]), (middle[name], box[name][1]):
            queue.append((box | {name: half}, depth + 1))
    return PROVED, {}, ""


def _enclose(f: Node, box: Box, wide: list[str], order: int, known: dict | None = None) -> Number:
    """Enclose f over the box, using derivatives up to this order while its sign is in doubt."""
    if known is None:
        known = {name: hull(*span) if name in wide else _middle(*span) for name, span in box.items()}
    plain = f.value(known)
    if order == 0 or not f.variables.intersection(wide) or plain > 0 or plain < 0:
        return plain
    try:
        slopes = {name: _enclose(f.derivative(name), box, wide, order - 1, known) for name in wide}
    except ValueError:
        return plain
    ends = []
    for direction in (1, -1):  # expand about the point where the slopes say that f is least, then largest
        centre = {name: _downhill(*span, direction * slopes.get(name, 0)) for name, span in box.items()}
        moving = (name for name in wide if slopes[name] != 0)  # mpmath makes 0·∞ the whole line
        steps = (slopes[name] * hull(*(_offset(end, centre[name]) for end in box[name])) for name in moving)
        ends.append(sum(steps, real(f.value(dict(centre)))))
    return meet(real(plain), meet(*ends))


def _finite(x: Number) -> bool:
    return isinstance(x, Fraction)


def _offset(end: Number, centre: Fraction) -> Number:
    return end - centre if _finite(end) else end


def _downhill(low: Number, high: Number, slope: Number) -> Fraction:
    if slope >= 0 and _finite(low):
        return low
    return high if slope <= 0 and _finite(high) else _middle(low, high)


def _middle(low: Number, high: Number) -> Fraction:
    """A short decimal inside the span: such points make readable witnesses, and are where two sides often touch."""
    if low == high:
        return low
    if low < 0 < high:
        return Fraction(0)
    if high <= 0:
        return -_middle(-high, -low)
    if high > 100 * max(low, 1):
        return Fraction(1) if low < 1 else 10 * low
    margin = (high - low) / 4
    unit = Fraction(10) ** ((margin.numerator.bit_length() - margin.denominator.bit_length()) * 3 // 10 + 3)
    while abs((nearest := round((low + high) / 2 / unit) * unit) - (low + high) / 2) > margin:
        unit /= 10
    return nearest


def _corners(box: Box, wide: list[str]) -> Iterator[Point]:
    ends = (filter(_finite, span) if name in wide else [_middle(*span)] for name, span in box.items())
    return (dict(zip(box, corner, strict=True)) for corner in itertools.product(*ends))


def _decimal(x: Fraction) -> str:
    top, bottom = x.as_integer_ratio()
    decimal = Context(top.bit_length() + bottom.bit_length()).divide(top, bottom)
    return f"{decimal:f}" if decimal == x else str(x)


def _sides_text(left: Number, right: Number) -> str:
    """With twelve digits, or with all of them if twelve do not show that the sides differ."""
    digits = 12 if abs(left - right) * 10**10 > abs(left) else current_bits() * 3 // 10
    left, right = (
        _decimal(x)
        if isinstance(x, Fraction) and 10**12 % x.denominator == 0 and abs(x) < 10**12
        else f"in {bracket(to_decimals(x, digits))}"
        for x in (left, right)
    )
    return f"the left side is {left} and the right side is {right}"


def root(expression: str, span: str, /, **values: Number) -> Real:
    """Enclose a zero, in a span such as "b=1..30", of an expression whose signs at the two ends differ."""
    domain = _Domain(values)
    domain.add(span)
    [(name, ends)], f = domain.inner.items(), parse(expression, domain.names)
    (a, at_a), (b, at_b) = ((real(x).mid, real(f.value({name: x})).mid) for x in ends)
    radius = abs(a + b) * real(2) ** (26 - current_bits())
    for _ in range(200):  # the Anderson–Björck method proposes
        x = (b - at_b * (b - a) / (at_b - at_a)).mid
        if not abs(x - b) > radius / 64:
            break
        at_x = real(f.value({name: x})).mid
        shrink = (1 - at_x / at_b).mid
        a, at_a = (b, at_b) if at_x * at_b < 0 else (a, at_a * (shrink if shrink > 0 else 0.5))
        b, at_b = x, at_x
    around = hull(x - radius, x + radius)
    f.value({name: around})  # so f is defined, and hence continuous, there
    if not (f.value({name: around.a}) * f.value({name: around.b}) < 0 and around in hull(*ends)):
        raise ValueError(f"no zero of {expression} was enclosed for {span}")
    return around
