"""The best state so far and the best bound on the largest log weight, with the solvers that improve each."""

import math
import threading
from contextlib import suppress

import numpy as np

from certify.arrays import Ints
from certify.errors import OutOfTime, Rejected
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.model.problem import Problem
from certify.kernel.questions.map import Map, ceiling, log_weight, sharpened
from certify.kernel.questions.maximum import maximum
from certify.rules.sdp import Sdp
from certify.solvers import exact, mini_bucket
from certify.solvers.annealing import annealed_states, incidence
from certify.solvers.ledger import EXACT_WIDTH, Ledger
from certify.solvers.relaxations.dual import afford
from certify.solvers.relaxations.low_rank import sdp_diagonal

COLDNESS = 30.0
"""log Z over the scale exceeds the largest energy by at most the entropy over the scale. The scale makes that so
many times smaller than the gap: colder loses less, but the solvers converge more slowly."""

PATIENCE = 100
"""So many runs of annealing in a row without a gain end it."""


class PeakSearch:
    def __init__(self, problem: Problem, checking: Budget) -> None:
        self.model, self._checking = problem.model, checking
        self.entropy = max(1.0, float(np.log(self.model.states).sum()))
        self.size = max(float(self.model.as_factors.largest_terms.sum()), 1e-50)
        self.coldest = 100 * self.entropy / (EXACT_WIDTH * self.size)
        self.best: tuple[Ints | None, Bounds] = None, ZERO
        self.bound, self.gap, self._lock = (Map(), math.inf), math.inf, threading.Lock()
        self.offer_ledger(Ledger(self.model.scaled(self.coldest), Budget()), self.coldest)
        if (anchor := problem.anchor) is not None:
            self._offer(anchor.state)

    def settled(self) -> bool:
        return self.gap <= EXACT_WIDTH * max(1.0, self.size)

    def cold_scale(self) -> float:
        """At which a bound on log Z is worth having."""
        return min(COLDNESS * self.entropy / min(self.gap, self.size / 10), self.coldest)

    def max_sum(self, budget: Budget) -> None:
        tree, _ = exact.planned(self.model, budget, "maximum")
        bounds, state = maximum(self.model, tree, budget)
        self._offer(state, Map(tree=tree), bounds.upper)
        self.gap = 0.0

    def anneal(self, budget: Budget) -> None:
        record, stale = -math.inf, 0
        with suppress(OutOfTime):
            for state, energy in annealed_states(incidence(self.model), budget):
                stale += 1
                if energy > record:
                    record, stale = energy, 0
                    self._offer(state.copy())
                if stale == PATIENCE or self.settled():
                    return

    def relax(self, budget: Budget) -> None:
        spins = self.model.as_ising
        if spins is not None:
            afford(spins.n, budget, products=30)
            ledger = Ledger(self.model.scaled(self.coldest), self._checking)
            ledger.submit("sdp", Sdp(self.coldest * sdp_diagonal(spins, budget.within(budget.remaining / 2))))
            self.offer_ledger(ledger, self.coldest)

    def split(self, budget: Budget) -> None:
        with suppress(Rejected):
            for proof, state in mini_bucket.peaks(self.model, budget):
                self._offer(state, Map(buckets=proof), proof.peak(self.model.as_factors, budget))

    def offer_ledger(self, ledger: Ledger, scale: float) -> None:
        proofs = [] if ledger.upper.proof is None else [ledger.upper.proof]
        self._offer(None, Map(scale=scale, proofs=proofs), ceiling(ledger.bounds, scale))

    def _offer(self, state: Ints | None, statement: Map | None = None, upper: float = math.inf) -> None:
        """Keep the state if it is the best so far, and the statement if the bound that it proves is."""
        weight = ZERO if state is None else log_weight(self.model, state)
        with self._lock:
            if weight.lower > self.best[1].lower:
                self.best = state, weight
            if statement is not None and upper < self.bound[1]:
                self.bound = statement, upper
            weight, upper = self.best[1], self.bound[1]
            self.gap = 0.0 if upper == -math.inf else sharpened(self.model, weight, upper) - weight.lower
