"""Sum some variables out exactly and average the others out under given laws. See proofs/structured.md."""

import math

import numpy as np

from certify.arrays import Ints, starts_of
from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.passes import averaging
from certify.checker.passes.laws import probabilities
from certify.checker.proof import FactorRule, require_distinct, require_length
from certify.errors import require
from certify.model import FactorGraph
from certify.rigor.intervals import Interval

LONGEST_CONTEXT = 40


class Structured(FactorRule, frozen=True, tag="structured"):
    order: Ints
    averaged: Ints
    context_lengths: Ints  # for each averaged variable
    contexts: Ints  # end to end
    shares: Ints  # for each averaged variable, for each state of its context, for each state of its own

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        law_scopes = self._law_scopes(model)
        program = averaging.program_of(model, self.order, law_scopes, budget)
        states = model.states[self.averaged]
        sizes = np.diff(program.table_starts)[len(model.arities) :][: len(states)]
        require_length(self.shares, int(sizes.sum()), "shares")
        laws = probabilities(self.shares, np.repeat(states, sizes // states))
        constants = averaging.run(program, averaging.tables_of(program, model.values, laws), budget)
        if np.any(constants == -np.inf):
            return Bounds()
        return Bounds(lower=float((Interval.of(constants).sum() + model.offset - program.error).lo))

    def _law_scopes(self, model: FactorGraph) -> list[tuple[int, ...]]:
        require_length(self.order, model.n, "order")
        require_distinct(self.order, model.n, "order")
        require_distinct(self.averaged, model.n, "averaged")
        lengths = self.context_lengths
        require_length(lengths, len(self.averaged), "context_lengths")
        require(np.all((lengths >= 0) & (lengths <= LONGEST_CONTEXT)), "a context is too long, or of negative length")
        require_length(self.contexts, int(lengths.sum()), "contexts")
        rank = dict(zip(self.order.tolist(), range(model.n), strict=True))
        flat, at = self.contexts.tolist(), starts_of(lengths).tolist()
        scopes = [(*flat[at[k] : at[k + 1]], v) for k, v in enumerate(self.averaged.tolist())]
        for *context, v in scopes:
            later = all(rank.get(u, -1) > rank[v] and model.states[u] > 1 for u in context)
            require(later and len(set(context)) == len(context), "a context must hold distinct later variables")
            require(math.prod(model.states[[*context, v]].tolist()) <= len(self.shares), "`shares` is too short")
        return scopes
