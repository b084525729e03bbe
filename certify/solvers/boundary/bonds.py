"""The largest bond that a sweep can afford."""

from typing import NamedTuple

import numpy as np

from certify.checker.passes.chain import LARGEST_BOND, WIDEST_CENTRE
from certify.checker.rules.boundary import Boundary
from certify.errors import Rejected
from certify.machine.speeds import Speeds
from certify.model import FactorGraph
from certify.solvers.boundary.layout import centre_sizes

FLOPS_AN_OPERATION = 7.5
"""A step whose centre has c spins takes as long as up to this times 2ᶜ·bond³ operations in a matrix product."""

SMALLEST_BOND = 12
"""With less, incomplete elimination does better by itself."""


class Bonds(NamedTuple):
    """What a sweep costs, by the size of its bond."""

    seconds_a_cube: float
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
        seconds = speeds.seconds(flops=FLOPS_AN_OPERATION * (2.0**sizes).sum())
        return Bonds(seconds, 16.0 * (spins.n + 2 ** (WIDEST_CENTRE + 2)))

    def seconds(self, bond: int) -> float:
        return self.seconds_a_cube * bond**3

    def bytes(self, bond: int) -> float:
        return self.bytes_a_square * bond**2

    def largest(self, seconds: float, memory: float) -> int:
        return int(min(np.cbrt(seconds / self.seconds_a_cube), np.sqrt(memory / self.bytes_a_square), LARGEST_BOND))
