"""pyAgrum and pgmpy write UAI tables in orders of their own. To read a dialect is to reorder the scopes.

A dialect is chosen for the user only where the file proves it. Where the file merely hints at one, and the tables would
then mean something else, the user is asked.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.errors import InputError
from certify.formats.bayes import ROUNDING, largest_miss
from certify.formats.words import line_of
from certify.kernel.support import reversal

Dialect = Literal["standard", "pyagrum", "pgmpy"]

_NEARLY_NORMALISED = 0.02
"""pgmpy accepts rows that miss a sum of 1 by 0.01, and may round them as it writes."""

_PYAGRUM_COUNT = re.compile(r"#[ \t]*+nbr (?:Nodes|Factors)")
_PYAGRUM_ORDER = re.compile(r"^[ \t]*+\d++[ \t]*+#[ \t]*+\{([\d, ]*+)\}", re.MULTILINE)
_PYAGRUM_SCOPE = re.compile(r"^\d++(?: \d++)++   # .*+\n", re.MULTILINE)
# These two match a whole file, to the last space, as the library writes it.
_PYAGRUM_BAYES = re.compile(
    rf"BAYES\n\d++\n(?:\d++ )++\n\d++\n(?:{_PYAGRUM_SCOPE.pattern})++\n\n(?:\d++\n(?:  (?:\S++ )++\n)++\n)++\n*+",
    re.MULTILINE,
)
_PGMPY_BAYES = re.compile(r"BAYES\n(?:\d[\d ]*+\n)++(?:\n\d++\n\d++[.e][-+.e\d ]*+)++")


@dataclass(frozen=True)
class UaiTables:
    """Scopes and entries, end to end. The last variable of a scope changes fastest."""

    bayes: bool
    states: Ints
    arities: Ints
    scopes: Ints
    sizes: Ints
    entries: Floats

    @property
    def children(self) -> Ints:
        return self.scopes[np.cumsum(self.arities)[self.arities > 0] - 1]

    @property
    def is_network(self) -> bool:
        """Whether each variable is the child of exactly one table."""
        n = len(self.states)
        return self.bayes and len(self.arities) == n and np.array_equal(np.sort(self.children), np.arange(n))

    @property
    def rows(self) -> Ints:
        """In a network, the length of each run of entries that should sum to 1."""
        lengths = self.states[self.children]
        return np.repeat(lengths, self.sizes // lengths)

    def backwards(self, but_last: bool = False) -> UaiTables:
        """With each scope reversed, or all of it but its last variable, and the entries left where they are."""
        starts, counts = starts_of(self.arities)[:-1], np.maximum(self.arities - but_last, 0)
        scopes, places = self.scopes.copy(), runs(starts, counts)
        scopes[places] = self.scopes[places[reversal(counts)]]
        return replace(self, scopes=scopes)

    def with_child_fastest(self) -> UaiTables:
        """For a network whose children change slowest, as pgmpy's do: with the entries of each row side by side."""
        lengths = np.repeat(self.states[self.children], self.sizes)
        starts, sizes = np.repeat(starts_of(self.sizes)[:-1], self.sizes), np.repeat(self.sizes, self.sizes)
        row, state = np.divmod(np.arange(len(self.entries)) - starts, lengths)
        return replace(self, entries=self.entries[starts + state * (sizes // lengths) + row])

    def means_the_same_as(self, other: UaiTables) -> bool:
        return all(map(np.array_equal, self._by_ascending_variables(), other._by_ascending_variables()))

    def _by_ascending_variables(self) -> Iterator[Floats]:
        scopes, tables = (pairwise(starts_of(lengths)) for lengths in (self.arities, self.sizes))
        for (first, last), (start, end) in zip(scopes, tables, strict=True):
            scope = self.scopes[first:last][self.states[self.scopes[first:last]] > 1]
            yield self.entries[start:end].reshape(self.states[scope]).transpose(np.argsort(scope))


def recognised(text: str, tables: UaiTables) -> Dialect:
    if not tables.bayes:
        return "pyagrum" if _PYAGRUM_COUNT.search(text) else "standard"
    if len(_PYAGRUM_SCOPE.findall(text)) >= len(tables.arities):
        if _PYAGRUM_BAYES.fullmatch(text):
            return "pyagrum"
        _require_harmless("pyagrum", text, tables, "the scopes have comments like those that pyAgrum writes")
    if tables.is_network:
        miss, miss_across = (largest_miss(each.entries, tables.rows) for each in (tables, tables.with_child_fastest()))
        untouched = _PGMPY_BAYES.fullmatch(text)
        if untouched and miss_across <= _NEARLY_NORMALISED < miss:
            return "pgmpy"
        fits_better = miss_across <= min(_NEARLY_NORMALISED, miss - ROUNDING)
        if fits_better or (untouched and miss_across < max(_NEARLY_NORMALISED, miss)):
            _require_harmless("pgmpy", text, tables, "the tables fit the order in which pgmpy writes them")
    return "standard"


def standardised(dialect: Dialect, text: str, tables: UaiTables) -> UaiTables:
    if dialect == "pyagrum":
        return tables.backwards(but_last=True) if tables.bayes else _as_commented(text, tables).backwards()
    return tables.backwards() if dialect == "pgmpy" and tables.bayes else tables


def _require_harmless(dialect: Dialect, text: str, tables: UaiTables, hint: str) -> None:
    if not standardised(dialect, text, tables).means_the_same_as(tables):
        raise InputError(
            f"{hint}, and that library does not keep to the standard order of entries; give --format uai-{dialect} "
            "if it wrote this file, or uai-standard if the last variable of each scope changes fastest"
        )


def _as_commented(text: str, tables: UaiTables) -> UaiTables:
    """In pyAgrum's MARKOV files a scope is a mere set. The order of its table is in a comment, as in `6 # {0, 1}`."""
    comments, scopes = list(_PYAGRUM_ORDER.finditer(text)), tables.scopes.copy()
    if len(comments) != len(tables.arities):
        raise InputError(
            f"pyAgrum gives the order of each table in a comment such as '# {{0, 1}}', but {len(comments):,} of the "
            f"{len(tables.arities):,} tables have one; if they are in the standard order, give --format uai-standard"
        )
    for comment, (first, last) in zip(comments, pairwise(starts_of(tables.arities)), strict=True):
        order = comment[1].replace(",", " ").split()
        if sorted(order) != sorted(map(str, scopes[first:last].tolist())):
            raise InputError(f"{line_of(comment)}: this comment does not list the variables of the table's scope")
        scopes[first:last] = [int(variable) for variable in order]
    return replace(tables, scopes=scopes)
