"""An interval that contains log Z."""

from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model.instance import Instance
from certify.kernel.proof import Proof, check_all
from certify.kernel.questions.question import Question


class LogZ(Question, frozen=True, tag="log-z"):
    proofs: list[Proof]

    def check(self, instance: Instance, budget: Budget) -> Bounds:
        return check_all(instance.model, self.proofs, budget).printable()
