"""The two forms of a model, and the bound that needs no witness."""

import math

import numpy as np

from certify.errors import Rejected
from certify.kernel.arithmetic.elementary import LN2, log
from certify.kernel.arithmetic.floats import TINY, gamma, magnitude, sum_up, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.goal import Goal, step
from certify.kernel.model import FactorGraph, Ising


@step
def on_spins(goal: Goal) -> tuple[Goal, Ising]:
    if (spins := goal.model.as_ising) is None:
        raise Rejected("the rule is for binary pairwise models without zeros")
    return goal._viewed(spins), spins


@step
def on_tables(goal: Goal) -> tuple[Goal, FactorGraph]:
    return goal._viewed(tables := goal.model.as_factors), tables


@step
def trivial(goal: Goal) -> None:
    """log Z is the log of the number of states, plus something between the mean energy and the largest."""
    model = goal.model
    if isinstance(model, Ising):
        spread = Bounds(0.0, magnitude(model.couplings)) + Bounds(0.0, magnitude(model.fields))
        return goal._close(Bounds.of(LN2 * model.n + model.offset) + spread)
    peaks = np.maximum.reduceat(model.values, model.table_starts[:-1])
    if model.offset == -math.inf or np.any(peaks == -np.inf):
        return goal._close(ZERO)
    mean = float(mean_of_tables(model).lo) if np.all(model.values > -np.inf) else -math.inf
    largest = float(Interval.of(peaks).sum().hi)
    return goal._close(Bounds.of(log(model.states).sum() + model.offset) + Bounds(mean, largest))


def mean_of_tables(model: FactorGraph) -> Interval:
    """The mean of their sum under the uniform law, if they hold no zeros."""
    means = np.add.reduceat(model.values, model.table_starts[:-1]) / model.sizes
    error = sum_up(up(gamma(int(model.sizes.max(initial=0))) * magnitude(model.largest_terms)), len(means) * TINY)
    return Interval.of(means).sum() + Interval.around(0.0, error)
