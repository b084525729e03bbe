"""Sum some variables out exactly and average the others out under given laws. See proofs/rules/structured.md."""

import numpy as np

from certify.arrays import Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import probabilities, require_distinct, require_length
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.steps.basic import trivial
from certify.rules.programs import program_of
from certify.rules.removal import carried_out
from certify.rules.rule import FactorRule

LONGEST_CONTEXT = 40


class Structured(FactorRule, frozen=True, tag="structured"):
    order: Ints
    averaged: Ints
    context_lengths: Ints  # for each averaged variable
    contexts: Ints  # end to end
    shares: Ints  # for each averaged variable, for each state of its context, for each state of its own

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        law_scopes = self._law_scopes(model)
        program = program_of(model, self.order, self.context_lengths + 1, law_scopes, goal.budget)
        states = model.states[self.averaged]
        sizes = np.diff(program.table_starts)[len(model.arities) :][: len(states)]
        require_length(self.shares, int(sizes.sum()), "shares")
        laws = probabilities(self.shares, np.repeat(states, sizes // states))
        trivial(carried_out(goal, model, program, laws))

    def _law_scopes(self, model: FactorGraph) -> Ints:
        """Each context and then its variable, end to end."""
        require_length(self.order, model.n, "order")
        require_distinct(self.order, model.n, "order")
        require_distinct(self.averaged, model.n, "averaged")
        lengths = self.context_lengths
        require_length(lengths, len(self.averaged), "context_lengths")
        require(np.all((lengths >= 0) & (lengths <= LONGEST_CONTEXT)), "a context is too long, or of negative length")
        require_length(self.contexts, int(lengths.sum()), "contexts")
        law, contexts = np.repeat(np.arange(len(lengths)), lengths), self.contexts
        fault, rank = "a context must hold distinct later variables", np.argsort(self.order)
        require(np.all((contexts >= 0) & (contexts < model.n)), fault)
        require(np.all((rank[contexts] > rank[self.averaged[law]]) & (model.states[contexts] > 1)), fault)
        require(np.all(np.diff(np.sort(law * model.n + contexts)) > 0), fault)
        scopes = np.insert(contexts, np.cumsum(lengths), self.averaged)
        sizes = np.multiply.reduceat(model.states[scopes], starts_of(lengths + 1)[:-1], dtype=np.float64)
        require(np.all(sizes <= len(self.shares)), "`shares` is too short")
        return scopes
