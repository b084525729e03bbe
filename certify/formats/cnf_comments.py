"""The comments by which model counters change what a CNF file asks. Each is honoured or refused."""

import math
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.formats.tables import log_tables
from certify.formats.words import Words, line_of, uncommented
from certify.kernel.arithmetic.elementary import LN2, log
from certify.kernel.arithmetic.intervals import Interval

_MARK = r"^[ \t]*+c[^\S\n]*+"
_GAP = r"[^\S\n]++"
_END = r"[^\S\n]*+(?:#.*+)?$"
_LITERALS = rf"(?:{_GAP}-?[1-9]\d*+)*+{_GAP}0{_END}"
_WORD = r"[a-z][-\w]*+"


def _comment(pattern: str) -> re.Pattern[str]:
    """For the comment lines that begin so. A space in the pattern stands for any run of white space."""
    return re.compile(rf"{_MARK}(?:{pattern.replace(' ', _GAP)})", re.IGNORECASE | re.MULTILINE)


_PROJECTION = _comment(
    rf"t (?:pmc|pwmc|wpmc)\b|p (?:(?:opt)?show|ind|exists?)\b|ind:? -?\d|(?:show|proj\w*+|vp|pv):?{_LITERALS}"
)
_OTHER_WEIGHTS = _comment(r"p weight\w|(?<=c)p weight|(?:p w|weights?|w) [-+]?\.?\d")
_PARITY = re.compile(rf"(?:{_MARK}|^[ \t]*+)x(?:or)?(?:-?\d++)?{_LITERALS}", re.IGNORECASE | re.MULTILINE)
_OTHER_QUESTION = _comment(rf"t (?!w?mc\b){_WORD}{_END}|(?:max|p (?!cnf\b|weight\b){_WORD}){_LITERALS}")
_REFUSED = {
    _PROJECTION: "asks for a projection, which counts the states of only some variables, and that is not supported",
    _OTHER_WEIGHTS: "gives weights in a form that is not supported; write them as 'c p weight LITERAL WEIGHT 0'",
    _PARITY: "states a parity constraint, which is not supported; write it as clauses",
    _OTHER_QUESTION: "may ask for something other than a count or a weighted count; remove it if it does not",
}

_UNWEIGHTED = _comment(r"t mc\b")
_ALL_BUT_WEIGHTS = re.compile(rf"^(?:[ \t]*+c{_GAP}p{_GAP}weight\b|.+)", re.IGNORECASE | re.MULTILINE)
_MULTIPLY = _comment("MUST MUL?TIPLY BY(.*)")  # early releases of the preprocessor Arjun left out the L
_FACTOR = re.compile(
    r"\s*+(?:2(?:\*\*|\^)(?P<bits>\d{1,7})|(?P<top>\d{1,100000}(?:\.\d{0,100000})?(?:e[-+]?\d{1,5})?)"
    rf"(?:/(?P<bottom>[1-9]\d{{0,100000}}))?)(?:{_GAP}0)?{_END}",
    re.IGNORECASE,
)


def refuse_unsupported(text: str) -> None:
    for pattern, cause in _REFUSED.items():
        if found := pattern.search(text):
            raise InputError(f"{line_of(found)}: this line {cause}")


def literal_weights(text: str, n: int) -> tuple[Ints, Floats, float]:
    """The variables that have lines `c p weight literal weight 0`, their log tables, and the slack."""
    lines = _ALL_BUT_WEIGHTS.sub("", text) if "weight" in text.lower() else ""
    named, weights, zeros = Words(uncommented(lines)).rows("literal weight 0")
    if len(named) and (found := _UNWEIGHTED.search(text)):
        raise InputError(
            f"{line_of(found)}: 'c t mc' asks for a count without weights, but {named.place(0)} gives a weight; "
            "write 'c t wmc', or remove the weights"
        )
    literals = named.whole("the literal", -n, n)
    named.require((literals != 0) & (zeros.values == 0), "expected 'c p weight literal weight 0'")
    named.require_distinct(literals, "the literal {} has a weight already")
    named.require(np.isin(-literals, literals), "the literal {} has a weight but its negation has none; give both")
    order = np.lexsort((literals, np.abs(literals)))
    return literals[order[1::2]] - 1, *log_tables(weights[order], np.full(len(order) // 2, 2))


def multiplier(text: str) -> Fraction:
    """What a preprocessor has taken out of the count, and says so in `c MUST MULTIPLY BY`."""
    lines = _MULTIPLY.finditer(text)
    if (line := next(lines, None)) is None:
        return Fraction(1)
    if second := next(lines, None):
        raise InputError(f"{line_of(second)}: {line_of(line)} gives a multiplier already; keep one, or their product")
    factor = _FACTOR.match(line[1])
    if factor is None:
        raise InputError(f"{line_of(line)}: expected a multiplier such as 1024, 2**10, 0.25 or 1/4")
    if factor["bits"]:
        return Fraction(1 << int(factor["bits"]))
    return Fraction(Decimal(factor["top"])) / Fraction(Decimal(factor["bottom"] or 1))


def log_of(factor: Fraction) -> tuple[float, float]:
    """The logarithm of a multiplier of any size, and the slack that it costs."""
    if factor in (0, 1):
        return (0.0 if factor else -math.inf), 0.0
    bits = factor.numerator.bit_length() - factor.denominator.bit_length()
    rest = float(factor / Fraction(2) ** bits)
    enclosure = log(Interval.outward(rest, rest)) + LN2 * bits
    return float(enclosure.mid), float(enclosure.radius)
