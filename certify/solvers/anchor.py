"""Finding a state that avoids the huge penalties, so that the checker may set them aside."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from certify.errors import InputError, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.kernel.model.penalties import Anchor, Enclosure
from certify.kernel.model.problem import Problem
from certify.kernel.model.written import HUGE
from certify.solvers import exact
from certify.solvers.feasible import feasible_states
from certify.solvers.incidence import Tables

SHARE = 0.1
"""Of the time, for each of at most two searches."""

BYTES_PER_ENTRY = 200

SEPARATION = 1e3
"""If not all penalties can be avoided, those within this factor of the largest may still be."""

WORTHWHILE = 16.0
"""Where nothing is negligible, an anchor must shrink the slack by this factor."""


def anchored(instance: Problem, budget: Budget, exactly: bool) -> Problem:
    """The instance with an anchor, if it has huge terms and one is found that helps. `exactly` allows `exact`."""
    written = instance.base.written
    if written is None or instance.anchor is not None or instance.whole.offset == -np.inf:
        return instance
    with suppress(InputError, TooLarge):  # the terms as written may be past the limit on sizes
        budget.demand(memory=BYTES_PER_ENTRY * len(written.values))
        enclosure = Enclosure.of(written.scaled(instance.beta), instance.held)
        for floor in sorted({-HUGE, min(-HUGE, enclosure.entries.hi.min(initial=0.0) / SEPARATION)}, reverse=True):
            tables, search = Tables.of(enclosure.above(floor)), budget.within(SHARE * budget.remaining)
            if (state := next(feasible_states(tables, search, np.random.default_rng(0)), None)) is None:
                continue
            pruned = enclosure.pruned(Anchor(state))
            if pruned.margin < np.inf:
                # Zeros speed up `exact`, but they shut out the best of the other rules.
                zeros = np.any(enclosure.layout.values == -np.inf) or (exactly and _in_reach(pruned.strict, budget))
                return replace(instance, anchor=Anchor(state, soft=not zeros))
            if WORTHWHILE * pruned.shape.slack < instance.whole.slack:
                return replace(instance, anchor=Anchor(state))
    return instance


def _in_reach(model: Model, budget: Budget) -> bool:
    return exact.plan(model, budget.within(budget.remaining / 3)) is not None
