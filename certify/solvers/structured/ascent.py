"""Improving the laws of one plan. A forward and a backward pass make one round of exact coordinate ascent."""

import math

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.machine.jit import inner, kernel
from certify.rules.programs import NO_LAW, Program, program_of
from certify.rules.structured import Structured
from certify.solvers.mean_field import NEGLIGIBLE, shares_of
from certify.solvers.structured.forward import added_inputs, exp_below, locate, run, tables_of
from certify.solvers.structured.planning import LawPlan

STRIDE = 1.5
"""Steps overshoot by this factor for as long as that gains."""
PENALTIES = (6.0, 12.0, 30.0, 100.0, 1e3, 1e5, 1e8)
"""Zeros stand in as these energies at first, since the laws that the ascent starts from do not avoid them."""
MOST_ROUNDS = 30
BYTES_PER_ENTRY = 20
ROUND = 2.8
"""The cost of a round, in forward passes."""


class LawAscent:
    def __init__(self, model: FactorGraph, plan: LawPlan, marginals: Floats, budget: Budget) -> None:
        """Every law starts as its variable's marginal, whatever the context."""
        self.model, (self.order, self.law_scopes) = model, plan
        arities = np.array([len(scope) for scope in self.law_scopes], np.int64)
        scopes = np.array([u for scope in self.law_scopes for u in scope], np.int64)
        self.program = program_of(model, self.order, arities, scopes, budget)
        budget.demand(memory=BYTES_PER_ENTRY * self.program.table_starts[-1])
        self.averaged = np.array([scope[-1] for scope in self.law_scopes], np.int64)
        sizes = np.diff(self.program.table_starts)[len(model.arities) :][: len(self.averaged)]
        owners = np.repeat(self.averaged, sizes // model.states[self.averaged])
        self.lengths, self.first_state = model.states[owners], starts_of(model.states)
        self.laws = marginals[runs(self.first_state[owners], self.lengths)]
        self.marginals, self.value = marginals.copy(), -math.inf
        self.passes: list[float] = []  # the seconds that each forward pass took

    @property
    def seconds(self) -> float:
        """What the climb took, not counting any compiling."""
        return ROUND * len(self.passes) * min(self.passes)

    def climb(self, tolerance: float, budget: Budget) -> None:
        """Until a round gains less than `tolerance`, or there is no time for another round and a check."""
        values, count = self.model.values, len(self.laws)
        tables = tables_of(self.program, values, self.laws)
        beliefs, laws = np.empty_like(tables), tables[len(values) : len(values) + count]
        penalties = PENALTIES if count and np.any(values == -np.inf) else ()
        stride = 1.0 if penalties else STRIDE
        for penalty in (*penalties, *[math.inf] * MOST_ROUNDS):
            start = budget.now()
            tables[: len(values)] = np.where(values == -np.inf, -penalty, values)
            value = float(run(self.program, tables, budget).sum())
            gain = value - self.value
            self.passes.append(budget.now() - start)
            if penalty == math.inf:
                if gain > 0:
                    self.value, self.laws = value, laws.copy()
                if gain < 0 and stride > 1:
                    stride = 1.0
                elif not gain > tolerance or budget.remaining < (ROUND + 2) * min(self.passes) or not count:
                    return
            _backward(self.program, tables, beliefs, self.marginals, self.first_state, count, stride)

    def proof(self) -> Structured:
        contexts = [scope[:-1] for scope in self.law_scopes]
        return Structured(
            self.order,
            self.averaged,
            np.array([len(context) for context in contexts], np.int64),
            np.array([u for context in contexts for u in context], np.int64),
            shares_of(self.laws, self.lengths),
        )


@kernel
def _backward(
    p: Program, tables: Floats, beliefs: Floats, marginals: Floats, first_state: Ints, law_entries: int, stride: float
) -> None:
    """Work out the law of each table's variables, last step first, and give each averaged variable its best law."""
    end = len(p.variables)
    while end > 0:
        first, v = end - 1, p.variables[end - 1]
        while first > 0 and p.variables[first - 1] == v:
            first -= 1
        for output in range(p.first_output + first, p.first_output + end):
            if p.scope_starts[output] == p.scope_starts[output + 1]:
                beliefs[p.table_starts[output]] = 1.0
        if p.laws[first] != NO_LAW:
            _choose_law(p, tables, beliefs, first, end, law_entries, stride)
        for step in range(first, end):
            _spread(p, tables, beliefs, step, marginals[first_state[v] : first_state[v + 1]])
        end = first


@inner
def _choose_law(
    p: Program, tables: Floats, beliefs: Floats, first: int, end: int, law_entries: int, stride: float
) -> None:
    """The best law is proportional to exp of the mean energy, given the context and the variable's own state."""
    law, states = p.laws[first], p.states[p.variables[first]]
    start, size = p.table_starts[law], p.table_starts[law + 1] - p.table_starts[law]
    scores, masses = np.zeros(size), np.zeros(size)
    for step in range(first, end):
        belief = beliefs[p.table_starts[p.first_output + step] : p.table_starts[p.first_output + step + 1]]
        where = np.empty(len(belief), np.int64)
        joint = added_inputs(p, tables, step, where)
        locate(p, step, law, where)
        for i in range(len(belief)):
            if belief[i] > 0:
                masses[where[i] - start] += belief[i] / (end - first)
                for s in range(states):
                    scores[where[i] - start + s] += belief[i] * joint[s, i]
    for row in range(0, size, states):
        top, total, mean = -np.inf, 0.0, 0.0
        for e in range(row, row + states):
            scores[e] /= masses[row]
            if tables[start + e] > 0:
                mean += tables[start + e] * scores[e]
        for e in range(row, row + states):
            beyond = (stride - 1) * max(-1.0, min(1.0, scores[e] - mean)) if tables[start + e] > 0 else 0.0
            scores[e] += beyond - tables[start + law_entries + e]
            top = max(top, scores[e])
        if not (masses[row] > 0 and top > -np.inf):
            continue
        for e in range(row, row + states):
            scores[e] = math.exp(scores[e] - top)
            if scores[e] < NEGLIGIBLE:
                scores[e] = 0.0
            total += scores[e]
        for e in range(row, row + states):
            tables[start + e] = scores[e] / total
            tables[start + law_entries + e] = -math.log(scores[e] / total) if scores[e] > 0 else 0.0


@inner
def _spread(p: Program, tables: Floats, beliefs: Floats, step: int, marginal: Floats) -> None:
    """From the law of a step's output variables to those of its inputs and of its own variable."""
    start, end = p.table_starts[p.first_output + step], p.table_starts[p.first_output + step + 1]
    belief, output, where = beliefs[start:end], tables[start:end], np.empty(end - start, np.int64)
    if p.laws[step] == NO_LAW:
        joint = added_inputs(p, tables, step, where)
        for s in range(len(joint)):
            for i in range(len(where)):
                joint[s, i] = belief[i] * exp_below(joint[s, i] - output[i])
    else:
        joint = np.empty((len(marginal), len(where)))
        locate(p, step, p.laws[step], where)
        for s in range(len(joint)):
            for i in range(len(where)):
                joint[s, i] = belief[i] * tables[np.uint64(where[i] + s)]
    for s in range(len(joint)):
        total = 0.0
        for i in range(len(where)):
            total += joint[s, i]
        marginal[s] = total
    for k in range(p.input_starts[step], p.input_starts[step + 1]):
        table = p.inputs[k]
        if table < p.first_output:
            continue
        for e in range(p.table_starts[table], p.table_starts[table + 1]):
            beliefs[e] = 0.0
        stride = locate(p, step, table, where)
        for s in range(len(joint)):
            for i in range(len(where)):
                beliefs[np.uint64(where[i] + s * stride)] += joint[s, i]
