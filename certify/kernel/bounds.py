"""What a proof establishes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from certify.errors import require
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.floats import down, up
from certify.kernel.arithmetic.intervals import Interval


@dataclass(frozen=True)
class Bounds:
    """lower ≤ the quantity ≤ upper. A side that is not proved is infinite; an upper bound of −∞ proves Z = 0."""

    lower: float = -math.inf
    upper: float = math.inf

    def __post_init__(self) -> None:
        object.__setattr__(self, "lower", float(self.lower))
        object.__setattr__(self, "upper", float(self.upper))
        require(self.lower <= self.upper and self.lower < math.inf, "the arithmetic overflowed or gave no number")

    @staticmethod
    def of(enclosure: Interval) -> Bounds:
        return Bounds(float(enclosure.lo), float(enclosure.hi))

    @property
    def width(self) -> float:
        return 0.0 if self.lower == self.upper else up(self.upper - self.lower)

    def __and__(self, other: Bounds) -> Bounds:
        """What two proofs about the same quantity establish together."""
        return Bounds(max(self.lower, other.lower), min(self.upper, other.upper))

    def __add__(self, other: Bounds) -> Bounds:
        """Bounds on the sum of two quantities."""
        if -math.inf in (self.upper, other.upper):
            return ZERO
        return Bounds(down(self.lower + other.lower), up(self.upper + other.upper))

    def widened(self, slack: float) -> Bounds:
        return self + Bounds(-slack, slack)

    def printable(self) -> Bounds:
        """One step wider, so that the shortest decimals of the two ends are bounds too."""
        return self.widened(0.0)

    def in_base_10(self) -> Bounds:
        """From bounds on a natural logarithm."""
        if self.upper == -math.inf:
            return ZERO
        with np.errstate(all="ignore"):
            return Bounds.of(Interval(np.array(self.lower), np.array(self.upper)) / log(10.0)).printable()


ZERO = Bounds(-math.inf, -math.inf)
"""Z = 0."""
