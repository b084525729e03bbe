"""The largest bond that a sweep can afford."""

import numpy as np

from certify.checker.passes.chain import LARGEST_BOND, WIDEST_CENTRE
from certify.checker.rules.boundary import Boundary
from certify.errors import Rejected
from certify.model import FactorGraph
from certify.solvers.boundary.layout import centre_sizes

SECONDS_AN_OPERATION = 3e-10
"""A step whose centre has c spins takes up to this times 2ᶜ·bond³."""

SMALLEST_BOND = 12
"""With less, incomplete elimination does better by itself."""


def affordable_bond(proof: Boundary, spins: FactorGraph, seconds: float, memory: float) -> int:
    """0 if the sweep is not worth making, or if the rule does not apply."""
    try:
        sizes = centre_sizes(*proof.schedule(spins), proof.places)
    except Rejected:
        return 0
    if sizes.max() > WIDEST_CENTRE:
        return 0
    by_time = np.cbrt(seconds / (SECONDS_AN_OPERATION * (2.0**sizes).sum()))
    by_memory = np.sqrt(memory / (16 * (spins.n + 2 ** (WIDEST_CENTRE + 2))))
    bond = int(min(by_time, by_memory, LARGEST_BOND))
    return bond if bond >= SMALLEST_BOND else 0
