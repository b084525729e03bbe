"""An interval that contains log Z."""

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.certificate import Statement
from certify.checker.proof import Proof, check_all
from certify.model.instance import Instance


class LogZ(Statement, frozen=True, tag="log-z"):
    proofs: list[Proof]

    def check(self, instance: Instance, budget: Budget) -> Bounds:
        return check_all(instance.model, self.proofs, budget).printable()
