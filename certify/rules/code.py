"""Writing many instructions for the table machine at once."""

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Ints, runs, starts_of
from certify.kernel.tables.machine import HEADER

Lists = tuple[Ints, Ints]
"""A length for each instruction, and the items end to end."""


class Code:
    """Instructions are performed in the order of their times, and those of one time as they were written."""

    def __init__(self) -> None:
        self._times: list[Ints] = []
        self._lengths: list[Ints] = []
        self._words: list[Ints] = []

    def write(
        self,
        times: Ints,
        kind: int,
        a: ArrayLike = 0,
        b: ArrayLike = 0,
        c: ArrayLike = 0,
        first: Lists | None = None,
        second: Lists | None = None,
    ) -> None:
        """One instruction for each of the times. proofs/calculus.md says what the operands of each kind are."""
        none = np.zeros(len(times), np.int64), np.empty(0, np.int64)
        (firsts, first_items), (seconds, second_items) = first or none, second or none
        lengths = HEADER + firsts + seconds
        starts = starts_of(lengths)
        words = np.empty(starts[-1], np.int64)
        for place, operand in enumerate((kind, a, b, c, firsts, seconds)):
            words[starts[:-1] + place] = operand
        words[runs(starts[:-1] + HEADER, firsts)] = first_items
        words[runs(starts[:-1] + HEADER + firsts, seconds)] = second_items
        self._times.append(times)
        self._lengths.append(lengths)
        self._words.append(words)

    def words(self) -> Ints:
        order, lengths = np.argsort(np.concatenate(self._times), kind="stable"), np.concatenate(self._lengths)
        return np.concatenate(self._words)[runs(starts_of(lengths)[order], lengths[order])]


def words_for(*tables: tuple[Ints, Ints, Ints]) -> int:
    """The machine's memory for tables with these sizes, each of which is held from a first time to a last."""
    sizes, firsts, lasts = (np.concatenate(column) for column in zip(*tables, strict=True))
    powers, words = np.frexp(sizes - 1)[1], 1
    for power in np.flatnonzero(np.bincount(powers)).tolist():  # a freed block only serves a table of its own power
        alike = np.flatnonzero(powers == power)
        changes = np.bincount(lasts[alike] + 1)
        held = np.cumsum(np.bincount(firsts[alike], minlength=len(changes)) - changes)
        words += int(held.max()) * (power + 2**power)
    return words
