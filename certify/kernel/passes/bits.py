"""Writing variables with many states in binary. See proofs/incomplete.md."""

import numpy as np

from certify.arrays import Floats, Ints, outer, runs, starts_of
from certify.errors import require
from certify.kernel.arithmetic.elementary import LN2_NEAREST
from certify.kernel.arithmetic.floats import UNIT, sum_up
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph


def bits_of(states: Ints) -> Ints:
    """The number of binary digits that each variable is written in."""
    return np.frexp(states - 1)[1].astype(np.int64)


def in_bits(graph: FactorGraph, budget: Budget) -> FactorGraph:
    """A model on binary variables with the same Z, to within its own slack, which does not include the graph's.

    A code that is too large for its variable is read without its leading digit, and the two codes that then stand
    for one state get half the weight each.
    """
    require(np.all(graph.values > -np.inf), "the rule is for models without zeros")
    if np.all(graph.states == 2):
        return FactorGraph(graph.states, graph.arities, graph.scopes, graph.values, graph.offset, 0.0)
    states, bits = graph.states, bits_of(graph.states)
    first_bit, arities = starts_of(bits), np.add.reduceat(bits[graph.scopes], graph.scope_starts[:-1])
    held = 16 * np.ldexp(1.0, arities).sum() + 80 * (np.ldexp(1.0, bits).sum() + len(graph.scopes) + arities.sum())
    budget.demand(memory=held)

    def state_of(code: Ints, variable: Ints) -> Ints:
        return np.where(code < states[variable], code, code - (1 << bits[variable]) // 2)

    def recoded(part: FactorGraph) -> Floats:
        codes = 1 << bits[part.scopes]
        counts = np.multiply.reduceat(codes, part.scope_starts[:-1])
        budget.poll()
        budget.demand(memory=held + 48 * (counts.sum() + codes.sum()))
        moves = np.repeat(part.strides, codes) * state_of(runs(0 * codes, codes), np.repeat(part.scopes, codes))
        return part.values[outer(np.add, moves, codes, part.arities) + np.repeat(part.table_starts[:-1], counts)]

    padded = np.flatnonzero(states < 1 << bits)
    codes = 1 << bits[padded]
    variable = np.repeat(padded, codes)
    state, half = state_of(runs(0 * codes, codes), variable), np.repeat(codes // 2, codes)
    twice = (state < half) & (state + half >= states[variable])
    variables = np.concatenate((graph.scopes, padded))
    return FactorGraph(
        np.full(first_bit[-1], 2),
        np.concatenate((arities, bits[padded])),
        runs(first_bit[variables], bits[variables]),
        np.concatenate((*map(recoded, graph.parts()), -LN2_NEAREST * twice)),
        graph.offset,
        sum_up(len(padded) * UNIT),
    )
