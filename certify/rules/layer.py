"""Sum out spins that are not neighbours, however many neighbours each has, under a product law for the others.

See proofs/layer.md.
"""

import math
from typing import Any, cast

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import require_distinct
from certify.kernel.arithmetic.elementary import LN2, exp, exp_series, log_2cosh
from certify.kernel.arithmetic.floats import UNIT, gamma
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.passes.laws import probabilities
from certify.rules.mean_field import MeanField
from certify.rules.rule import IsingRule

PI = Interval.outward(math.pi, math.pi)
SQUARINGS, WIDEST_ANGLE = 6, 22.0
MOST_WAVES = 1000
WAVE_ERROR = 2**14 * UNIT
"""In a mean cosine, for each leg and each multiple of the frequency."""


class Layer(IsingRule, frozen=True, tag="layer"):
    summed: Ints
    shares: Ints  # for each other spin, in order
    frequency: float  # the waves have its odd multiples
    waves: int

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        require_distinct(self.summed, model.n, "summed")
        require(0 <= self.waves <= MOST_WAVES and 1e-6 <= self.frequency <= 10, "the waves are out of range")
        budget.demand(memory=200 * (len(model.pairs) + model.n))
        kept = np.ones(model.n, bool)
        kept[self.summed] = False
        require(np.all(kept[model.pairs].any(axis=1)), "the summed spins must not be neighbours")
        inside, number = kept[model.pairs].all(axis=1), np.cumsum(kept) - 1
        rest = Ising(number[model.pairs[inside]], model.couplings[inside], model.fields[kept], model.offset, 0.0)
        laws, means = probabilities(self.shares, rest.states), np.ones(model.n)
        means[kept] = laws[1::2] - laws[::2]

        # The local field of a summed spin is Σ weight·spin over its legs. Its own field is a leg whose spin is +1.
        i, j = model.pairs[~inside].T
        centres = np.concatenate((self.summed, np.where(kept[i], j, i)))
        legs = np.argsort(centres, kind="stable")
        weights = np.concatenate((model.fields[self.summed], model.couplings[~inside]))[legs]
        means = means[np.concatenate((self.summed, np.where(kept[i], i, j)))][legs]
        counts = np.bincount(centres, minlength=model.n)[~kept]
        gains = np.fmax(_at_mean(weights, means, counts).lo, self._by_waves(weights, means, counts, budget).lo)
        return MeanField(self.shares).bound(rest, budget) + Bounds(lower=float(Interval.of(gains).sum().lo))

    def _by_waves(self, weights: Floats, means: Floats, counts: Ints, budget: Budget) -> Interval:
        """Its lower ends are below E ln 2cosh of each local field, or NaN."""
        starts, angles = starts_of(counts)[:-1], self.frequency * weights
        small = np.where(np.abs(angles) <= WIDEST_ANGLE, angles, np.nan) / 2**SQUARINGS
        turn: Any = exp_series(cast(Floats, 1j * small))
        for _ in range(SQUARINGS):
            turn = turn * turn
        step, total = turn * turn, LN2 + np.zeros(len(counts))
        for odd in range(1, 2 * self.waves, 2):
            budget.poll()
            cosine = np.multiply.reduceat(turn.real + 1j * (means * turn.imag), starts).real
            growth = exp(PI * self.frequency * (odd / 2))
            total += (1 - Interval.around(cosine, WAVE_ERROR * odd * counts)) * 4 / (odd * (growth - 1 / growth))
            turn = turn * step
        return total


def _at_mean(weights: Floats, means: Floats, counts: Ints) -> Interval:
    """ln 2cosh of each mean local field, which by Jensen's inequality is a lower bound too."""
    starts = starts_of(counts)[:-1]
    error = gamma(4 * int(counts.max(initial=0))) * (1 + np.add.reduceat(np.abs(weights), starts))
    return log_2cosh(Interval.around(np.add.reduceat(weights * means, starts), error))
