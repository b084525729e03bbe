"""Triangle inequalities (b·x̃)² ≥ 1: keeping a set of them, and finding those that a moment matrix violates."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from certify.arrays import Floats, Ints

VIOLATED = 1 - 1e-5
"""A square below this is worth an inequality."""

Separator = Callable[[Floats], Ints]
"""From a moment matrix to the three literals of one violated inequality in each row."""


@dataclass(frozen=True)
class Cuts:
    order: int  # of the moment matrix
    rows: Ints  # three literals each, as the rule `triangles` has them

    @cached_property
    def _entries(self) -> tuple[Ints, Floats]:
        """The flat positions and the signs of the nine entries of each bbᵀ."""
        first, second = np.repeat(self.rows, 3, axis=1), np.tile(self.rows, 3)
        return first // 2 * self.order + second // 2, 1.0 - 2 * ((first ^ second) & 1)

    def squares(self, matrix: Floats) -> Floats:
        """bᵀXb for each inequality."""
        positions, signs = self._entries
        return np.einsum("ij,ij->i", matrix.take(positions), signs)

    def combination(self, multipliers: Floats) -> Floats:
        """Σ λ·bbᵀ."""
        positions, signs = self._entries
        entries = np.bincount(positions.ravel(), (multipliers[:, None] * signs).ravel(), self.order**2)
        return np.asarray(entries, float).reshape(self.order, self.order)

    def renewed(self, multipliers: Floats, found: Ints) -> tuple[Cuts, Floats]:
        """Drop the inequalities that are not in use, and add those found, with multiplier zero."""
        used = multipliers > 0
        rows = np.vstack((self.rows[used], np.sort(found)))
        rows, first = np.unique(rows ^ (rows[:, :1] & 1), axis=0, return_index=True)  # b and −b are the same
        return Cuts(self.order, rows), np.append(multipliers[used], np.zeros(len(found)))[first]


def all_pairwise(n: int) -> Ints:
    """Wainwright and Jordan's: the four probabilities of each pair of spins are not negative."""
    i, j = np.triu_indices(n, 1)
    return np.vstack([np.column_stack((2 * i + a, 2 * j + b, np.full(len(i), 2 * n))) for a in (0, 1) for b in (0, 1)])


def pairwise(moments: Floats) -> Ints:
    rows = all_pairwise(len(moments) - 1)
    return _most_violated(rows, Cuts(len(moments), rows).squares(moments), len(moments))


def triangles(moments: Floats) -> Ints:
    """A violated triangle has two negative terms. Try each spin as their common end, with its closest partners."""
    order = len(moments)
    partners = min(order - 1, max(8, int((2e6 / order) ** 0.5)))
    closeness = np.abs(moments)
    np.fill_diagonal(closeness, -1)
    near = np.argsort(-closeness, axis=1)[:, :partners]
    links = np.take_along_axis(moments, near, axis=1)
    a, b = np.triu_indices(partners, 1)
    literals, signs = 2 * near + (links > 0), np.where(links > 0, -1.0, 1.0)
    links *= signs
    squares = 3 + 2 * (links[:, a] + links[:, b] + signs[:, a] * signs[:, b] * moments[near[:, a], near[:, b]])
    centre, pair = np.nonzero(squares < VIOLATED)
    rows = np.column_stack((2 * centre, literals[centre, a[pair]], literals[centre, b[pair]]))
    return _most_violated(rows, squares[centre, pair], order)


def _most_violated(rows: Ints, squares: Floats, order: int) -> Ints:
    worst = np.argsort(squares)[: 15 * order]
    return rows[worst[squares[worst] < VIOLATED]]


SEPARATORS: dict[str | None, Separator] = {"pairwise": pairwise, "triangle": triangles}
