"""ESTIMATES of the marginals, from sum-product and from the log-determinant optimum. Nothing here is proved."""

from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.errors import InputError
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph, Model
from certify.solvers.incidence import Tables
from certify.solvers.relaxations.cuts import SEPARATORS
from certify.solvers.relaxations.dual import Dual, afford
from certify.solvers.relaxations.spectral import UNIFORM_RADII, optimise

STEPS = (0.5,) * 150 + (0.2,) * 350 + (0.05,) * 2500
"""The share of the way that the log messages move in each sweep. Short steps calm oscillations."""

SETTLED_MESSAGES = 1e-7
SETTLED_MOMENTS = 1e-3


@dataclass(frozen=True)
class Estimate:
    marginals: Floats  # for each variable, for each state, laid end to end
    log_z: float  # the Bethe value or the relaxation's, in plain floats
    converged: bool
    moments: Floats | None = None  # log-determinant only: E x̃x̃ᵀ, where x̃ is the spins followed by a 1


def sum_product(model: Model, budget: Budget, start: Floats | None = None) -> Estimate:
    """Loopy belief propagation, exact on forests. When time is up it returns what it has, as not converged.

    `start` is laid out like the marginals: the logarithm of every first message to each variable.
    """
    graph = model.as_factors
    if graph.offset == -np.inf:
        raise InputError("no state has positive weight, so there are no marginals")
    budget.demand(memory=80.0 * float(graph.arities @ graph.sizes) + 40.0 * float(graph.states.sum()))
    wiring = _Wiring(graph)
    messages = np.zeros(len(wiring.targets)) if start is None else start[wiring.targets]
    converged = False
    for step in STEPS:
        change = wiring.replies(messages) - messages
        messages = messages + step * change
        converged = bool(np.all(np.abs(change) <= SETTLED_MESSAGES * (1 + np.abs(messages))))
        if converged or budget.remaining == 0:
            break
    beliefs = wiring.beliefs(messages)
    variable_sums = _log_sums(beliefs, graph.states)
    degrees = np.bincount(graph.scopes, minlength=graph.n)
    bethe = _log_sums(wiring.table_beliefs(messages), graph.sizes).sum() + (1 - degrees) @ variable_sums
    return Estimate(np.exp(beliefs - variable_sums.repeat(graph.states)), float(graph.offset + bethe), converged)


class _Wiring:
    """Messages go from tables to variables, and lie end to end: for each place in a scope, for each state."""

    def __init__(self, graph: FactorGraph) -> None:
        tables, self.lengths = Tables.of(graph), graph.states[graph.scopes]
        self.targets, self.state_count = runs(tables.first_state[graph.scopes], self.lengths), tables.first_state[-1]
        # A wire joins a table entry to the message for the state that it gives one of its variables.
        sizes = graph.sizes[tables.owners]
        place = runs(0 * sizes, sizes)
        state = place // tables.strides.repeat(sizes) % self.lengths.repeat(sizes)
        ends = starts_of(self.lengths)[:-1].repeat(sizes) + state
        order = np.argsort(ends, kind="stable")
        self.ends, self.entries = ends[order], (graph.table_starts[tables.owners].repeat(sizes) + place)[order]
        self.wires = np.bincount(ends, minlength=len(self.targets))
        # A finite stand-in for log 0 that no state can make up for, so that messages can be subtracted.
        self.values = np.maximum(graph.values, -100 - 2 * graph.largest_terms.sum() - np.log(graph.states).sum())

    def beliefs(self, messages: Floats) -> Floats:
        return np.bincount(self.targets, messages, self.state_count).astype(np.float64)

    def table_beliefs(self, messages: Floats) -> Floats:
        return self.values + np.bincount(self.entries, self._cavities(messages)[self.ends], len(self.values))

    def replies(self, messages: Floats) -> Floats:
        replies = _log_sums(self.table_beliefs(messages)[self.entries], self.wires) - self._cavities(messages)
        return replies - _log_sums(replies, self.lengths).repeat(self.lengths)

    def _cavities(self, messages: Floats) -> Floats:
        return self.beliefs(messages)[self.targets] - messages


def _log_sums(logs: Floats, lengths: Ints) -> Floats:
    """ln Σ exp over each run."""
    starts = lengths.cumsum() - lengths
    peaks = np.maximum.reduceat(logs, starts)
    return peaks + np.log(np.add.reduceat(np.exp(logs - peaks.repeat(lengths)), starts))


def logdet_means(model: Model, budget: Budget, inequalities: str | None = "pairwise") -> Estimate:
    """The mean parameters at the optimum of Wainwright and Jordan's relaxation, by default with their inequalities."""
    spins = model.as_ising
    if spins is None:
        raise InputError("the log-determinant estimate is for binary pairwise models without zeros")
    afford(spins.n, budget, products=12)
    dual = Dual(spins, UNIFORM_RADII)
    optimise(dual, budget, SEPARATORS.get(inequalities), scale=1.0)
    moments = dual.optimum().moments
    converged = budget.remaining > 0 and bool(np.all(np.abs(moments.diagonal() - 1) < SETTLED_MOMENTS))
    marginals = (1 + np.outer(np.clip(moments[-1, :-1], -1, 1), [-1, 1]).ravel()) / 2
    return Estimate(marginals, float(spins.offset + dual.point.value), converged, moments)
