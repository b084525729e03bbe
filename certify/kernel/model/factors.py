"""How tables of any order, on variables with any number of states, are laid out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from certify.arrays import Bools, Floats, Ints, outer, runs, starts_of
from certify.kernel.model.read_only import ReadOnly, derived

PART = 2**16
"""Work on so many entries at a time keeps its temporaries small."""


@dataclass(frozen=True, eq=False)
class Factors(ReadOnly):
    """Log tables, in which an entry of −∞ is an exact zero.

    The factors lie end to end in flat arrays. A scope is not empty, has distinct variables in any order, and
    has none with only one state. In a table the last variable of the scope changes fastest.
    """

    states: Ints
    arities: Ints
    scopes: Ints
    values: Floats

    @property
    def n(self) -> int:
        return len(self.states)

    @derived
    def scope_starts(self) -> Ints:
        return starts_of(self.arities)

    @derived
    def sizes(self) -> Ints:
        """The number of entries in each table."""
        return np.multiply.reduceat(self.states[self.scopes], self.scope_starts[:-1])

    @derived
    def table_starts(self) -> Ints:
        return starts_of(self.sizes)

    @derived
    def strides(self) -> Ints:
        """For each place in `scopes`, how far apart the entries for neighbouring states of its variable are."""
        strides = np.ones(len(self.scopes), np.int64)
        for back in range(2, int(self.arities.max(initial=0)) + 1):
            place = self.scope_starts[1:][self.arities >= back] - back
            strides[place] = strides[place + 1] * self.states[self.scopes[place + 1]]
        return strides

    @derived
    def factors(self) -> list[tuple[tuple[int, ...], Floats]]:
        """Each scope with a view of its log table, which has one axis for each variable."""
        variables, states = self.scopes.tolist(), self.states.tolist()
        at, start = self.scope_starts.tolist(), self.table_starts.tolist()
        scopes = [tuple(variables[at[f] : at[f + 1]]) for f in range(len(self.arities))]
        return [
            (scope, self.values[start[f] : start[f + 1]].reshape([states[v] for v in scope]))
            for f, scope in enumerate(scopes)
        ]

    def parts(self) -> Iterator[Factors]:
        """Views of the tables, a few at a time: fewer than PART entries, and one more table. At least one part."""
        cuts = np.flatnonzero(np.diff(self.table_starts[:-1] // PART)) + 1
        for first, end in pairwise([0, *cuts.tolist(), len(self.arities)]):
            scopes = self.scopes[self.scope_starts[first] : self.scope_starts[end]]
            values = self.values[self.table_starts[first] : self.table_starts[end]]
            yield Factors(self.states, self.arities[first:end], scopes, values)

    def products(self, weight: Callable[[Ints, Ints], np.ndarray]) -> np.ndarray:
        """For each entry, the product of weight(variable, state) over its scope. For truth values that is "and"."""
        lengths = self.states[self.scopes]
        weights = weight(np.repeat(self.scopes, lengths), runs(0 * lengths, lengths))
        return outer(np.multiply, weights, lengths, self.arities)

    def entries_with(self, allowed: Callable[[Ints, Ints], Bools]) -> Bools:
        """Which entries are made only of states for which allowed(variable, state) holds."""
        return np.concatenate([part.products(allowed) for part in self.parts()])

    @derived
    def largest_terms(self) -> Floats:
        """The largest size of a finite entry in each table."""
        return largest_finite(self.values, self.table_starts)


def largest_finite(values: Floats, table_starts: Ints) -> Floats:
    sizes = np.abs(values)
    sizes[values == -np.inf] = 0.0
    return np.maximum.reduceat(sizes, table_starts[:-1])
