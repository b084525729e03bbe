"""Sums of products of non-negative tables, with no underflow or overflow."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget

MAX_SPREAD = 1020
"""Numbers between 2^−MAX_SPREAD and 2^MAX_SPREAD are normal doubles."""

WIDE = 10**6
"""The spread of a tensor that has an exponent for each entry."""

NOTHING = -(2**60)
"""The exponent of a zero in a wide tensor: far below any other."""

BLOCK = 2**15
"""The most terms in one sum whose order is left to NumPy or BLAS."""

SMALL = 2**9
"""Up to this product of their sizes, two tensors are not worth rearranging."""

BYTES_KEPT = 16
"""For an entry of a tensor: a value and, at worst, an exponent."""

BYTES_WORKING = 40
"""More for an entry of the operands and result of the current merge: rescaled and rearranged copies."""


@dataclass(slots=True)
class Tensor:
    """The table values·2^exponent, with one axis for each variable. The arrays are never written to.

    Either there is one exponent and every non-zero value is between 2^−spread and 2^spread, or the tensor is wide:
    there is an exponent for each value, and every non-zero value is in [½, 1).
    """

    variables: Sequence[int]
    values: Floats
    exponent: Any = 0
    spread: int = 0
    roundings: int = 0  # each entry is its exact value times (1 ± u) so many times

    def index(self, held: Mapping[int, int]) -> tuple[Any, ...]:
        return (*(held.get(v, slice(None)) for v in self.variables), ...)

    def at(self, held: Mapping[int, int]) -> Tensor:
        """The part where these variables are in these states."""
        index, free = self.index(held), [v for v in self.variables if v not in held]
        exponent = self.exponent[index] if self.spread == WIDE else self.exponent
        return Tensor(free, self.values[index], exponent, self.spread, self.roundings)

    def transposed(self, variables: Sequence[int]) -> Tensor:
        """The same table with its axes in this order, in memory too."""
        axes = [self.variables.index(v) for v in variables]
        exponent = self.exponent.transpose(axes) if self.spread == WIDE else self.exponent
        return Tensor(variables, self.values.transpose(axes).copy(), exponent, self.spread, self.roundings)

    def arranged(self, *groups: Sequence[int]) -> Tensor:
        """The same entries with one axis for each group of variables. Only the arrays mean anything after this."""
        axes, shape, position, lengths = [], [], self.variables.index, self.values.shape
        for group in groups:
            size = 1
            for v in group:
                axis = position(v)
                axes.append(axis)
                size *= lengths[axis]
            shape.append(size)
        exponent = self.exponent.transpose(axes).reshape(shape) if self.spread == WIDE else self.exponent
        return Tensor((), self.values.transpose(axes).reshape(shape), exponent, self.spread, self.roundings)


def wide(variables: Sequence[int], values: Floats, exponent: Any, roundings: int) -> Tensor:
    """Exactly values·2^exponent, as a wide tensor."""
    mantissa, more = np.frexp(values)
    exponent = np.where(mantissa > 0, np.add(more, exponent, dtype=np.int64), NOTHING)
    return Tensor(variables, np.asarray(mantissa), exponent, WIDE, roundings)


def widened(t: Tensor) -> Tensor:
    return t if t.spread == WIDE else wide(t.variables, t.values, t.exponent, t.roundings)


def centred(t: Tensor) -> Tensor:
    """Exactly the same table with one exponent and the least spread, if one exponent will do."""
    if not t.values.max() > 0:
        return Tensor(t.variables, t.values, 0, 0, t.roundings)
    if t.spread == WIDE:
        low, high = int(t.exponent.min(where=t.values > 0, initial=-NOTHING)) - 1, int(t.exponent.max())
    else:
        least = t.values.min() or np.where(t.values > 0, t.values, np.inf).min()
        low, high = math.frexp(least)[1] - 1, math.frexp(t.values.max())[1]
    middle = (low + high) // 2
    if high - middle > MAX_SPREAD:
        return t
    if t.spread == WIDE:
        return Tensor(t.variables, shifted(t.values, t.exponent - middle), middle, high - middle, t.roundings)
    values = np.asarray(t.values * math.ldexp(1.0, -middle))
    return Tensor(t.variables, values, t.exponent + middle, high - middle, t.roundings)


def shifted(values: Floats, exponents: Ints) -> Floats:
    """values·2^exponents, for exponents up to MAX_SPREAD. Those below −MAX_SPREAD are raised to it."""
    bits = np.asarray((np.maximum(exponents, -MAX_SPREAD) + 1023) << 52)
    return np.asarray(values * bits.view(np.float64))


def added(a: Tensor, b: Tensor) -> Tensor:
    """The sum of two tensors with the same axes."""
    if WIDE not in (a.spread, b.spread):
        spread = max(a.spread, b.spread + abs(b.exponent - a.exponent)) + 1
        if spread <= MAX_SPREAD:
            total = np.asarray(a.values + b.values * math.ldexp(1.0, b.exponent - a.exponent))
            return Tensor(a.variables, total, a.exponent, spread, max(a.roundings, b.roundings) + 1)
    a, b = widened(a), widened(b)
    top = np.maximum(a.exponent, b.exponent)
    total = shifted(a.values, a.exponent - top) + shifted(b.values, b.exponent - top)
    return wide(a.variables, total, top, max(a.roundings, b.roundings) + 2)


class Pairing:
    """How the axes of two tensors meet. The variables in `gone`, which both must have, are summed or maximised."""

    def __init__(self, a: Tensor, b: Tensor, gone: Collection[int]) -> None:
        self.gone = [v for v in a.variables if v in gone]
        self.both = [v for v in a.variables if v in b.variables and v not in gone]
        self.only_a = [v for v in a.variables if v not in b.variables]
        self.only_b = [v for v in b.variables if v not in a.variables]
        self.length = dict(zip((*a.variables, *b.variables), a.values.shape + b.values.shape, strict=True))

    def size(self, variables: Sequence[int]) -> int:
        return math.prod([self.length[v] for v in variables])

    def result(self, variables: list[int], array: Any) -> Any:
        return array.reshape([self.length[v] for v in variables])

    def crossed(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, list[int]]:
        """Both tensors as arrays that broadcast, with the terms on the first axis, and the variables of the rest."""
        x, y = [self.gone, self.both, [], self.only_a], [self.gone, self.both, self.only_b, []]
        if self.size(self.both) > self.size(self.only_a):  # NumPy is quick when the last axis is long
            x, y = [self.gone, [], self.only_a, self.both], [self.gone, self.only_b, [], self.both]
        return a.arranged(*x), b.arranged(*y), [v for axis in (1, 2, 3) for v in x[axis] or y[axis]]


def contracted(a: Tensor, b: Tensor, gone: Collection[int], budget: Budget) -> Tensor:
    """The product of two tensors, summed over the variables in `gone`."""
    if a.values.size < b.values.size:
        a, b = b, a
    terms = math.prod([a.values.shape[a.variables.index(v)] for v in gone])
    growth = (terms - 1).bit_length()
    if a.spread + b.spread + growth > MAX_SPREAD:
        a, b = centred(a), centred(b)
    spread = a.spread + b.spread + growth
    if spread > MAX_SPREAD:
        return _contracted_wide(widened(a), widened(b), Pairing(a, b, gone), budget)
    if a.values.size * b.values.size <= SMALL:
        variables, values = _small_sum_of_products(a, b, gone)
    else:
        pairing = Pairing(a, b, gone)
        variables, values = _sum_of_products(a, b, pairing, terms)
        values = pairing.result(variables, values)
    roundings = a.roundings + b.roundings + min(terms, BLOCK) + terms // BLOCK
    return Tensor(variables, values, a.exponent + b.exponent, spread, roundings)


def _small_sum_of_products(a: Tensor, b: Tensor, gone: Collection[int]) -> tuple[list[int], Floats]:
    met = [*a.variables, *b.variables]
    variables, label = [v for v in dict.fromkeys(met) if v not in gone], met.index
    operands: Any = a.values, range(len(a.variables)), b.values, list(map(label, b.variables))
    return variables, np.asarray(np.einsum(*operands, list(map(label, variables))))


def _sum_of_products(a: Tensor, b: Tensor, pairing: Pairing, terms: int) -> tuple[list[int], Floats]:
    gone, both, only_a, only_b = pairing.gone, pairing.both, pairing.only_a, pairing.only_b
    if terms == 1 or (pairing.size(both) > 64 >= terms * pairing.size(only_a + only_b)):  # too small for BLAS
        x, y, variables = pairing.crossed(a, b)
        return variables, x.values * y.values if terms == 1 else np.einsum("k...,k...->...", x.values, y.values)
    if a.variables[-1] in gone:  # copying is quick when the last axis stays last
        right = a.arranged(both, only_a, gone).values.swapaxes(1, 2)
    else:
        right = a.arranged(both, gone, only_a).values
    left = b.arranged(both, only_b, gone).values
    total = left[:, :, :BLOCK] @ right[:, :BLOCK]
    for start in range(BLOCK, terms, BLOCK):
        total += left[:, :, start : start + BLOCK] @ right[:, start : start + BLOCK]
    return both + only_b + only_a, total


def _contracted_wide(a: Tensor, b: Tensor, pairing: Pairing, budget: Budget) -> Tensor:
    """Scale each sum by the largest exponent among its terms."""
    x, y, variables = pairing.crossed(a, b)
    top = largest_sums(x.exponent, y.exponent, budget)
    total, blocks = np.zeros(top.shape), 0
    for block in _blocks(x.values, y.values, budget):
        total += shifted(x.values[block] * y.values[block], x.exponent[block] + y.exponent[block] - top).sum(0)
        blocks += 1
    roundings = a.roundings + b.roundings + min(len(x.values), BLOCK) + blocks + 1
    return wide(variables, pairing.result(variables, total), pairing.result(variables, top), roundings)


def largest_sums(x: Any, y: Any, budget: Budget) -> Any:
    """The maximum of x + y over the first axis."""
    top = x[0] + y[0]
    for block in _blocks(x[1:], y[1:], budget):
        sums = x[1:][block] + y[1:][block]
        np.maximum(top, sums[0] if len(sums) == 1 else sums.max(0), out=top)
    return top


def _blocks(x: Any, y: Any, budget: Budget) -> Iterator[slice]:
    """Runs of the first axis, short enough that broadcasting them takes no more room than BLOCK or the result."""
    step = max(1, BLOCK // math.prod(map(max, x.shape[1:], y.shape[1:])))
    for start in range(0, len(x), step):
        budget.poll()
        yield slice(start, start + step)
