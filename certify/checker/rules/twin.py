"""Without fields, each state has a twin of the same weight with every spin flipped. See proofs/twin.md."""

from dataclasses import replace

import numpy as np

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.proof import IsingRule, Proof, check
from certify.errors import require
from certify.model import Ising
from certify.model.terms import total
from certify.rigor.elementary import LN2_NEAREST
from certify.rigor.floats import UNIT, sum_up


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
