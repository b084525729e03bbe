"""Trying one plan after another, each made from the marginals of the one before."""

import math
import time
from typing import NamedTuple

import numpy as np

from certify.arrays import Floats
from certify.checker.budget import Budget
from certify.errors import TooLarge
from certify.solvers.ledger import Ledger
from certify.solvers.mean_field import restarts_of
from certify.solvers.structured.ascent import Ascent
from certify.solvers.structured.planning import Planner, Style

NARROW = 8
"""Up to this width, making a plan costs more than running it."""
EXPLORING = 0.5
"""The share of the time that goes to narrow plans."""
PATIENCE = 25
THAWS = (0.03, 0.1, 0.2)


class Trial(NamedTuple):
    value: float
    marginals: Floats
    style: Style


class Search:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.model, self.random = ledger, ledger.model.as_factors, np.random.default_rng(0)
        self.planner, self.proved, self.exact = Planner(self.model), -math.inf, False
        self.narrow = Trial(-math.inf, ledger.memo["marginals"], Style())  # the best at the width for exploring
        self.starts = restarts_of(ledger)
        self.planning = self.running = 0.0  # the seconds that the parts of the last trial took

    def run(self, budget: Budget, widest: float) -> None:
        width = min(widest, max(NARROW, 2 * math.log2(self.model.states.max())))
        self._explore(width, budget, budget.within(EXPLORING * budget.remaining))
        self._widen(width, widest, budget)

    @property
    def _done(self) -> bool:
        return self.exact or self.ledger.settled

    def _explore(self, width: float, budget: Budget, window: Budget) -> None:
        """Shake the best trial loose and let it settle again, and now and then start from a new state."""
        stale, due = 0, 0.0
        while stale < PATIENCE and not self._done and window.remaining > self.planning + self.running:
            start, best = self.narrow.marginals, self.narrow
            style = best.style.varied(self.random)
            fresh = due <= 0 and best.value > -math.inf
            if fresh:
                start = self._new_start(window)
            due -= 1
            trial = self._try(start, width, style._replace(thaw=self.random.choice(THAWS)), budget)
            if not self._done:
                trial = self._try(trial.marginals, width, style, budget)
            if fresh:
                due = min(best.value - trial.value, PATIENCE)  # new states that fall far short are seldom worth it
            stale = 0 if trial.value > best.value + 1e-3 else stale + 1
            if trial.value > best.value:
                self.narrow = trial

    def _new_start(self, budget: Budget) -> Floats:
        """The best product law found in about the time of one trial."""
        laws = self.starts.laws(budget.within(self.planning + self.running))
        return max(laws, key=lambda found: found[0], default=(0.0, self.narrow.marginals))[1]

    def _widen(self, width: float, widest: float, budget: Budget) -> None:
        """A wider plan takes about twice as long for each unit of width."""
        best, stale = self.narrow, 0
        while stale < PATIENCE and not self._done:
            room = (budget.remaining - 2 * self.planning) / (self.running + 1e-3)
            if room < 0.3 and best.value > -math.inf:
                return
            step = math.floor(math.log2(max(room, 0.3) / 1.3))
            width = min(widest, max(0, width + (min(step - 2, 3) if step > 3 else min(step, 2))))
            try:
                trial = self._try(best.marginals, width, best.style, budget)
            except TooLarge:
                widest = width - 1
                if widest < 0:
                    return
                continue
            stale = 0 if trial.value > best.value + 1e-3 else stale + 1
            best = max(best, trial, key=lambda trial: trial.value)

    def _try(self, marginals: Floats, width: float, style: Style, budget: Budget) -> Trial:
        start = time.monotonic()
        plan = self.planner.plan(marginals, width, style, self.random, budget)
        ascent = Ascent(self.model, plan, marginals, budget)
        planned = time.monotonic()
        ascent.climb(1e-5 * len(plan.law_scopes) + 1e-3, budget)
        self.planning, self.running = planned - start, time.monotonic() - planned
        if ascent.value > self.proved:
            self.ledger.submit("mean-field", ascent.proof())
            self.proved = ascent.value
        self.exact = not plan.law_scopes
        return Trial(ascent.value, ascent.marginals, style)
