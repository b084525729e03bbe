"""An interval that contains log Z."""

from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model.problem import Problem
from certify.kernel.proof import Proof, check_all
from certify.kernel.questions.question import Question


class LogZ(Question, frozen=True, tag="log-z"):
    proofs: list[Proof]

    def check(self, problem: Problem, budget: Budget) -> Bounds:
        return check_all(problem.model, self.proofs, budget).printable()
