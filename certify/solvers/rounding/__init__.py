"""`rounding`: the Gaussian whose signs give the best lower bound, by ascents from many starts."""

import numpy as np

from certify.arrays import Floats
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.solvers import mean_field
from certify.solvers.descent import minimise
from certify.solvers.ledger import Ledger
from certify.solvers.reduction import mirrored
from certify.solvers.relaxations.dual import afford
from certify.solvers.rounding.ascent import Ascent

CHECKING = 20
"""The checker takes as long as about so many evaluations."""

SWEEPS = 100
PATIENCE = 12
"""So many restarts in a row without a gain end the search."""


def solve(ledger: Ledger, budget: Budget) -> None:
    ledger = mirrored(ledger)
    model = ledger.model.as_ising
    if model is None or model.n == 0:
        return
    afford(model.n, budget, products=40)
    law = mean_field.best_law(ledger)
    if law.magnetisations is None and budget.remaining > 3 * budget.machine.seconds_to_load_kernels:
        # On a ledger of its own, because the user may have asked for `rounding` alone.
        warm_up = Ledger(model, ledger.budget)
        mean_field.solve(warm_up, budget.within(budget.remaining / 5))
        if law.magnetisations is None:  # unless another lane has found some since
            law.magnetisations = mean_field.best_law(warm_up).magnetisations
    means = np.zeros(model.n) if law.magnetisations is None else law.magnetisations
    restarts = ledger.memo.kept(Ascents, lambda: Ascents(model))
    while not ledger.settled and (ascent := restarts.current(means, budget)):
        search = budget.within(budget.remaining - min(CHECKING * ascent.seconds, budget.remaining / 2))
        ascent.point = minimise(ascent.evaluate, ascent.point, search, tolerance=2e-6 * model.n, steps=300)
        if restarts.record(ascent, converged=search.remaining > 0):
            ledger.submit("rounding", ascent.witness())
        if search.remaining == 0:
            return


class Ascents:
    """An ascent is dear, so each starts from the best of many cheap solutions. The second starts from zero."""

    def __init__(self, model: Ising) -> None:
        self.model, self.random = model, np.random.default_rng(0)
        self.strength = np.bincount(model.pairs.ravel(), np.repeat(model.couplings**2, 2), model.n)
        self.unfinished: Ascent | None = None
        self.least, self.stale, self.count = np.inf, 0, 0

    def current(self, mean_field: Floats, budget: Budget) -> Ascent | None:
        if self.unfinished is None and self.stale < min(PATIENCE, 2 + self.model.n // 5):
            means = 0 * mean_field if self.count == 1 else self._screened(mean_field, budget)
            # Loosely held spins go first: their z is then the source of the fluctuations that the others follow.
            self.unfinished = Ascent(self.model, np.lexsort((self.strength, np.abs(means).round(3))), means)
            self.count += 1
        return self.unfinished

    def record(self, ascent: Ascent, converged: bool) -> bool:
        """Whether this is the best so far."""
        gain = self.least - ascent.point.value
        if converged:
            self.unfinished, self.stale = None, 0 if gain > 1e-4 * self.model.n else self.stale + 1
        self.least = min(self.least, ascent.point.value)
        return gain > 0

    def _screened(self, mean_field: Floats, budget: Budget) -> Floats:
        """Mean field with half of Onsager's correction, which is about what the loadings will gain."""
        n, couplings, fields = self.model.n, self.model.matrix(), self.model.fields
        reaction = couplings**2 / (1 + couplings**2) / 2
        starts = int(np.clip(budget.speeds.flops * min(budget.remaining / 20, 0.2) / (4 * SWEEPS * n * n), 1, 200))
        means = np.outer(np.linspace(1, 0, starts), mean_field) + self.random.normal(0, 0.3, (starts, n))
        means = np.clip(means, -1, 1)
        for _ in range(SWEEPS):
            means += 0.4 * (np.tanh(fields + means @ couplings - means * ((1 - means**2) @ reaction)) - means)
        means = np.vstack((means, mean_field))
        variances, chances = 1 - means**2, np.clip([(1 + means) / 2, (1 - means) / 2], 1e-300, 1)
        terms = means * (fields + means @ couplings / 2) + variances * (variances @ reaction) / 4
        return means[np.argmax(np.sum(terms - np.sum(chances * np.log(chances), axis=0), axis=1))]
