"""Writing variables with many states in binary, for the rules that work on bits. See proofs/calculus.md."""

from dataclasses import replace

import numpy as np

from certify.arrays import runs
from certify.errors import require
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.steps.basic import on_tables
from certify.kernel.steps.states import binary, bits_of, recode


def in_bits(goal: Goal) -> Goal:
    """A goal on tables of binary variables. A code that is too large is read without its leading digit."""
    goal, graph = on_tables(goal)
    require(np.all(graph.values > -np.inf), "the rule is for models without zeros")
    counts = 1 << bits_of(graph.states)
    if np.any(counts > graph.states):
        goal.budget.demand(memory=48 * counts.sum(dtype=float))
        codes = runs(0 * counts, counts)
        goal = recode(goal, counts, codes - (codes >= graph.states.repeat(counts)) * (counts // 2).repeat(counts))
    return goal if np.all(graph.states == 2) else binary(goal)


def model_in_bits(graph: FactorGraph, budget: Budget) -> FactorGraph:
    """The model that `in_bits` leads to. Its slack does not include the graph's."""
    return in_bits(Goal(replace(graph, slack=0.0), budget)).model.as_factors
