"""Without fields, each state has a twin of the same weight with every spin flipped. See proofs/twin.md."""

from dataclasses import replace

import numpy as np

from certify.errors import require
from certify.kernel.arithmetic.elementary import LN2_NEAREST
from certify.kernel.arithmetic.floats import UNIT, sum_up
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.model.terms import total
from certify.kernel.proof import Proof, check
from certify.rules.rule import IsingRule


class Twin(IsingRule, frozen=True, tag="twin"):
    spin: int
    proof: Proof

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        return check(pinned(model, self.spin), self.proof, budget)


def pinned(model: Ising, spin: int) -> Ising:
    """A model with the same Z on the other spins, renumbered in order. Its slack is for this step alone."""
    require(0 <= spin < model.n, f"`spin` must be a number below {model.n}")
    require(np.all(model.fields == 0), "the rule is for models without fields")
    half = replace(model, slack=0.0).conditioned(np.array([spin]), np.array([1]))
    offset, error = total([half.offset, LN2_NEAREST])
    return replace(half, offset=offset, slack=sum_up(half.slack, error, UNIT))
