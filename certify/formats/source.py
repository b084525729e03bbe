"""From a path to bytes and text, within the limits on size."""

import difflib
import gzip
import io
import os
import reprlib
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from certify.errors import InputError

MAX_BYTES = 250_000_000
MAX_NUMBERS = 30_000_000

FilePath = str | os.PathLike[str]


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put this in front of the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_bytes(path: FilePath) -> bytes:
    """The content of a file, which may be gzipped."""
    try:
        with open(path, "rb") as file:
            data = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip data is damaged: {error}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    require_bytes(len(data))
    return data


def text_of(data: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: this is not UTF-8 text; save the file as UTF-8, gzipped or not") from None


def require_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"the content is larger than the limit of {MAX_BYTES:,} bytes, counted after decompression")


def require_few(count: float, what: str) -> None:
    if not count <= MAX_NUMBERS:
        raise InputError(f"there are more {what} than the limit of {MAX_NUMBERS:,}")


def unknown(what: str, name: object, known: Collection[str]) -> str:
    """The complaint about a name that is not among the known ones, with the likeliest of those."""
    close = difflib.get_close_matches(str(name).lower()[:100], known, n=1)
    advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return f"unknown {what} {reprlib.repr(name)}; {advice}"
