"""The long lists of our JSON, decoded by msgspec into arrays, a piece at a time. See proofs/formats.md.

Nothing here words a refusal. On anything unusual it raises an error, and the careful parser takes over.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from certify.arrays import Bools, Floats, Ints
from certify.formats.numbers import may_underflow

_PIECE_BYTES = 1 << 18


@dataclass(frozen=True, eq=False)
class Lists:
    """Lists of numbers, laid end to end."""

    values: Floats
    lengths: Ints

    @staticmethod
    def of(lists: Sequence[Any]) -> Lists:
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        return Lists(np.fromiter(chain.from_iterable(lists), np.float64, lengths.sum()), lengths)

    @staticmethod
    def joined(parts: Sequence[Lists]) -> Lists:
        return Lists(np.concatenate([part.values for part in parts]), np.concatenate([part.lengths for part in parts]))


@dataclass(frozen=True, eq=False)
class FactorColumns:
    """For each key of a factor, its values in those factors that have it."""

    logarithmic: Bools
    scope: Lists | list[Any]
    table: Lists | list[Any]
    log_table: Lists | list[Any]


class _Factor(msgspec.Struct, forbid_unknown_fields=True):
    scope: list[float]
    table: list[float] | UnsetType = UNSET
    log_table: list[float | Literal["-inf"]] | UnsetType = UNSET


def document(text: str, careful: Callable[[str], Any]) -> dict[str, Any]:
    """The object in the text. `careful` parses the values that are not long lists."""
    spans = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    values = {key: bytes(span) for key, span in spans.items()}
    if text.count(":") != len(values) + sum(value.count(b":") for value in values.values()):
        raise ValueError("a key may be given twice")
    return {
        key: _DECODERS[key](value) if key in _DECODERS else careful(value.decode()) for key, value in values.items()
    }


def _fields(data: bytes) -> list[float]:
    return _decoded(data, list[float])


def _couplings(data: bytes) -> Lists:
    return Lists.joined([Lists.of(_decoded(piece, list[list[float]])) for piece in _pieces(data, b"]")])


def _factors(data: bytes) -> FactorColumns:
    logarithmic, scopes, tables, log_tables = [], [], [], []
    for piece in _pieces(data, b"}"):
        factors = _decoded(piece, list[_Factor])
        weights = [factor.table for factor in factors if factor.table is not UNSET]
        logs = [factor.log_table for factor in factors if factor.table is UNSET]
        if UNSET in logs or piece.count(b":") != 2 * len(factors):
            raise ValueError("a factor has no table, or more than two keys")
        logarithmic.append(np.array([factor.table is UNSET for factor in factors], bool))
        scopes.append(Lists.of([factor.scope for factor in factors]))
        tables.append(Lists.of(weights))
        log_tables.append(Lists.of(logs))
    return FactorColumns(np.concatenate(logarithmic), *map(Lists.joined, (scopes, tables, log_tables)))


def _decoded(data: bytes, layout: type[list[Any]]) -> list[Any]:
    if may_underflow(data):
        raise ValueError("a decimal may round to zero")
    return msgspec.json.decode(data, type=layout)


def _pieces(data: bytes, closer: bytes) -> Iterator[bytes]:
    """A list as shorter lists, cut at commas that follow `closer`, so that few Python objects live at a time."""
    cut, start, opener = re.compile(re.escape(closer) + rb"\s*+,"), 0, b""
    while found := cut.search(data, start + _PIECE_BYTES):
        yield opener + data[start : found.end() - 1] + b"]"
        start, opener = found.end(), b"["
    yield opener + data[start:]


_DECODERS: dict[str, Callable[[bytes], Any]] = {"fields": _fields, "couplings": _couplings, "factors": _factors}
