"""Text files made of numbers and white space."""

import re
import reprlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.formats.numbers import Numbers, may_underflow, nearest
from certify.formats.source import require_few

FROM_ONE = "the file numbers its variables from 1; evidence and results number them from 0"

_PIECE_END = re.compile(rb"\s|\Z")
_PIECE_BYTES = 1 << 18
_EXPONENT_LETTERS = bytes.maketrans(b"Dd", b"ee")  # Fortran writes 1.5D+00


class Words(Numbers):
    """All the numbers of a text whose comments and keywords have been removed, and a cursor on them."""

    def __init__(self, text: str) -> None:
        data = text.replace("−", "-").encode()
        total = 0
        for piece in _pieces(data):
            total += len(_word_starts(piece))
            require_few(total, "numbers")  # before any is parsed, so that the refusal is quick
        values, lines = np.empty(total), np.empty(total, np.int32)
        first, line = 0, 1
        for piece in _pieces(data):
            starts, breaks = _word_starts(piece), np.flatnonzero(np.frombuffer(piece, np.uint8) == ord("\n"))
            here, on_each_line = (
                slice(first, first + len(starts)),
                np.diff(np.searchsorted(starts, breaks), prepend=0, append=len(starts)),
            )
            lines[here] = np.repeat(line + np.arange(len(on_each_line)), on_each_line)
            plain = _plain_doubles(piece, starts)
            values[here] = _doubles(piece, lines[here]) if plain is None else plain
            first, line = here.stop, line + len(breaks)
        self.lines, self.at = lines, 0
        super().__init__(values, lambda k: f"line {lines[k]}")

    def skip(self, count: int, what: str) -> int:
        """Move past so many numbers, and say where they begin."""
        start, self.at = self.at, self.at + count
        if self.at > len(self.values):
            raise self.ends_early(what)
        return start

    def take(self, count: int, what: str) -> Numbers:
        return self[self.skip(count, what) : self.at]

    def count(self, what: str) -> int:
        value = self.values.item(self.skip(1, what))
        if not (value >= 0 and value.is_integer()):
            raise InputError(f"{self.place(self.at - 1)}: {what} is {value:g}; it must be a whole number, 0 or more")
        return int(value)

    def skip_lists(self, count: int, what: str) -> Ints:
        """Move past so many lists, each of which follows its size, and say where they begin."""
        values: Any = self.values.data  # gives Python floats, and more quickly than the array does
        at, starts = self.at, array("q")
        with suppress(IndexError):
            for _ in range(count):  # two calls for each list would take three times as long
                size = values[at]
                if not (size >= 0 and size.is_integer()):
                    break
                starts.append(at + 1)
                at += 1 + int(size)
        self.skip(at - self.at, what)
        if len(starts) < count:
            self.count(f"the size of {what}")  # refuses the size at which the loop stopped
        return np.array(starts, np.int64)

    def ends_early(self, what: str) -> InputError:
        return InputError(f"line {self.lines.max(initial=1)}: the file ends too soon, in {what}")

    def finish(self, what: str) -> None:
        rest = self[self.at :]
        rest.require(np.zeros(len(rest), bool), "the number {} is left over after " + what)

    def header(self, layout: str) -> list[Numbers]:
        """The next line, which has a number for each word of the layout."""
        if self.at == len(self):
            raise self.ends_early(f"the line '{layout}'")
        return self._columns(int(np.searchsorted(self.lines, self.lines[self.at], "right")), layout)

    def rows(self, layout: str, announced: int | None = None) -> list[Numbers]:
        """All the remaining lines, each with this layout, as columns."""
        columns = self._columns(len(self), layout)
        if announced is not None:
            if len(columns[0]) < announced:
                raise self.ends_early(f"the lines '{layout}': it has {len(columns[0]):,} of {announced:,}")
            columns[0].require(np.arange(len(columns[0])) < announced, f"the header announces only {announced:,} lines")
        return columns

    def _columns(self, end: int, layout: str) -> list[Numbers]:
        start, self.at, width = self.at, end, len(layout.split())
        firsts = start + np.flatnonzero(np.diff(self.lines[start:end], prepend=0))
        counts = np.diff(firsts, append=end)
        self[firsts].require(counts == width, lambda k: f"expected {width} numbers, '{layout}', but found {counts[k]}")
        return [self[start + k : end : width] for k in range(width)]


def uncommented(text: str, mark: str = "#") -> str:
    """Without anything from a # to the end of its line, and without lines that begin with `mark`. Line numbers stay."""
    comment = rf"[ \t]*+{mark}.*"
    text = re.sub(rf"\n{comment}", "\n", re.sub("#.*", "", text), flags=re.IGNORECASE)
    first = re.match(comment, text, re.IGNORECASE)
    return text[first.end() :] if first else text


def after_keyword(text: str, pattern: str, expected: str) -> tuple[str, Words]:
    """The keyword that opens the text, in lower case, and the numbers that follow it."""
    start = len(text) - len(text.lstrip(" \t\n"))
    line = text.count("\n", 0, start) + 1
    found = re.compile(rf"(?:{pattern})(?!\S)", re.IGNORECASE).match(text, start)
    if not found:
        first = text[start : start + 80].partition("\n")[0]
        raise InputError(f"line {line}: expected {expected}, found {reprlib.repr(first) if first else 'nothing'}")
    return found[0].lower(), Words("\n" * (line - 1) + text[found.end() :])


def line_of(found: re.Match[str]) -> str:
    return f"line {found.string.count(chr(10), 0, found.end()) + 1}"


def _pieces(data: bytes) -> Iterator[bytes]:
    """The data cut between words, so that only a few words at a time become Python objects."""
    start = 0
    while start < len(data):
        end = next(_PIECE_END.finditer(data, start + _PIECE_BYTES)).start()
        yield data[start:end]
        start = end


def _word_starts(piece: bytes) -> Ints:
    codes = np.frombuffer(b" " + piece, np.uint8)
    space = (codes == 32) | ((codes >= 9) & (codes <= 13))  # as for bytes.split
    return np.flatnonzero(space[:-1] & ~space[1:])


def _plain_doubles(piece: bytes, starts: Ints) -> Floats | None:
    """What `_doubles` gives, but quickly, if each word is a number as JSON writes it, within the range of doubles."""
    if b"," in piece or may_underflow(piece):
        return None
    codes = np.frombuffer(piece, np.uint8).copy()
    codes[starts[1:] - 1] = ord(",")
    try:
        values = msgspec.json.decode(b"[%b]" % codes.tobytes(), type=list[float])
    except msgspec.DecodeError:
        return None
    signs = np.where(codes[starts] == ord("-"), -1.0, 1.0)  # msgspec reads -0 as 0
    return np.copysign(np.fromiter(values, np.float64, len(values)), signs)


def _doubles(piece: bytes, lines: np.ndarray) -> Floats:
    words = piece.translate(_EXPONENT_LETTERS).replace(b"_", b"?").split()  # float would take 1_0 for 10
    remaining = iter(words)
    try:
        values = np.fromiter(map(float, remaining), np.float64, len(words))
    except ValueError:
        k = len(words) - len(list(remaining)) - 1
        word = piece.split()[k][:100].decode(errors="replace")
        advice = "; separate numbers with spaces, and write decimals with a point" if set(word) & set(",;") else ""
        raise InputError(f"line {lines[k]}: {reprlib.repr(word)} is not a number{advice}") from None
    extreme = np.flatnonzero((values == 0) | np.isinf(values)).tolist()
    careful = {word: nearest(word.decode()) for word in {words[k] for k in extreme}}
    values[extreme] = [careful[words[k]] for k in extreme]
    return values
