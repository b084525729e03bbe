"""What all rules share."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from certify.errors import Rejected
from certify.kernel.goal import Goal
from certify.kernel.model import Model
from certify.kernel.proof import Proof, Witness
from certify.kernel.steps.basic import on_spins, on_tables, trivial


class Rule(Witness, frozen=True, tag_field="rule"):
    """One application of a rule: its fields are the witness. Subclasses set `tag`, and write `steps`."""

    def prove(self, goal: Goal) -> None:
        if goal.model.offset == -math.inf:
            return trivial(goal)
        goal, model = self.view(goal)
        budget, goal.budget = goal.budget, goal.budget.deeper()
        try:
            with np.errstate(all="ignore"):
                return self.steps(goal, model)
        except np.linalg.LinAlgError as error:
            raise Rejected(f"a matrix of the witness cannot be factored: {error}") from None
        finally:
            goal.budget = budget

    def view(self, goal: Goal) -> tuple[Goal, Model]:
        """The goal in the form that the rule works on, and its model."""
        return goal, goal.model

    def steps(self, goal: Goal, model: Any) -> None:
        """The offset of the model is finite."""
        raise NotImplementedError


class IsingRule(Rule, frozen=True):
    def view(self, goal: Goal) -> tuple[Goal, Model]:
        return on_spins(goal)


class FactorRule(Rule, frozen=True):
    def view(self, goal: Goal) -> tuple[Goal, Model]:
        return on_tables(goal)


class Trivial(Rule, frozen=True):
    """It needs no witness and always applies, so certificates do not mention it."""

    def steps(self, goal: Goal, model: Model) -> None:
        trivial(goal)


def prove_all(goal: Goal, proofs: Iterable[Proof]) -> None:
    """Each of the proofs, and the trivial bound."""
    trivial(goal)
    for proof in proofs:
        proof.prove(goal)
