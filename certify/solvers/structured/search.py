"""Trying one plan after another, each made from the marginals of the one before."""

import math
from typing import NamedTuple

import numpy as np

from certify.arrays import Floats
from certify.errors import TooLarge
from certify.kernel.budget import Budget
from certify.solvers.ledger import Ledger
from certify.solvers.mean_field import restarts_of
from certify.solvers.structured.ascent import LawAscent
from certify.solvers.structured.planning import LawPlanner, LawStyle

NARROW = 8
"""Up to this width, making a plan costs more than running it."""
EXPLORING = 0.45
"""The share of the time that goes to narrow plans."""
PATIENCE = 25
CLOSE = 0.3
"""Trials in one basin differ by about so many nats."""
THAW, BLUR = 0.015, 0.4
"""How far marginals are drawn towards uniform while exploring, for the plan and for the first laws. The plan then
leaves room for frozen clusters to flip, and the laws let them."""


class LawTrial(NamedTuple):
    value: float
    marginals: Floats
    style: LawStyle


class LawSearch:
    def __init__(self, ledger: Ledger, marginals: Floats) -> None:
        self.ledger, self.model, self.random = ledger, ledger.model.as_factors, np.random.default_rng(0)
        self.planner, self.proved, self.exact = LawPlanner(self.model), -math.inf, False
        self.narrow = LawTrial(-math.inf, marginals, LawStyle())  # the best at the width for exploring
        self.starts = restarts_of(ledger)
        self.settling = math.inf  # about what a new basin gains from its second plan
        self.planning = self.running = 0.0  # the seconds that the parts of the last trial took

    def run(self, budget: Budget, widest: float) -> None:
        width = min(widest, max(NARROW, 2 * math.log2(self.model.states.max())))
        self.planning = self.running = 0.0
        self._explore(width, budget, budget.within(EXPLORING * budget.remaining))
        self._widen(width, widest, budget)

    @property
    def _done(self) -> bool:
        return self.exact or self.ledger.settled

    def _explore(self, width: float, budget: Budget, window: Budget) -> None:
        """Go on from the best trial while that gains, and otherwise try a new basin."""
        stale, due = 0, 2.0
        while stale < PATIENCE and not self._done and window.remaining > self.planning + self.running:
            best = self.narrow
            if due > 0:
                trial = self._try(best.marginals, width, best.style.varied(self.random), budget, thawed=True)
                due = 2.0 if trial.value > best.value + CLOSE else due - 1
            else:
                trial = self._try(self._new_start(window), width, best.style, budget, thawed=True)
                if trial.value > best.value - self.settling and not self._done:
                    second = self._try(trial.marginals, width, best.style, budget, thawed=True)
                    self.settling, trial = 1.2 * abs(second.value - trial.value), second
                due = min((best.value - trial.value) / 10 - 0.5, PATIENCE)  # where they fall far short, seldom
            stale = 0 if trial.value > best.value + 1e-3 else stale + 1
            if trial.value > best.value:
                self.narrow = trial

    def _new_start(self, budget: Budget) -> Floats:
        """The best product law found in about the time of one trial."""
        laws = self.starts.laws(budget.within(1.5 * (self.planning + self.running)))
        return max(laws, key=lambda found: found[0], default=(0.0, self.narrow.marginals))[1]

    def _widen(self, width: float, widest: float, budget: Budget) -> None:
        """A wider plan takes about twice as long for each unit of width."""
        best, stale = self.narrow, 0
        while stale < PATIENCE and not self._done:
            room = (budget.remaining - 1.5 * self.planning) / (1.3 * self.running + 1e-3)
            if room < 0.5 and best.value > -math.inf:
                return
            step = math.floor(math.log2(max(room, 0.5)))
            width = min(widest, max(0, width + (min(step - 2, 3) if step > 3 else step)))
            try:
                trial = self._try(best.marginals, width, best.style, budget)
            except TooLarge:
                widest = width - 1
                if widest < 0:
                    return
                continue
            stale = 0 if trial.value > best.value + 1e-3 else stale + 1
            best = max(best, trial, key=lambda trial: trial.value)

    def _try(self, marginals: Floats, width: float, style: LawStyle, budget: Budget, thawed: bool = False) -> LawTrial:
        start = budget.now()
        to_uniform = thawed * (np.repeat(1 / self.model.states, self.model.states) - marginals)
        plan = self.planner.plan(marginals + THAW * to_uniform, width, style, self.random, budget)
        ascent = LawAscent(self.model, plan, marginals + BLUR * to_uniform, budget)
        planned = budget.now()
        checking = (planned - start) / 3  # the checker lays out the tables again
        ascent.climb(1e-5 * len(plan.law_scopes) + 1e-3, budget.within(budget.remaining - checking))
        self.planning, self.running = planned - start, ascent.seconds
        if ascent.value > self.proved:
            self.ledger.submit("mean-field", ascent.proof())
            self.proved = ascent.value
        self.exact = not plan.law_scopes
        return LawTrial(ascent.value, ascent.marginals, style)
