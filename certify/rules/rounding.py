"""A lower bound from the signs of a Gaussian vector. See proofs/rules/rounding.md."""

from certify.arrays import Floats, Ints
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.steps.laws import gaussian_signs
from certify.rules.rule import IsingRule


class Rounding(IsingRule, frozen=True, tag="rounding"):
    """The k-th spin of `order` is sign(shiftₖ + zₖ + Σ over j < k of Bₖⱼ·zⱼ), for independent standard normal z."""

    order: Ints
    shifts: Floats
    loadings: Floats  # B below its diagonal, row by row

    def steps(self, goal: Goal, model: Ising) -> None:
        gaussian_signs(goal, self.order, self.shifts, self.loadings)
