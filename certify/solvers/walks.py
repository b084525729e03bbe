"""How far to walk from each variable, for bounds on marginals."""

from functools import partial
from typing import Any

import numpy as np

from certify.arrays import Floats
from certify.errors import OutOfTime, TooLarge
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.budget import Budget
from certify.kernel.questions.marginals import Laws
from certify.machine.lanes import in_lanes

NARROW = 1e-9
FIRST_CUTOFF, DEEPENING = 0.25, 8.0


class Walks:
    """Rounds of ever longer walks. Each law keeps the cutoff that gave its narrowest bounds."""

    def __init__(self, laws: Laws) -> None:
        self.laws, self.cutoff, self.seconds = laws, FIRST_CUTOFF * DEEPENING, [0.0, 0.0]  # of the last two rounds
        self.widths = widths_of(laws, laws.known)
        self.open, self.losses = self.widths > NARROW, np.zeros(len(laws.sizes), np.int64)
        self.best: tuple[Floats, Interval] = np.zeros(len(laws.sizes)), laws.blank()
        self.walker: Any = None

    def deepen(self, budget: Budget) -> None:
        from certify.kernel.questions.walks import Walker  # it loads Numba

        while self.open.any() and self.cutoff > NARROW**2:
            start, found = budget.now(), self.laws.blank()
            cutoff = self.cutoff / DEEPENING ** self._steps(budget.remaining)
            try:
                self.walker = self.walker or Walker.of(self.laws.model.as_factors, budget)
                walk = partial(self.laws.walk, self.walker, cutoff * self.open, found, budget)
                in_lanes(walk, budget.machine.cores, "walks")
            except (OutOfTime, TooLarge):
                return
            finally:
                self._keep(found, cutoff)
            self.cutoff, self.seconds = cutoff, [self.seconds[1], budget.now() - start]

    def _steps(self, remaining: float) -> float:
        """One step deeper or, if the round after it would not fit, as many as will fill the time."""
        before, last = self.seconds
        growth = np.clip(last / before, 2.0, 2 * DEEPENING) if before > 0.02 else DEEPENING
        if last * growth * (1 + growth) < remaining or before == 0:
            return 1.0
        return float(np.clip(np.log(0.8 * remaining / last + 1e-9) / np.log(growth), 0.25, 2.0))

    def _keep(self, found: Interval, cutoff: float) -> None:
        widths, (cutoffs, best) = widths_of(self.laws, found), self.best
        better = widths < self.widths  # a law that was not reached has NaN, and neither wins nor loses
        self.losses = np.where(better, 0, self.losses + (widths >= self.widths))
        self.widths, taken = np.fmin(widths, self.widths), better.repeat(self.laws.sizes)
        best = Interval(np.where(taken, found.lo, best.lo), np.where(taken, found.hi, best.hi))
        self.best = np.where(better, cutoff, cutoffs), best
        self.open &= (self.widths > NARROW) & (self.losses < 3)


def widths_of(laws: Laws, bounds: Interval) -> Floats:
    return np.maximum.reduceat(bounds.hi - bounds.lo, laws.starts[:-1])
