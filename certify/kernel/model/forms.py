"""The two forms of a model, spins and tables, each of which converts to the other."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.kernel.arithmetic.floats import TINY, gamma, magnitude, sum_up, up
from certify.kernel.model.factors import Factors
from certify.kernel.model.read_only import ReadOnly, derived
from certify.kernel.model.terms import require_moderate, require_size, scaling_slack, total, totals_by
from certify.kernel.model.written import KeepsWritten


@dataclass(frozen=True, eq=False)
class Ising(ReadOnly, KeepsWritten):
    """Z = Σ over x in {−1, +1}ⁿ of exp(offset + Σ hᵢxᵢ + Σ w·xᵢxⱼ). State 0 is −1 and state 1 is +1."""

    pairs: Ints  # shape (m, 2), with i < j, sorted and distinct
    couplings: Floats  # one for each pair, none zero
    fields: Floats
    offset: float
    slack: float

    @staticmethod
    def of_terms(
        n: int,
        pairs: ArrayLike = (),
        couplings: ArrayLike = (),
        sites: ArrayLike = (),
        fields: ArrayLike = (),
        constants: ArrayLike = (),
        slack: float = 0.0,
    ) -> Ising:
        """Add up exact terms, which may repeat and come in any order. `fields[k]` acts on `sites[k]`."""
        require_size(n)
        require_moderate(couplings, fields, constants, slack)
        ends, spins = np.asarray(pairs, np.int64).reshape(-1, 2), np.asarray(sites, np.int64)
        low, high = np.minimum(ends[:, 0], ends[:, 1]), np.maximum(ends[:, 0], ends[:, 1])
        if not (np.all((low >= 0) & (low < high) & (high < n)) and np.all((spins >= 0) & (spins < n))):
            raise InputError(f"every term must name distinct spins between 0 and {n - 1}")
        keys, which = np.unique(low * n + high, return_inverse=True)
        weights, pair_error = totals_by(which, np.asarray(couplings, np.float64), len(keys))
        biases, field_error = totals_by(spins, np.asarray(fields, np.float64), n)
        offset, offset_error = total(constants)
        used = weights != 0
        slack = sum_up(slack, pair_error, field_error, offset_error)
        return Ising(np.column_stack(np.divmod(keys[used], max(n, 1))), weights[used], biases, offset, slack)

    @staticmethod
    def of_lifted(n: int, pairs: Ints, couplings: Floats, constants: ArrayLike, slack: float = 0.0) -> Ising:
        """`of_terms` for ascending pairs in which spin n is always +1, so that a coupling to it is a field."""
        field = pairs[:, 1] == n
        return Ising.of_terms(n, pairs[~field], couplings[~field], pairs[field, 0], couplings[field], constants, slack)

    @derived
    def lifted_terms(self) -> tuple[Ints, Floats]:
        """The pairs and couplings that `of_lifted` would take."""
        biased = np.flatnonzero(self.fields)
        pairs = np.vstack((self.pairs, np.column_stack((biased, np.full(len(biased), self.n)))))
        return pairs, np.append(self.couplings, self.fields[biased])

    @property
    def n(self) -> int:
        return len(self.fields)

    @derived
    def states(self) -> Ints:
        return np.full(self.n, 2, dtype=np.int64)

    @property
    def as_ising(self) -> Ising:
        return self

    @derived
    def as_factors(self) -> FactorGraph:
        """The same energy, exactly: a table for each non-zero field, then one for each pair."""
        sites = np.flatnonzero(self.fields)
        arities = np.repeat([1, 2], [len(sites), len(self.pairs)])
        tables = np.outer(self.fields[sites], [-1, 1]), np.outer(self.couplings, [1, -1, -1, 1])
        scopes = np.concatenate((sites, self.pairs.ravel()))
        return FactorGraph(self.states, arities, scopes, np.concatenate(tables, axis=None), self.offset, self.slack)

    def matrix(self) -> Floats:
        """The symmetric J with zero diagonal for which the pair energy is ½xᵀJx."""
        dense = np.zeros((self.n, self.n))
        i, j = self.pairs.T
        dense[i, j] = dense[j, i] = self.couplings
        return dense

    def scaled(self, beta: float) -> Ising:
        """The energy times `beta`, or times any decimal number that rounds to it."""
        slack = scaling_slack(beta, np.concatenate((self.couplings, self.fields, [self.offset])), self.slack)
        couplings = beta * self.couplings
        used = couplings != 0
        scaled = Ising(self.pairs[used], couplings[used], beta * self.fields, beta * self.offset, slack)
        return scaled.keeping(self.written and self.written.scaled(beta))

    def conditioned(self, variables: Ints, states: Ints) -> Ising:
        """The sum over the other spins, renumbered in order, with these distinct ones held in these states."""
        held = np.zeros(self.n)
        held[variables] = 2 * states - 1
        free = held == 0
        number = np.cumsum(free) - 1
        i, j = self.pairs.T
        inside, only_i, only_j = free[i] & free[j], free[i] & ~free[j], free[j] & ~free[i]
        w = self.couplings
        return Ising.of_terms(
            int(free.sum()),
            number[self.pairs[inside]],
            w[inside],
            np.concatenate((number[free], number[i[only_i]], number[j[only_j]])),
            np.concatenate((self.fields[free], (w * held[j])[only_i], (w * held[i])[only_j])),
            np.concatenate(([self.offset], (self.fields * held)[~free], (w * held[i] * held[j])[~free[i] & ~free[j]])),
            self.slack,
        )


@dataclass(frozen=True, eq=False)
class FactorGraph(Factors, KeepsWritten):
    """Z = Σₓ exp(offset + Σ_f θ_f(x)). An offset of −∞ means Z = 0."""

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
    def as_factors(self) -> FactorGraph:
        return self

    @derived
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
