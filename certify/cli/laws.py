"""Writing out the marginals of millions of variables, an array at a time. Ends are rounded outward."""

from collections.abc import Iterator

import msgspec
import numpy as np

from certify.arrays import Floats, Ragged, runs
from certify.cli.output import LABEL_WIDTH, Verbatim, ceiling_text, floor_text

BATCH = 2**14
"""Variables."""
DIGITS = 6
SCALES = np.array([float(10**power) for power in range(DIGITS, 23)])
"""The powers of ten that doubles hold exactly, from the one that makes a whole number of 0.123456."""
PLAIN_ZEROS = 5
"""With more zeros after the point, a number gets an exponent."""

_ZEROS = range(len(SCALES))
_PREFIXES = np.array([b"0." + b"0" * zeros if zeros <= PLAIN_ZEROS else b"" for zeros in _ZEROS])
_SUFFIXES = np.array([b"" if zeros <= PLAIN_ZEROS else b"e-%d" % (zeros + 1) for zeros in _ZEROS])
_TRIPLES = np.array([b"%03d" % k for k in range(1000)])
_POINTED_TRIPLES = np.array([triple[:1] + b"." + triple[1:] for triple in _TRIPLES.tolist()])


def as_text(laws: Ragged, estimates: Ragged | None) -> Iterator[Verbatim]:
    """A line for each variable, many lines at a time."""
    for first, starts, ends in _batches(laws):
        counts = np.diff(starts)
        labels = np.full(len(ends), b"  ", f"S{LABEL_WIDTH + 1}")
        labels[starts[:-1]] = [b"x%-*d " % (LABEL_WIDTH - 1, v) for v in range(first, first + len(counts))]
        names = np.array([b"%d: [" % state for state in range(counts.max())])[runs(0 * counts, counts)]
        closings = np.full(len(ends), b"]", "S2")
        closings[starts[1:] - 1] = b"]\n"
        lower, upper = rounded(ends[:, 0], upward=False), rounded(ends[:, 1], upward=True)
        table = _side_by_side(labels, names, lower, np.full(len(ends), b", "), upper, closings)
        text = table.tobytes().translate(None, b"\0").decode()[:-1]
        if estimates is not None:
            guesses = (" ".join(f"{p:.6g}" for p in law.tolist()) for law in estimates[first : first + BATCH])
            text = "\n".join(map("{}  estimate (not proved): {}".format, text.split("\n"), guesses))
        yield Verbatim(text)


def rounded(x: Floats, upward: bool) -> np.ndarray:
    """The bytes of `ceiling_text` or `floor_text` at six digits, for numbers in [0, 1], with NULs among them."""
    zeros = np.minimum(np.searchsorted(-(10.0 ** (DIGITS - 1)) / SCALES, -x), len(SCALES) - 1)
    scaled = x * SCALES[zeros]
    whole = np.ceil(scaled) if upward else np.floor(scaled)
    # Rounding is monotone, so a product that lands strictly between two whole numbers was between them before.
    sure = (whole != scaled) & (scaled > 10 ** (DIGITS - 1)) & (whole < 10**DIGITS)
    high, low = np.divmod(np.where(sure, whole, 0).astype(np.int64), 1000)
    heads = np.where(zeros <= PLAIN_ZEROS, _TRIPLES[high], _POINTED_TRIPLES[high])
    texts = _side_by_side(_PREFIXES[zeros], heads, _TRIPLES[low], _SUFFIXES[zeros])
    others, which = np.unique(x[~sure], return_inverse=True)
    written = [(ceiling_text if upward else floor_text)(other, DIGITS) for other in others.tolist()]
    texts[~sure] = np.array(written, texts.dtype)[which]
    return texts


def as_json(laws: Ragged) -> Verbatim:
    """For each variable, for each state, [lower, upper]."""
    pieces = []
    for _, starts, ends in _batches(laws):
        text = bytearray(msgspec.json.encode(ends.ravel().tolist()))
        characters = np.frombuffer(text, np.uint8)
        after_intervals = np.flatnonzero(characters == ord(","))[1::2]
        characters[after_intervals] = ord(";")
        characters[after_intervals[starts[1:-1] - 1]] = ord("|")
        pieces.append(f"[{text.replace(b';', b'],[').replace(b'|', b']],[[').decode()}]")
    return Verbatim(f"[{','.join(pieces)}]")


def _batches(laws: Ragged) -> Iterator[tuple[int, np.ndarray, Floats]]:
    """The first variable of each, where each variable's intervals start, and the intervals."""
    for first in range(0, len(laws), BATCH):
        starts = laws.starts[first : first + BATCH + 1]
        yield first, starts - starts[0], laws.rows[starts[0] : starts[-1]]


def _side_by_side(*columns: np.ndarray) -> np.ndarray:
    """Join arrays of bytes item by item. The NULs that pad each item stay where they are."""
    table = np.hstack([column.view(np.uint8).reshape(len(column), column.itemsize) for column in columns])
    return table.view(f"S{table.shape[1]}").ravel()
