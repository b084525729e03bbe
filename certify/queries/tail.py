"""`certify.tail`: Chernoff bounds, with the tilt found by a golden-section search."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import msgspec
import numpy as np

from certify.checker.question import require_law
from certify.checker.statements.tail import Chance, Tail
from certify.errors import InputError
from certify.formats.observations import read_vector
from certify.model import Ising
from certify.model.instance import Instance
from certify.queries.session import Methods, Session, outcome
from certify.solvers.ledger import Ledger

STATISTICS = ("magnetisation", "energy")
GOLDEN = (math.sqrt(5) - 1) / 2
REACH = 7.0
"""Tilts are sinh(u) over a rough standard deviation of the statistic, with |u| up to this."""

TRIALS, EXACT_TRIALS = 12, 26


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
    session = Session(model, time_limit, memory, methods, executor)
    instance, question = session.instance, _question(statistic, at_least, at_most)
    question.tilted(instance)  # so that a bad question is refused before any time is spent
    whole = session.proved(instance.model, session.remaining / 4, "lower")
    require_law(whole.bounds)
    tried: list[tuple[float, Tail, Ledger]] = []

    def exponent(tilt: float, seconds: float) -> float:
        trial = msgspec.structs.replace(question, tilt=tilt)
        ledger = session.proved(trial.tilted(instance), seconds, "upper", like=tried[-1][2] if tried else whole)
        value = trial.exponent(instance, whole.bounds, ledger.bounds)
        tried[:] = [min([*tried, (value, trial, ledger)], key=lambda entry: entry[0])]
        return value

    spread, seconds = _spread(question, instance), 0.6 * session.remaining / TRIALS
    has_zeros = question.statistic == "energy" and np.any(instance.base.as_factors.values == -np.inf)
    least = -math.asinh(instance.beta * spread) if has_zeros else -REACH  # beta must stay positive then

    def at(u: float) -> float:
        return exponent(math.sinh(u) / spread, seconds) if session.remaining > 0 or not tried else math.inf

    _golden_section(at, max(least, -REACH), REACH, EXACT_TRIALS if whole.settled else TRIALS)
    if not tried[0][2].settled and session.remaining > 0:
        exponent(tried[0][1].tilt, session.remaining)
    _, question, tilted = tried[0]
    return session.answered(question, [outcome(whole), outcome(tilted)])


def _question(statistic: Any, at_least: float | None, at_most: float | None) -> Tail:
    thresholds = {side: x for side, x in (("at_least", at_least), ("at_most", at_most)) if x is not None}
    if len(thresholds) != 1:
        raise InputError("give one threshold: either at least or at most")
    side: Any
    ((side, threshold),) = thresholds.items()
    if not isinstance(statistic, str):
        return Tail("linear", side, float(threshold), read_vector(statistic, "weights"))
    if statistic not in STATISTICS:
        raise InputError(f"unknown statistic {statistic!r}; choose from {', '.join(STATISTICS)}, or give weights")
    return Tail("energy" if statistic == "energy" else "magnetisation", side, float(threshold))


def _spread(question: Tail, instance: Instance) -> float:
    """About the statistic's standard deviation at beta = 0."""
    base = instance.base
    if question.statistic == "energy":
        terms = np.append(base.couplings, base.fields) if isinstance(base, Ising) else base.largest_terms
    else:
        terms = np.ones(base.n) if question.weights is None else question.weights
    spread = float(np.linalg.norm(terms))
    return spread if spread > 1e-50 else 1.0


def _golden_section(function: Callable[[float], float], low: float, high: float, trials: int) -> None:
    """Evaluate a function with one minimum ever closer to it."""
    left, right = high - GOLDEN * (high - low), low + GOLDEN * (high - low)
    at_left, at_right = function(left), function(right)
    for _ in range(trials - 2):
        if at_left < at_right:
            high, right, at_right = right, left, at_left
            at_left = function(left := high - GOLDEN * (high - low))
        else:
            low, left, at_left = left, right, at_right
            at_right = function(right := low + GOLDEN * (high - low))
