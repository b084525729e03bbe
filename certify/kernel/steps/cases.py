"""Z as a sum or a product of the Z of smaller models. See proofs/calculus.md."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from certify.arrays import Ints, runs, starts_of
from certify.errors import require
from certify.kernel.arguments import indices, require_length
from certify.kernel.arithmetic.elementary import exp, log
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.goal import Goal, step
from certify.kernel.model import FactorGraph, Ising, Model

ProveCase = Callable[[int, Goal], object]
"""Takes steps on the case with this number."""


@step
def split(goal: Goal, variable: int, prove: ProveCase) -> None:
    """One case for each state of the variable."""
    require(type(variable) is int and 0 <= variable < goal.model.n, "the variable to split on does not exist")
    model = replace(goal.model, slack=0.0)
    cases = (model.conditioned(np.array([variable]), np.array([state])) for state in range(model.states[variable]))
    goal._close(log_sum(_proved(goal, cases, prove)))


@step
def product(goal: Goal, labels: Ints, count: int, prove: ProveCase) -> None:
    """One case for each of `count` pieces that no factor joins. `labels` gives the piece of each variable."""
    offset = goal.model.offset
    goal._close(sum(_proved(goal, pieces_of(goal.model, labels, count), prove), Bounds(offset, offset)))


def _proved(goal: Goal, cases: Iterable[Model], prove: ProveCase) -> list[Bounds]:
    found = []
    for number, model in enumerate(cases):
        prove(number, case := Goal(model, goal.budget, goal._log))
        found.append(case.bounds)
    return found


def log_sum(parts: list[Bounds]) -> Bounds:
    """Bounds on log Σ Zᵢ from bounds on each log Zᵢ."""

    def enclosed(logs: list[float]) -> Interval:
        if math.isinf(peak := max(logs)):
            return Interval.of(peak)
        return log(exp(Interval.of([value for value in logs if value > -math.inf]) - peak).sum()) + peak

    return Bounds(float(enclosed([p.lower for p in parts]).lo), float(enclosed([p.upper for p in parts]).hi))


def pieces_of(model: Model, labels: Ints, count: int) -> Iterator[Model]:
    """Each with its variables renumbered in order, and with no offset and no slack."""
    require_length(labels := np.array(labels), model.n, "labels")
    indices(labels, count, "labels")
    if isinstance(model, Ising):
        arities, scopes = np.full(len(model.pairs), 2), model.pairs.ravel()
    else:
        arities, scopes = model.arities, model.scopes
    factor_labels = labels[scopes[starts_of(arities)[:-1]]]
    require(np.all(labels[scopes] == np.repeat(factor_labels, arities)), "a factor joins two pieces")
    number = np.empty(model.n, np.int64)
    for variables, factors in zip(_members(labels, count), _members(factor_labels, count), strict=True):
        number[variables] = np.arange(len(variables))
        if isinstance(model, Ising):
            yield Ising(number[model.pairs[factors]], model.couplings[factors], model.fields[variables], 0.0, 0.0)
        else:
            scope = number[scopes[runs(model.scope_starts[factors], arities[factors])]]
            values = model.values[runs(model.table_starts[factors], model.sizes[factors])]
            yield FactorGraph(model.states[variables], arities[factors], scope, values, 0.0, 0.0)


def _members(labels: Ints, count: int) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=count)))[:count]
