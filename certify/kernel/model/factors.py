"""Variables with any number of states, and tables of any order that may hold exact zeros."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Bools, Floats, Ints, outer, runs, starts_of
from certify.errors import InputError
from certify.kernel.arithmetic.elementary import LOG_ERROR, log_near
from certify.kernel.arithmetic.floats import TINY, UNIT, gamma, magnitude, rounding_error, sum_up, up
from certify.kernel.model.ising import Ising
from certify.kernel.model.terms import require_moderate, require_size, scaling_slack, total
from certify.kernel.model.written import KeepsWritten

PART = 2**16
"""Work on so many entries at a time keeps its temporaries small."""


@dataclass(frozen=True, eq=False)
class FactorGraph(KeepsWritten):
    """Z = Σₓ exp(offset + Σ_f θ_f(x)). An entry of −∞ is an exact zero, and an offset of −∞ means Z = 0.

    The factors lie end to end in flat arrays. A scope is not empty, has distinct variables in any order, and
    has none with only one state. In a table the last variable of the scope changes fastest.
    """

    states: Ints
    arities: Ints
    scopes: Ints
    values: Floats
    offset: float
    slack: float

    @staticmethod
    def of_logs(
        states: Ints, arities: Ints, scopes: Ints, values: Floats, offset: float = 0.0, slack: float = 0.0
    ) -> FactorGraph:
        """From exact flat log tables that fit their scopes. Scopes may be empty or hold one-state variables."""
        require_size(len(states))
        require_moderate(values[values != -np.inf], slack)
        real = states[scopes] > 1
        arities = np.bincount(np.repeat(np.arange(len(arities)), arities)[real], minlength=len(arities))
        graph = FactorGraph(states, arities[arities > 0], scopes[real], values, offset, slack)
        sizes = np.ones(len(arities), np.int64)
        sizes[arities > 0] = graph.sizes
        constant = np.repeat(arities == 0, sizes)
        offset, error = total(np.append(values[constant], offset))
        return replace(graph, values=values[~constant], offset=offset, slack=sum_up(slack, error))

    @staticmethod
    def of_factors(
        states: ArrayLike, factors: Iterable[tuple[Sequence[int], ArrayLike]], offset: float = 0.0, slack: float = 0.0
    ) -> FactorGraph:
        """From (scope, exact log table) pairs."""
        factors = list(factors)
        arities = np.array([len(scope) for scope, _ in factors], np.int64)
        scopes = np.array([variable for scope, _ in factors for variable in scope], np.int64)
        values = np.concatenate([np.empty(0), *(table for _, table in factors)], axis=None)
        return FactorGraph.of_logs(np.asarray(states, np.int64), arities, scopes, values, offset, slack)

    @property
    def n(self) -> int:
        return len(self.states)

    @cached_property
    def scope_starts(self) -> Ints:
        return starts_of(self.arities)

    @cached_property
    def sizes(self) -> Ints:
        """The number of entries in each table."""
        return np.multiply.reduceat(self.states[self.scopes], self.scope_starts[:-1])

    @cached_property
    def table_starts(self) -> Ints:
        return starts_of(self.sizes)

    @cached_property
    def strides(self) -> Ints:
        """For each place in `scopes`, how far apart the entries for neighbouring states of its variable are."""
        strides = np.ones(len(self.scopes), np.int64)
        for back in range(2, int(self.arities.max(initial=0)) + 1):
            place = self.scope_starts[1:][self.arities >= back] - back
            strides[place] = strides[place + 1] * self.states[self.scopes[place + 1]]
        return strides

    @cached_property
    def factors(self) -> list[tuple[tuple[int, ...], Floats]]:
        """Each scope with a view of its log table, which has one axis for each variable."""
        variables, states = self.scopes.tolist(), self.states.tolist()
        at, start = self.scope_starts.tolist(), self.table_starts.tolist()
        scopes = [tuple(variables[at[f] : at[f + 1]]) for f in range(len(self.arities))]
        return [
            (scope, self.values[start[f] : start[f + 1]].reshape([states[v] for v in scope]))
            for f, scope in enumerate(scopes)
        ]

    def parts(self) -> Iterator[FactorGraph]:
        """Views of the tables, a few at a time: fewer than PART entries, and one more table. At least one part."""
        cuts = np.flatnonzero(np.diff(self.table_starts[:-1] // PART)) + 1
        for first, end in pairwise([0, *cuts.tolist(), len(self.arities)]):
            scopes = self.scopes[self.scope_starts[first] : self.scope_starts[end]]
            values = self.values[self.table_starts[first] : self.table_starts[end]]
            yield FactorGraph(self.states, self.arities[first:end], scopes, values, 0.0, 0.0)

    def products(self, weight: Callable[[Ints, Ints], np.ndarray]) -> np.ndarray:
        """For each entry, the product of weight(variable, state) over its scope. For truth values that is "and"."""
        lengths = self.states[self.scopes]
        weights = weight(np.repeat(self.scopes, lengths), runs(0 * lengths, lengths))
        return outer(np.multiply, weights, lengths, self.arities)

    def entries_with(self, allowed: Callable[[Ints, Ints], Bools]) -> Bools:
        """Which entries are made only of states for which allowed(variable, state) holds."""
        return np.concatenate([part.products(allowed) for part in self.parts()])

    @cached_property
    def largest_terms(self) -> Floats:
        """The largest size of a finite entry in each table."""
        return largest_finite(self.values, self.table_starts)

    @property
    def as_factors(self) -> FactorGraph:
        return self

    @cached_property
    def as_ising(self) -> Ising | None:
        """The same model on spins, if it is binary and pairwise and has no zeros."""
        positive = self.offset > -math.inf and np.all(self.values > -np.inf)
        if not (positive and np.all(self.states == 2) and np.all(self.arities <= 2)):
            return None
        single, double = np.flatnonzero(self.arities == 1), np.flatnonzero(self.arities == 2)
        lo, hi = (self.values[self.table_starts[single] + k] / 2 for k in range(2))
        a, b, c, d = (self.values[self.table_starts[double] + k] / 4 for k in range(4))
        site, i, j = (self.scopes[self.scope_starts[f] + k] for f, k in ((single, 0), (double, 0), (double, 1)))
        # Each of a table's (at most) four coefficients is a signed mean of its entries, found in two roundings.
        error = sum_up(up(4 * gamma(2) * magnitude(self.largest_terms)), 4 * len(self.values) * TINY)
        return Ising.of_terms(
            self.n,
            np.column_stack((i, j)),
            (a + d) - (b + c),
            np.concatenate((site, i, j)),
            np.concatenate((hi - lo, (c + d) - (a + b), (b + d) - (a + c))),
            np.concatenate(([self.offset], hi + lo, (a + d) + (b + c))),
            sum_up(self.slack, error),
        )

    def scaled(self, beta: float) -> FactorGraph:
        """The energy times `beta`, or times any decimal number that rounds to it. Zeros stay zeros."""
        allowed, possible = self.values > -np.inf, self.offset > -math.inf
        if beta < 0 and not (possible and allowed.all()):
            raise InputError("beta is negative, and a table holds a zero, which has no negative power")
        slack = scaling_slack(beta, np.append(self.largest_terms, self.offset if possible else 0.0), self.slack)
        values = self.values if beta == 1 else np.multiply(beta, self.values, out=self.values.copy(), where=allowed)
        scaled = replace(self, values=values, offset=beta * self.offset if possible else self.offset, slack=slack)
        return scaled.keeping(self.written and self.written.scaled(beta))

    def conditioned(self, variables: Ints, states: Ints) -> FactorGraph:
        """The sum over the other variables, renumbered in order, with these distinct ones held in these states."""
        held = np.full(self.n, -1)
        held[variables] = states
        free = held < 0
        owner = np.repeat(np.arange(len(self.arities)), self.arities)
        keep = self.entries_with(lambda variable, state: free[variable] | (held[variable] == state))
        stays = free[self.scopes]
        arities = np.bincount(owner[stays], minlength=len(self.arities))
        scopes = (np.cumsum(free) - 1)[self.scopes[stays]]
        return FactorGraph.of_logs(self.states[free], arities, scopes, self.values[keep], self.offset, self.slack)


def largest_finite(values: Floats, table_starts: Ints) -> Floats:
    sizes = np.abs(values)
    sizes[values == -np.inf] = 0.0
    return np.maximum.reduceat(sizes, table_starts[:-1])


def logs_as_written(logs: Floats, table_starts: Ints) -> float:
    """The slack that covers log tables read from decimals."""
    return rounding_error(largest_finite(logs, table_starts))


def logs_of_weights(weights: Floats, table_starts: Ints) -> tuple[Floats, float]:
    """The logs of non-negative tables, and a slack that also covers the decimals that they were read from."""
    logs = np.empty(len(weights))
    for first in range(0, len(weights), PART):
        logs[first : first + PART] = log_near(weights[first : first + PART])
    smallest = np.minimum.reduceat(np.where(weights > 0, weights, 1.0), table_starts[:-1])
    # A decimal is within a relative ε ≤ ½ of its double, and |ln(1 ± ε)| ≤ 2ε. Only for subnormals is ε above u.
    doubt = 2 * UNIT * up(np.maximum(1.0, TINY / smallest))
    return logs, sum_up(up(LOG_ERROR * magnitude(largest_finite(logs, table_starts))), magnitude(doubt))
