"""log Z to within rounding, and what finding it will cost. See proofs/rules/exact.md."""

from typing import NamedTuple

from certify.arrays import Ints
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Stage, Tree
from certify.kernel.contraction.tensors import BLOCK, BYTES_KEPT, BYTES_WORKING
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.questions.plan import Purpose
from certify.kernel.steps.contraction import contract
from certify.kernel.steps.states import prune
from certify.rules.rule import FactorRule

MERGE_WORK = 10**5
"""Python's part in one merge takes about as long as this many operations in a matrix product."""


class Exact(FactorRule, frozen=True, tag="exact"):
    merges: Ints  # pairs of tensors, end to end
    sliced: Ints  # variables that are summed outside the tree, one state at a time
    shared: int = 0  # how many of the merges come before the slicing
    rounds: int = 0  # of dropping states that the zeros rule out
    mirror: int | None = None  # a spin held at +1, in a model that is the same with all spins flipped

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        goal = prune(goal, self.rounds, self.mirror)
        contract(goal, self.merges, self.sliced, self.shared, lambda tree: self.threads(tree, goal.budget, "log_z"))

    def threads(self, tree: Tree, budget: Budget, purpose: Purpose) -> int:
        """As many as fit. A tree that asks too much is refused here, before any of its work is done."""
        work, shared, each = needs_of(tree, purpose)
        budget.demand(work=work)
        budget.demand(memory=shared + each)
        return int(min(budget.machine.cores, tree.slices, (budget.memory - shared) / max(each, 1)))


def needs_of(tree: Tree, purpose: Purpose) -> tuple[int, int, int]:
    """The operations, the bytes in use throughout, and the bytes for each running slice."""
    first, each = _cost(tree.shared), _cost(tree.repeated)
    work = first.work + min(tree.slices, 2**100) * (each.work + MERGE_WORK)
    if purpose == "log_z":
        return work, first.peak, max(first.working, each.peak + each.working)
    if purpose == "maximum":
        return work, first.total, max(first.working, each.total + each.working)
    return work, first.total + first.peak, max(first.working, each.total + each.peak + each.working) + 4 * first.left


class _Cost(NamedTuple):
    work: int  # multiplications, or their like
    peak: int  # bytes in tensors, if each is dropped once it is used
    total: int  # if all are kept
    left: int  # in those that are not used up
    working: int  # bytes in temporaries


def _cost(stage: Stage) -> _Cost:
    live = total = peak = stage.entries
    work = widest = longest = 0
    for _, _, _, _, terms, operands, size in stage.merges:
        peak, widest, longest = max(peak, live + size), max(widest, operands + size), max(longest, size * terms)
        live, total, work = live + size - operands, total + size, work + size * terms + MERGE_WORK
    working = BYTES_WORKING * (widest + min(longest, BLOCK))
    return _Cost(work, BYTES_KEPT * peak, BYTES_KEPT * total, BYTES_KEPT * live, working)
