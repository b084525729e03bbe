"""`certify.tail`: Chernoff bounds, with the tilt found by a golden-section search."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import msgspec
import numpy as np

from certify.errors import InputError
from certify.formats.instance import Instance
from certify.formats.observations import read_vector
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.questions.question import require_law
from certify.kernel.questions.tail import Chance, Tail
from certify.queries.session import Methods, Session, outcome
from certify.solvers import mean_field
from certify.solvers.ledger import Ledger

STATISTICS = ("magnetisation", "energy")
GOLDEN = (math.sqrt(5) - 1) / 2
REACH = 7.0
"""Tilts are sinh(u) over a rough standard deviation of the statistic, with |u| up to this."""

MANY, SOME, FEW = 26, 12, 4
"""Trials: where log Z is exact and quick; of mean field, for a guess; and of upper bounds around that guess."""

DOUBT = (0.2, 1.5)
"""The best tilt is sought between these multiples of the guess."""


def tail(
    model: Any,
    statistic: Any = "magnetisation",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    time_limit: float = 10.0,
    memory: float = 2.0,
    methods: Methods = (),
    executor: Executor | None = None,
) -> Chance:
    """Bound the probability that the statistic is `at_least`, or is `at_most`, a threshold.

    The statistic is "magnetisation" (the sum of the spins), "energy", or the weights a of Σ aᵢxᵢ.
    """
    with Session(model, time_limit, memory, methods, executor) as session:
        question = _question(session.instance, statistic, at_least, at_most)
        question.tilted(session.instance)  # so that a bad question is refused before any time is spent
        before = session.remaining
        whole = session.proved(session.instance.model, before / 4, "lower")
        require_law(whole.bounds)
        search = _TiltSearch(session, question, whole)
        with session.interruptible():
            # The first is the slowest.
            search.run(quick=whole.settled and MANY * (before - session.remaining) < 2 * session.remaining)
        session.notes += [] if search.tilted.settled else session.advisor.remedies(session.setbacks)
        return session.answered(search.question, [outcome(whole), outcome(search.tilted)])


class _TiltSearch:
    """Holds the best tilt so far, with the proofs about its model."""

    def __init__(self, session: Session, question: Tail, whole: Ledger) -> None:
        self.session, self.instance, self.whole = session, session.instance, whole
        self.question, self.exponent = question, math.inf
        self.tilted = Ledger(question.tilted(self.instance), Budget())
        has_zeros = question.statistic == "energy" and np.any(self.instance.base.as_factors.values == -np.inf)
        self.least = -self.instance.beta if has_zeros else -math.inf  # zeros have no negative power

    def run(self, quick: bool) -> None:
        session = self.session
        if quick:
            self.over_all_tilts(self.proved_exponent, session.remaining / 10, MANY)
        else:
            guess = self.over_all_tilts(self.guessed_exponent, session.remaining / 8 / SOME, SOME)
            seconds = session.remaining / 2 / FEW
            low, high = sorted(guess * factor for factor in DOUBT)
            _golden_section(lambda tilt: self.proved_exponent(tilt, seconds), low, high, FEW)
        if not self.tilted.settled:
            self.proved_exponent(self.question.tilt, session.remaining, last=True)

    def over_all_tilts(self, exponent: Callable[[float, float], float], seconds: float, trials: int) -> float:
        spread = _spread(self.question, self.instance)
        least = max(-REACH, math.asinh(self.least * spread))
        return (
            math.sinh(_golden_section(lambda u: exponent(math.sinh(u) / spread, seconds), least, REACH, trials))
            / spread
        )

    def proved_exponent(self, tilt: float, seconds: float, last: bool = False) -> float:
        if self.session.remaining == 0:
            return math.inf
        trial = msgspec.structs.replace(self.question, tilt=max(tilt, self.least))
        like = None if last else self.tilted if self.tilted.settled else self.whole
        ledger = self.session.proved(trial.tilted(self.instance), seconds, "upper", like)
        exponent = trial.exponent(self.instance, Bounds(0.0, 0.0), ledger.bounds)  # Z itself is common to all
        if exponent < self.exponent:
            self.question, self.exponent, self.tilted = trial, exponent, ledger
        return exponent

    def guessed_exponent(self, tilt: float, seconds: float) -> float:
        """By mean field, which takes a small part of the time of an upper bound."""
        if self.session.remaining == 0:
            return math.inf
        ledger = Ledger(msgspec.structs.replace(self.question, tilt=tilt).tilted(self.instance), self.session.budget)
        self.session.run("guessing the tilt", lambda budget: mean_field.solve(ledger, budget), seconds)
        log_z = ledger.bounds.lower if ledger.bounds.lower > -math.inf else ledger.bounds.upper
        return log_z - tilt * self.question.threshold


def _question(instance: Instance, statistic: Any, at_least: float | None, at_most: float | None) -> Tail:
    thresholds = {side: x for side, x in (("at_least", at_least), ("at_most", at_most)) if x is not None}
    if len(thresholds) != 1:
        raise InputError("give one threshold: either at least or at most")
    side: Any
    ((side, threshold),) = thresholds.items()
    if not isinstance(statistic, str):
        return Tail("linear", side, float(threshold), read_vector(statistic, "weights", instance))
    if statistic not in STATISTICS:
        raise InputError(f"unknown statistic {statistic!r}; choose from {', '.join(STATISTICS)}, or give weights")
    return Tail("energy" if statistic == "energy" else "magnetisation", side, float(threshold)).as_meant_for(instance)


def _spread(question: Tail, instance: Instance) -> float:
    """About the statistic's standard deviation at beta = 0."""
    base = instance.base
    if question.statistic == "energy":
        terms = np.append(base.couplings, base.fields) if isinstance(base, Ising) else base.largest_terms
    else:
        terms = np.ones(instance.n) if question.weights is None else question.weights
    spread = float(np.linalg.norm(terms))
    return spread if spread > 1e-50 else 1.0


def _golden_section(function: Callable[[float], float], low: float, high: float, trials: int) -> float:
    """About where a function with one minimum has it."""
    left, right = high - GOLDEN * (high - low), low + GOLDEN * (high - low)
    at_left, at_right = function(left), function(right)
    for _ in range(trials - 2):
        if at_left < at_right:
            high, right, at_right = right, left, at_left
            at_left = function(left := high - GOLDEN * (high - low))
        else:
            low, left, at_left = left, right, at_right
            at_right = function(right := low + GOLDEN * (high - low))
    return left if at_left < at_right else right
