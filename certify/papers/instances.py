"""Tiny models and distributions, enumerated exactly, on which the general theorems are tested.

They use nothing from the solvers, so that the audit stands by itself.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np

from certify.kernel.arithmetic.scalar import Real, exp, hull, log, real, sqrt
from certify.papers.expressions import Number

State: TypeAlias = tuple[int, ...]
Law: TypeAlias = dict[State, Number]
Matrix: TypeAlias = Sequence[Sequence[Number]]


def states(n: int) -> list[State]:
    return list(itertools.product((-1, 1), repeat=n))


def pairs(n: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n), 2))


def subsets(n: int) -> list[State]:
    return [subset for size in range(n + 1) for subset in itertools.combinations(range(n), size)]


def monomial(x: State, subset: Iterable[int]) -> int:
    return math.prod(x[i] for i in subset)


def normalised(weights: Law) -> Law:
    total = sum(weights.values())
    return {x: weight / total for x, weight in weights.items()}


def random_law(n: int, seed: int) -> Law:
    draw = random.Random(seed)
    return normalised({x: Fraction(draw.randint(1, 9) ** 3) for x in states(n)})


def laws() -> Iterator[tuple[str, int, Law]]:
    """Positive laws with rational probabilities, each with its name and its number of spins."""
    return ((f"law {seed} on {n} spins", n, random_law(n, seed)) for n in (2, 3, 4) for seed in range(3))


def expect(law: Law, function: Callable[[State], Number]) -> Number:
    return sum(p * function(x) for x, p in law.items())


def moment(law: Law, *subset: int) -> Number:
    return expect(law, lambda x: monomial(x, subset))


def covariance(law: Law, n: int) -> Matrix:
    return [[moment(law, i, j) - moment(law, i) * moment(law, j) for j in range(n)] for i in range(n)]


def marginal(law: Law, *subset: int) -> Law:
    total: Law = {}
    for x, p in law.items():
        part = tuple(x[i] for i in subset)
        total[part] = total.get(part, 0) + p
    return total


def shannon(law: Law) -> Real:
    return -sum(p * log(p) for p in law.values() if p != 0)


def pivots(matrix: Matrix, shift: Number = 0) -> list[Number]:
    """The diagonal that Gaussian elimination leaves of matrix + shift·I. Their product is the determinant."""
    rows = [[entry + shift * (i == j) for j, entry in enumerate(row)] for i, row in enumerate(matrix)]
    found = []
    while rows:
        (pivot, *top), *rest = rows
        found.append(pivot)
        if pivot == 0 and any(top):
            return [*found, -1]  # a symmetric matrix with such a row is indefinite
        ratios = [entry / pivot if pivot != 0 else 0 for entry in top]
        rows = [[entry - row[0] * ratio for entry, ratio in zip(row[1:], ratios, strict=True)] for row in rest]
    return found


def semidefinite(matrix: Matrix) -> bool:
    """Exactly, for a symmetric matrix of rationals."""
    return all(pivot >= 0 for pivot in pivots([[Fraction(entry) for entry in row] for row in matrix]))


def log_det(matrix: Matrix, shift: Number = 0) -> Real:
    return log(math.prod(pivots(matrix, shift)))


@dataclass(frozen=True)
class WholeCouplings:
    """The energy Σ J_ij x_i x_j, where each J_ij is `scale` times a whole number."""

    name: str
    n: int
    weights: dict[tuple[int, int], int]
    scale: Fraction = Fraction(1)

    def weigh(self, pair_moment: Callable[[int, int], Number]) -> Number:
        return self.scale * sum(weight * pair_moment(i, j) for (i, j), weight in self.weights.items())

    def energy(self, x: State) -> Fraction:
        return self.weigh(lambda i, j: x[i] * x[j])

    @cached_property
    def levels(self) -> dict[Fraction, int]:
        """How many states have each energy."""
        x = np.array(states(self.n)).T
        totals = sum(weight * x[i] * x[j] for (i, j), weight in self.weights.items())
        return {self.scale * level: count for level, count in Counter(np.asarray(totals).tolist()).items()}

    def log_z(self, beta: Number = 1) -> Real:
        return log(sum(count * exp(beta * level) for level, count in self.levels.items()))

    def gibbs(self) -> Law:
        return normalised({x: exp(self.energy(x)) for x in states(self.n)})

    @cached_property
    def colours(self) -> int:
        """How many colours greedy colouring uses."""
        colour: list[int] = []
        for j in range(self.n):
            taken = {colour[i] for i in range(j) if self.weights.get((i, j))}
            colour.append(min(set(range(self.n)) - taken))
        return max(2, len(set(colour)))

    @cached_property
    def _couplings(self) -> np.ndarray:
        upper = np.array([[self.weights.get((i, j), 0) for j in range(self.n)] for i in range(self.n)])
        return upper + upper.T

    @cached_property
    def _vectors(self) -> np.ndarray:
        """Nearly optimal unit vectors for the relaxation, by coordinate ascent."""
        vectors = np.random.default_rng(0).standard_normal((self.n, self.n))
        for i in list(range(self.n)) * 100:
            pull = self._couplings[i] @ vectors + vectors[i] / 2
            vectors[i] = pull / np.linalg.norm(pull)
        return vectors

    def correlations(self) -> Matrix:
        """A nearly optimal correlation matrix: the cosines between whole-number vectors."""
        whole = np.rint(self._vectors * 10**7).astype(np.int64)
        gram = (whole @ whole.T).tolist()
        return [[dot / sqrt(gram[i][i] * gram[j][j]) for j, dot in enumerate(row)] for i, row in enumerate(gram)]

    @cached_property
    def _dual_value(self) -> Fraction:
        """Σy/2 for some y with Diag(y) − J ⪰ 0, which is confirmed in rationals."""
        y = ((self._couplings @ self._vectors) * self._vectors).sum(axis=1)
        y -= np.linalg.eigvalsh(np.diag(y) - self._couplings)[0]
        millionths = np.ceil(y * 10**6 + 1).astype(np.int64)
        if not semidefinite((np.diag(millionths) - self._couplings * 10**6).tolist()):
            raise ArithmeticError(f"{self.name}: the dual point is not feasible")
        return self.scale * Fraction(int(millionths.sum()), 2 * 10**6)

    def relaxation(self) -> Real:
        """Encloses R, the largest Σ J_ij X_ij over correlation matrices X."""
        matrix = self.correlations()
        return hull(self.weigh(lambda i, j: matrix[i][j]), real(self._dual_value))


def _complete(n: int, weight: Callable[[int, int], int]) -> dict[tuple[int, int], int]:
    return {(i, j): weight(i, j) for i, j in pairs(n)}


def _random_model(n: int, scale: str, least: int) -> WholeCouplings:
    draw = random.Random(f"{n} {scale}")
    name = f"{n} spins, random J from {least}·{scale} to 9·{scale}"
    return WholeCouplings(name, n, _complete(n, lambda i, j: draw.randint(least, 9)), Fraction(scale))


NAMED = [
    WholeCouplings("K3, J = -1", 3, _complete(3, lambda i, j: -1)),
    WholeCouplings("C5, J = -2", 5, dict.fromkeys([(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)], -2)),
    WholeCouplings("C4, J = (-1, 1, 1, 1)", 4, {(0, 1): -1, (1, 2): 1, (2, 3): 1, (0, 3): 1}),
    WholeCouplings("K10, J = -1", 10, _complete(10, lambda i, j: -1)),
    WholeCouplings("K10, J = 0.2", 10, _complete(10, lambda i, j: 1), Fraction(1, 5)),
    WholeCouplings("K13, J = quadratic character", 13, _complete(13, lambda i, j: 1 if pow(j - i, 6, 13) == 1 else -1)),
]
SMALL = [_random_model(n, scale, -9) for n in (3, 5) for scale in ("0.01", "0.1", "2")]
FERROMAGNETS = [_random_model(n, scale, 1) for n in (2, 5) for scale in ("0.01", "0.1", "2")]
MODELS = NAMED + SMALL + FERROMAGNETS
