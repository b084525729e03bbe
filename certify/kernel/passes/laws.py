"""Probabilities written as whole numbers of shares, so that they add up to 1 exactly. See proofs/mean-field.md."""

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import require_length

WHOLE = 2**44


def probabilities(shares: Ints, lengths: Ints) -> Floats:
    """The exact probabilities of laws with these numbers of outcomes, laid end to end."""
    starts = starts_of(lengths)
    require_length(shares, int(starts[-1]), "shares")
    require(np.all((shares >= 0) & (shares <= WHOLE)), f"`shares` must lie between 0 and {WHOLE}")
    laws = shares / WHOLE
    require(np.all(np.add.reduceat(laws, starts[:-1]) == 1), f"the `shares` of each law must add up to {WHOLE}")
    return laws
