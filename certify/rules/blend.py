"""log Z is convex, so upper bounds for two energies give one for their mean. See proofs/rules/blend.md."""

from certify.arrays import Floats
from certify.kernel.goal import Goal
from certify.kernel.model import Model
from certify.kernel.proof import Proof
from certify.kernel.steps.basic import on_spins
from certify.rules.rule import Rule, prove_all


class Blend(Rule, frozen=True, tag="blend"):
    share: float  # ρ, of the first
    shift: Floats  # δ: the first energy is θ + (1 − ρ)δ and the second θ − ρδ
    first: list[Proof]
    second: list[Proof]

    def view(self, goal: Goal) -> tuple[Goal, Model]:
        return (goal, goal.model) if goal.model.as_ising is None else on_spins(goal)

    def steps(self, goal: Goal, model: Model) -> None:
        from certify.kernel.paper_steps.convexity import blend

        blend(goal, self.share, self.shift, lambda k, case: prove_all(case, (self.first, self.second)[k]))
