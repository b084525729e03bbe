"""Spins with pair couplings and fields."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.kernel.arithmetic.floats import sum_up
from certify.kernel.model.terms import require_moderate, require_size, scaling_slack, total, totals_by
from certify.kernel.model.written import KeepsWritten

if TYPE_CHECKING:
    from certify.kernel.model.factors import FactorGraph


@dataclass(frozen=True, eq=False)
class Ising(KeepsWritten):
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

    @cached_property
    def lifted_terms(self) -> tuple[Ints, Floats]:
        """The pairs and couplings that `of_lifted` would take."""
        biased = np.flatnonzero(self.fields)
        pairs = np.vstack((self.pairs, np.column_stack((biased, np.full(len(biased), self.n)))))
        return pairs, np.append(self.couplings, self.fields[biased])

    @property
    def n(self) -> int:
        return len(self.fields)

    @cached_property
    def states(self) -> Ints:
        return np.full(self.n, 2, dtype=np.int64)

    @property
    def as_ising(self) -> Ising:
        return self

    @cached_property
    def as_factors(self) -> FactorGraph:
        """The same energy, exactly: a table for each non-zero field, then one for each pair."""
        from certify.kernel.model.factors import FactorGraph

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
