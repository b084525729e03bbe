"""A function of many spins as a product of matrices, and what each change costs. See proofs/calculus.md."""

import math
from collections.abc import Callable

import numpy as np

from certify.arrays import Floats
from certify.errors import require
from certify.kernel.arithmetic.floats import UNIT
from certify.kernel.budget import Budget

MOST_SPINS = 2**15
LARGEST_STEP = 300.0
"""The most that the tables of one step may add up to in size, so that their weights neither overflow nor underflow."""

WIDEST_CENTRE = 10
LARGEST_BOND = 512
FLOOR = 1e-140
"""More than all the underflows of one operation, and of the squares in its norm, can add up to."""


class Chain:
    """2^exponent times the product of the matrices in `left`, the tensor `centre`, and those in `right`.

    The centre has an axis for each of `spins`, between one for the bond to each side. A side lists (spin, matrix),
    the outermost first. A matrix has orthonormal columns for its inner bond, and a row for each state of its outer
    bond and its spin. Each operation returns the distance in norm, before the factor 2^exponent and a safety factor,
    between the function that it leaves and the one that it should.
    """

    def __init__(self, places: list[int]) -> None:
        self.places = places
        self.left: list[tuple[int, Floats]] = []
        self.right: list[tuple[int, Floats]] = []
        self.spins: list[int] = []
        self.centre: Floats = np.ones((1, 1))
        self.exponent = 0

    def cover(self, wanted: set[int], propose: Callable[[Floats], Floats], budget: Budget) -> float:
        """Make the centre the part of the chain that the wanted spins span."""
        distance, places = 0.0, self.places
        for sign in (1, -1):
            span = [sign * places[spin] for spin in wanted]
            while True:
                if self.spins and sign * places[self.spins[0]] < min(span):
                    budget.poll()
                    distance += self.emit_left(propose)
                elif self.right and sign * places[self.right[-1][0]] <= max(span):
                    distance += self.absorb_right()
                else:
                    break
            self.mirror()
        return distance

    def mirror(self) -> None:
        self.left, self.right, self.spins, self.centre = self.right, self.left, self.spins[::-1], self.centre.T

    def absorb_right(self) -> float:
        """Take the nearest spin on the right into the centre."""
        self._require_room()
        (spin, matrix), shape = self.right.pop(), self.centre.shape
        product, error = _product(matrix, self.centre.reshape(-1, shape[-1]).T)
        self.centre = product.reshape(-1, 2, product.shape[1]).T.reshape(*shape[:-1], 2, -1)
        self.spins.append(spin)
        return error

    def emit_left(self, propose: Callable[[Floats], Floats]) -> float:
        """Move the centre's first spin to the left, in whatever basis is proposed."""
        shape = self.centre.shape
        whole = self.centre.reshape(2 * shape[0], -1)
        basis = propose(whole)
        require(basis.shape[:-1] == (len(whole),) and 1 <= basis.shape[1] <= LARGEST_BOND, "a basis is misshapen")
        rank = basis.shape[1]
        require(_norm(basis.T @ basis - np.eye(rank)) <= 2.0**-21, "a basis is not orthonormal")
        rest = basis.T @ whole
        product, error = _product(basis, rest)
        self.left.append((self.spins.pop(0), basis))
        self.centre = rest.reshape(rank, *shape[2:])
        return error + _norm(whole - product)

    def insert(self, spin: int, tables: list[tuple[tuple[int, ...], Floats]], finished: list[int]) -> float:
        """Add a spin to the centre, multiply by tables that come from `exp_near`, and sum over the finished spins."""
        self._require_room()
        self.spins.insert(at := sum(self.places[other] < self.places[spin] for other in self.spins), spin)
        states = dict(zip(self.spins, np.indices((2,) * len(self.spins)), strict=True))
        weights = np.ones((2,) * len(self.spins))
        for scope, table in tables:
            weights *= table[tuple(states[other] for other in scope)]
        terms = np.expand_dims(self.centre, 1 + at) * weights[None, ..., None]
        axes = tuple(1 + self.spins.index(other) for other in finished)
        self.centre, self.spins = terms.sum(axes), [other for other in self.spins if other not in finished]
        roundings = 9 * len(tables) + 2 ** len(axes)
        return roundings * UNIT * _norm(np.abs(terms).sum(axes)) + FLOOR

    def rescale(self) -> float:
        """Bring the largest entry of the centre to just below 1."""
        shift = math.frexp(np.abs(self.centre).max())[1]
        self.centre, self.exponent = np.ldexp(self.centre, -shift), self.exponent + shift
        return FLOOR

    def _require_room(self) -> None:
        require(len(self.spins) < WIDEST_CENTRE, "the spins of one step are too far apart in the chain")


def _norm(array: Floats) -> float:
    return math.sqrt(np.vdot(array, array))


def _product(a: Floats, b: Floats) -> tuple[Floats, float]:
    return a @ b, len(b) * UNIT * _norm(np.abs(a) @ np.abs(b)) + FLOOR
