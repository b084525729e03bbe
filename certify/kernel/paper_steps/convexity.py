"""log Z is convex in the energy. See proofs/paper-steps.md."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from certify.arrays import Floats
from certify.errors import require
from certify.kernel.arguments import reals
from certify.kernel.arithmetic.floats import magnitude
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.goal import Goal, step
from certify.kernel.model import Ising, Model
from certify.kernel.model.terms import require_moderate


@step
def blend(goal: Goal, share: float, shift: Floats, prove: Callable[[int, Goal], None]) -> None:
    """Upper bounds for cases 0 and 1, the energies θ + (1 − ρ)δ and θ − ρδ, give one for θ."""
    require(0 < (share := float(share)) < 1, "the share must lie strictly between 0 and 1")
    cases = [Goal(end, goal.budget, goal._log) for end in ends_of(goal.model, share, shift)]
    for number, case in enumerate(cases):
        prove(number, case)
    first, second = (case.bounds.upper for case in cases)
    mean = Interval.of(share) * first + (1 - Interval.of(share)) * second
    goal._close(ZERO if -math.inf in (first, second) else Bounds(upper=float(mean.hi)))


def ends_of(model: Model, share: float, shift: Floats) -> tuple[Model, Model]:
    """Their slack is for this step alone. A shift is laid out like the couplings and fields, or the tables."""
    terms = np.concatenate((model.couplings, model.fields)) if isinstance(model, Ising) else model.values
    shift = reals(shift, terms.shape, "shift")
    return _moved(model, terms, (1 - Interval.of(share)) * shift), _moved(model, terms, Interval.of(-share) * shift)


def _moved(model: Model, terms: Floats, change: Interval) -> Model:
    finite = terms > -np.inf
    moved = change + np.where(finite, terms, 0.0)
    terms, slack = np.where(finite, moved.mid, -np.inf), magnitude(moved.radius)
    require_moderate(moved.mid, slack)
    if isinstance(model, Ising):
        couplings, fields = np.split(terms, [len(model.pairs)])
        return Ising.of_terms(model.n, model.pairs, couplings, np.arange(model.n), fields, [model.offset], slack)
    return replace(model, values=terms, slack=slack)
