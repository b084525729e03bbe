"""The largest bond that a sweep can afford."""

from typing import NamedTuple

from certify.errors import Rejected
from certify.kernel.model import FactorGraph
from certify.kernel.tables.chain import LARGEST_BOND, WIDEST_CENTRE
from certify.machine.speeds import Speeds
from certify.rules.boundary import Boundary
from certify.solvers.boundary.layout import centre_sizes

STEPS_A_SPIN = 4000
"""What a proof takes whatever its bond."""

FLOPS_A_SQUARE, FLOPS_A_CUBE = 250, 4
"""A step whose centre has c spins also takes up to 2ᶜ times these, times the square and the cube of the bond."""

SMALLEST_BOND = 12
"""With less, incomplete elimination does better by itself."""


class Bonds(NamedTuple):
    """What a sweep costs, by the size of its bond."""

    fixed_seconds: float
    seconds_a_flop: float  # in every step
    bytes_a_square: float

    @staticmethod
    def of(proof: Boundary, spins: FactorGraph, speeds: Speeds) -> "Bonds | None":
        """None if the rule does not apply."""
        try:
            sizes = centre_sizes(*proof.schedule(spins), proof.places)
        except Rejected:
            return None
        if sizes.max() > WIDEST_CENTRE:
            return None
        seconds = speeds.seconds(steps=STEPS_A_SPIN * spins.n), speeds.seconds(flops=(2.0**sizes).sum())
        return Bonds(*seconds, 16.0 * (spins.n + 2 ** (WIDEST_CENTRE + 2)))

    def seconds(self, bond: int) -> float:
        return self.fixed_seconds + self.seconds_a_flop * bond**2 * (FLOPS_A_SQUARE + FLOPS_A_CUBE * bond)

    def bytes(self, bond: int) -> float:
        return self.bytes_a_square * bond**2

    def largest(self, seconds: float, memory: float) -> int:
        return sum(self.seconds(bond) <= seconds and self.bytes(bond) <= memory for bond in range(1, LARGEST_BOND + 1))
