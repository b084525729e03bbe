"""A pairwise model with any numbers of states, written on spins. See proofs/paper-steps.md.

The states of all variables are numbered end to end. Each state but the first of its variable gets a spin.
"""

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.errors import require
from certify.kernel.arguments import indices, reals, require_length
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.floats import magnitude, sum_up
from certify.kernel.arithmetic.intervals import product
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import ABOVE, Goal, step
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.model.terms import totals_by
from certify.kernel.steps.basic import on_tables
from certify.kernel.steps.squares import as_factor, excess, lifted


@step
def encode(goal: Goal, fillers: Floats, pairs: Ints, multipliers: Floats) -> Goal:
    """Leads to the spins, whose Z is no smaller."""
    goal, graph = on_tables(goal)
    return goal._then(_encoded(graph, fillers, pairs, multipliers, goal.budget), ABOVE)


@step
def encoded_ceiling(goal: Goal, fillers: Floats, pairs: Ints, multipliers: Floats, factor: Floats) -> None:
    """Squares bound the energy of the spins, and the states are counted as they were before the encoding."""
    goal, graph = on_tables(goal)
    spins = _encoded(graph, fillers, pairs, multipliers, goal.budget)
    factor = as_factor(factor, spins, goal.budget)
    ceiling = log(graph.states).sum() + excess(lifted(spins), factor, goal.budget) + spins.offset + spins.slack
    goal._close(Bounds(upper=float(ceiling.hi)))


def _encoded(graph: FactorGraph, fillers: Floats, pairs: Ints, multipliers: Floats, budget: Budget) -> Ising:
    """Every state of positive weight has its own state of these spins, with an energy that is no smaller."""
    require(np.all(graph.arities <= 2), "the rule is for models whose factors have at most two variables")
    count, zeros = int(graph.states.sum()), graph.values == -np.inf
    budget.demand(memory=170.0 * count**2 + 80.0 * len(graph.values), work=8.0 * count**3)
    fillers = reals(fillers, (int(zeros.sum()),), "fillers")
    multipliers = reals(multipliers, (np.size(multipliers),), "multipliers")
    require_length(pairs, 2 * len(multipliers), "pairs")
    p, q = indices(pairs, count, "pairs").reshape(-1, 2).T
    variable = np.repeat(np.arange(graph.n), graph.states)
    exclusive = (variable[p] == variable[q]) & (p != q)
    require(np.all((multipliers >= 0) | exclusive), "states that can hold together have a negative multiplier")

    values = graph.values.copy()
    values[zeros] = fillers
    rows, columns = np.hstack((entry_states(graph), (p, q)))
    weights, error = totals_by(rows * count + columns, np.append(values, multipliers), count**2)
    affine = indicators(graph.states)
    half = product(weights.reshape(count, count), affine)
    form = product(affine.T, half.mid)
    slack = sum_up(error, magnitude(half.radius), magnitude(form.radius))

    terms, n = form.mid, count - graph.n
    i, j = np.nonzero(~np.eye(n, dtype=bool))
    sites, fields = np.tile(np.arange(n), 2), np.append(terms[n, :n], terms[:n, n])
    constants = np.append(terms.diagonal(), graph.offset)
    return Ising.of_terms(n, np.column_stack((i, j)), terms[i, j], sites, fields, constants, slack)


def entry_states(graph: FactorGraph) -> Ints:
    """Two rows: the states that each table entry gives to the first variable of its scope, and to the last."""
    first, last = (graph.scopes[at].repeat(graph.sizes) for at in (graph.scope_starts[:-1], graph.scope_starts[1:] - 1))
    row, column = np.divmod(runs(0 * graph.sizes, graph.sizes), graph.states[last])
    starts = starts_of(graph.states)
    return np.array([starts[first] + np.where(first == last, column, row), starts[last] + column])


def indicators(states: Ints) -> Floats:
    """P, exactly, such that (Px̃)ₛ is 1 if state s holds and 0 if not. x̃ is the spins followed by a 1."""
    firsts, spins = starts_of(states)[:-1], np.arange(states.sum() - len(states))
    affine = np.zeros((states.sum(), len(spins) + 1))
    affine[:, -1] = 0.5
    affine[runs(firsts + 1, states - 1), spins] = 0.5
    affine[firsts, -1] = (3 - states) / 2
    affine[firsts.repeat(states - 1), spins] = -0.5
    return affine
