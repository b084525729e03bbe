"""A lower bound from spins whose means are clipped Gaussians. See proofs/paper-steps.md."""

import numpy as np

from certify.arrays import Floats
from certify.errors import require
from certify.kernel.arithmetic import scalar
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.goal import Goal, step
from certify.kernel.steps.basic import on_spins

TERMS = 32
"""Of the series for a pair's moment. The tail is charged."""


@step
def clipped_means(goal: Goal, vectors: Floats, colours: int) -> None:
    """`vectors` has a column for each lifted spin. The number of colours only sets where the means are clipped."""
    goal, model = on_spins(goal)
    order, (pairs, weights) = model.n + 1, model.lifted_terms
    (i, j), vectors = pairs.T, np.asarray(vectors, np.float64)
    require(vectors.shape[1:] == (order,) and 1 <= colours <= order, "`vectors` or `colours` does not fit")
    goal.budget.demand(memory=200.0 * (len(i) + order), work=20.0 * len(i) * (len(vectors) + TERMS))

    dots, squares = Interval.of(np.zeros(len(i))), Interval.of(np.zeros(order))
    for coordinate in map(Interval.of, vectors):
        goal.budget.poll()
        dots, squares = dots + coordinate[i] * coordinate[j], squares + coordinate.square()
    require(np.all((squares.lo > 0) & (squares.hi < np.inf)), "every vector must be finite and not zero")
    rho = (dots / (squares[i] * squares[j]).sqrt()).clip(-1.0, 1.0)

    series, tail, entropy = clipped_normal(int(colours))
    moments, square = tail * Interval(np.array(-1.0), np.array(1.0)), rho.square()
    for coefficient in reversed(series):
        goal.budget.poll()
        moments = moments * square + coefficient
    goal._close(Bounds(lower=float(((moments * rho * weights).sum() + entropy * model.n + model.offset).lo)))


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
