"""Any law of independent variables gives a lower bound. See proofs/rules/mean-field.md."""

import numpy as np

from certify.arrays import Ints
from certify.kernel.arguments import require_length
from certify.kernel.goal import Goal
from certify.kernel.model import Ising, Model
from certify.kernel.steps.laws import product_law
from certify.rules.rule import Rule


class MeanField(Rule, frozen=True, tag="mean-field"):
    shares: Ints  # for each variable, for each state

    def steps(self, goal: Goal, model: Model) -> None:
        if isinstance(model, Ising):
            return product_law(goal, self.shares)
        from certify.rules.structured import Structured  # it loads Numba

        require_length(self.shares, int(model.states.sum()), "shares")
        everyone = np.arange(model.n)
        return Structured(everyone, everyone, np.zeros_like(everyone), everyone[:0], self.shares).steps(goal, model)
