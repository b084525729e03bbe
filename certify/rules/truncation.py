"""A lower bound from spins whose means are clipped Gaussians, as in the O(log χ) theorem. See proofs/truncation.md."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic import scalar
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.rules.rule import IsingRule

TERMS = 32
"""Of the series for a pair's moment. The tail is charged."""


class Truncation(IsingRule, frozen=True, tag="truncation"):
    """Both fields cover the spins, and then the extra spin that carries the fields."""

    colours: Ints
    vectors: Floats  # the first coordinate of every vector, then the second, and so on

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        order, (pairs, weights) = model.n + 1, model.lifted_terms
        i, j = pairs.T
        require_length(self.colours, order, "colours")
        require(np.all(self.colours[i] != self.colours[j]), "two coupled spins have the same colour")
        require(self.vectors.size % order == 0, "`vectors` must have as many coordinates for each spin")
        budget.demand(memory=200.0 * (len(i) + order), work=20.0 * len(i) * (self.vectors.size // order + TERMS))

        dots, squares = Interval.of(np.zeros(len(i))), Interval.of(np.zeros(order))
        for coordinate in map(Interval.of, self.vectors.reshape(-1, order)):
            budget.poll()
            dots, squares = dots + coordinate[i] * coordinate[j], squares + coordinate.square()
        require(np.all((squares.lo > 0) & (squares.hi < np.inf)), "every vector must be finite and not zero")
        rho = (dots / (squares[i] * squares[j]).sqrt()).clip(-1.0, 1.0)

        series, tail, entropy = clipped_normal(len(np.unique(self.colours)))
        moments, square = tail * Interval(np.array(-1.0), np.array(1.0)), rho.square()
        for coefficient in reversed(series):
            budget.poll()
            moments = moments * square + coefficient
        return Bounds(lower=float(((moments * rho * weights).sum() + entropy * model.n + model.offset).lo))


def clipped_normal(colours: int) -> tuple[list[Interval], Interval, Interval]:
    """For m = g/T clipped to ±1, with T² = 2 ln k + 2: a₁², a₃², …, the sum of the rest, and (1 − E m²)·ln 2."""
    square = 2 * scalar.log(colours) + 2
    t = scalar.sqrt(square)
    inside, density = 2 * scalar.normal_cdf(t) - 1, scalar.normal_pdf(t)
    second_moment = (inside - 2 * t * density) / square + 1 - inside
    series, weight = [inside**2 / square], 4 * density**2 / square
    even, odd = scalar.real(1), t  # Hermite polynomials at T, of degrees j − 3 and j − 2
    for j in range(3, 2 * TERMS, 2):
        weight /= j * (j - 1)
        series.append(weight * odd**2)
        even = t * odd - (j - 2) * even
        odd = t * even - (j - 1) * odd
    *series, tail, entropy = (
        Interval.outward(*scalar.to_floats(x))
        for x in (*series, second_moment - sum(series), (1 - second_moment) * scalar.log(2))
    )
    return series, tail, entropy
