"""What a proof is, and the one way to check it."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import msgspec

from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal, Log
from certify.kernel.model import Model
from certify.kernel.steps.basic import trivial


@runtime_checkable
class Proof(Protocol):
    """Anything that takes steps on a goal. It is not trusted."""

    def prove(self, goal: Goal) -> None: ...


class Witness(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, eq=False):
    """Data in a certificate. Arrays are one-dimensional `Floats` or `Ints`."""


def check(model: Model, proof: Proof, budget: Budget) -> Bounds:
    """What `proof` alone establishes about log Z. Raises Rejected if it does not fit the model."""
    proof.prove(goal := Goal(model, budget))
    return goal.bounds


def check_all(model: Model, proofs: Iterable[Proof], budget: Budget, log: Log | None = None) -> Bounds:
    """What several proofs establish together with the trivial bound."""
    trivial(goal := Goal(model, budget, log))
    for proof in proofs:
        proof.prove(goal)
    return goal.bounds
