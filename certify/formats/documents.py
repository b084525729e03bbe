"""JSON: parsing it strictly, and taking it apart with a path for every complaint."""

import gc
import json
import reprlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from certify.arrays import starts_of
from certify.errors import InputError
from certify.formats import packed
from certify.formats.numbers import Numbers, Place, nearest
from certify.formats.source import require_few, unknown


class _Repeating(dict[str, Any]):
    """An object that gave a key twice. `members`, which knows its path, refuses it."""

    key: str


def parse(text: str) -> Mapping[str, Any]:
    """The object in the text. Its `couplings` and `factors` may come packed into arrays."""
    require_few(sum(map(text.count, ",[{")), "JSON values")
    collecting = gc.isenabled()
    if collecting:  # if not, it may be another reader's to turn on again
        gc.disable()  # millions of small lists and no cycles: looking for them would double the time
    try:
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            return packed.document(text, _carefully)
        return members(_carefully(text), "$")
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20]
        cause = f"{error.msg.removesuffix(' at')} at {found!r}" if found else "the file ends too soon"
        raise InputError(f"line {error.lineno}, column {error.colno}: malformed JSON: {cause}") from None
    except RecursionError:
        raise InputError("the JSON is nested more deeply than Python's recursion limit allows") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("a whole number has more digits than Python's limit, which is 4,300 by default") from None
    finally:
        if collecting:
            gc.enable()


def _carefully(text: str) -> Any:
    return json.loads(text, parse_float=nearest, object_pairs_hook=_object)


def exact_value(text: str, start: int) -> Any:
    """The value that begins at `start` in a text that `parse` has accepted, with its decimals exact."""
    return json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_object).raw_decode(text, start)[0]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        found = _Repeating(found)
        found.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return found


def expected(what: str, value: Any, path: str) -> InputError:
    shown = json.dumps(value) if value is None or isinstance(value, bool) else reprlib.repr(value)
    return InputError(f"{path}: expected {what}, found {shown}")


def members(
    value: Any, path: str, required: Collection[str] = (), optional: Collection[str] | None = None
) -> Mapping[str, Any]:
    """An object with the required keys. If `optional` is given, it may have no others than those."""
    if not isinstance(value, dict):
        raise expected("an object", value, path)
    if isinstance(value, _Repeating):
        raise InputError(f"{path}: the key {reprlib.repr(value.key)} is given twice")
    for key in value:
        if optional is not None and key not in required and key not in optional:
            raise InputError(f"{path}: {unknown('key', key, [*required, *optional])}")
    for key in required:
        if key not in value:
            raise InputError(f"{path}: the key {key!r} is missing")
    return value


def choice(document: Mapping[str, Any], key: str, known: Collection[str]) -> str:
    value = document[key]
    if not (isinstance(value, str) and value in known):
        raise InputError(f"$.{key}: {unknown(key, value, known)}")
    return value


def items(value: Any, path: str) -> Sequence[Any]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(value, list | tuple):
        raise expected("a list", value, path)
    return value


def numbers(values: Sequence[Any], place: Place) -> Numbers:
    try:
        if set(map(type, values)) <= {int, float}:
            return Numbers(np.array(values, np.float64), place)
    except OverflowError:
        pass
    return Numbers(np.array([_double(value, place, k) for k, value in enumerate(values)], np.float64), place)


def _double(value: Any, place: Place, k: int) -> float:
    if isinstance(value, float | np.float32) or (isinstance(value, str) and value == "-inf"):
        return float(value)
    if isinstance(value, np.integer) or type(value) is int:
        return nearest(str(Decimal(int(value))))
    if isinstance(value, Decimal) and not value.is_nan():
        return nearest(str(value))
    raise expected("a number", value, place(k))


def number_at(document: Mapping[str, Any], key: str, default: float = 0) -> Numbers:
    return numbers([document.get(key, default)], lambda _: f"$.{key}")


def list_at(document: Mapping[str, Any], key: str) -> Numbers:
    return numbers(items(document.get(key, []), f"$.{key}"), lambda k: f"$.{key}[{k}]")


def ragged(lists: Sequence[Any] | packed.Lists, place: Place) -> tuple[Numbers, Numbers]:
    """Lists of numbers laid end to end, and their lengths. `place` gives the path of each list."""

    def inner(k: int) -> str:
        starts = starts_of(lengths)
        owner = int(np.searchsorted(starts, k, "right")) - 1
        return f"{place(owner)}[{k - starts[owner]}]"

    if isinstance(lists, packed.Lists):
        lengths, flat = lists.lengths, Numbers(lists.values, inner)
    else:
        if not set(map(type, lists)) <= {list, tuple}:
            lists = [value if isinstance(value, list) else items(value, place(k)) for k, value in enumerate(lists)]
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        flat = numbers(list(chain.from_iterable(lists)), inner)
    return flat, Numbers(lengths.astype(np.float64), place)
