"""Other states for the variables, with the same Z. See proofs/calculus.md."""

from dataclasses import replace

import numpy as np

from certify.arrays import Floats, Ints, outer, runs, starts_of
from certify.errors import require
from certify.kernel.arguments import indices, require_length
from certify.kernel.arithmetic.elementary import LN2, LOG_ERROR, log_near
from certify.kernel.arithmetic.floats import magnitude, up
from certify.kernel.bounds import Bounds
from certify.kernel.goal import EQUAL, Goal, step
from certify.kernel.model import FactorGraph
from certify.kernel.model.factors import Factors
from certify.kernel.steps.basic import on_tables
from certify.kernel.support import restricted, surviving


@step
def prune(goal: Goal, rounds: int, mirror: int | None = None) -> Goal:
    """Drops the states that so many rounds rule out, after holding the spin `mirror` of a symmetric model at +1."""
    goal, graph = on_tables(goal)
    allowed = surviving(graph, rounds, mirror, goal.budget)
    if allowed.all():
        return goal
    return goal._then(restricted(graph, allowed)[0], EQUAL if mirror is None else Bounds.of(LN2))


@step
def recode(goal: Goal, counts: Ints, origins: Ints) -> Goal:
    """Gives each variable so many new states. `origins` has the old state for each, and copies share its weight."""
    (goal, graph), budget = on_tables(goal), goal.budget
    require_length(counts := indices(counts, np.size(origins) + 1, "counts").copy(), graph.n, "counts")
    require_length(origins := np.asarray(origins), int(counts.sum()), "origins")
    require(np.all(counts >= graph.states), "`counts` must not drop a state")
    entries = np.multiply.reduceat(counts[graph.scopes].astype(float), graph.scope_starts[:-1]).sum()
    budget.demand(memory=(held := 16 * entries + 64 * (len(origins) + len(graph.scopes))), work=entries)
    old = indices(origins, graph.states.repeat(counts), "origins") + starts_of(graph.states)[:-1].repeat(counts)
    copies, first = np.bincount(old, minlength=graph.states.sum()), starts_of(counts)
    require(copies.all(), "`origins` must name every old state")

    def copied(part: Factors) -> Floats:
        lengths = counts[part.scopes]
        sizes = np.multiply.reduceat(lengths, part.scope_starts[:-1])
        budget.poll()
        budget.demand(memory=held + 48 * (sizes.sum() + lengths.sum()))
        moves = part.strides.repeat(lengths) * origins[runs(first[part.scopes], lengths)]
        return part.values[outer(np.add, moves, lengths, part.arities) + part.table_starts[:-1].repeat(sizes)]

    grown = np.flatnonzero(counts > graph.states)
    logs = log_near(np.arange(1.0, copies.max(initial=1) + 1))[copies[old[runs(first[grown], counts[grown])]] - 1]
    slack = up(LOG_ERROR * magnitude(np.maximum.reduceat(logs, starts_of(counts[grown])[:-1])))
    arities, scopes = np.append(graph.arities, np.ones_like(grown)), np.append(graph.scopes, grown)
    values = np.concatenate((*map(copied, graph.parts()), -logs))
    return goal._then(FactorGraph(counts, arities, scopes, values, graph.offset, slack))


@step
def binary(goal: Goal) -> Goal:
    """Writes each variable of 2ᵏ states as k bits, with the leading digit first. The tables stay as they are."""
    goal, graph = on_tables(goal)
    bits = bits_of(graph.states)
    require(np.all(graph.states == 1 << bits), "every number of states must be a power of two")
    first, arities = starts_of(bits), np.add.reduceat(bits[graph.scopes], graph.scope_starts[:-1])
    goal.budget.demand(memory=32 * (first[-1] + arities.sum()))
    scopes = runs(first[graph.scopes], bits[graph.scopes])
    return goal._viewed(replace(graph, states=np.full(first[-1], 2), arities=arities, scopes=scopes))


@step
def settle(goal: Goal) -> Goal:
    """Removes the variables that have one state, and renumbers the others in order."""
    goal, graph = on_tables(goal)
    free = graph.states > 1
    return goal._viewed(replace(graph, states=graph.states[free], scopes=(np.cumsum(free) - 1)[graph.scopes]))


def bits_of(states: Ints) -> Ints:
    """The number of binary digits that each variable is written in."""
    return np.frexp(states - 1)[1].astype(np.int64)
