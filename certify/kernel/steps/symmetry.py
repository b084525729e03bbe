"""States of the same weight are counted, and not listed. See proofs/calculus.md."""

from dataclasses import replace

import numpy as np

from certify.arrays import Floats, Ints, runs
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic.elementary import LN2_NEAREST, log
from certify.kernel.arithmetic.floats import UNIT, gamma, magnitude, rounding_error, sum_up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.goal import Goal, step
from certify.kernel.model import FactorGraph
from certify.kernel.model.terms import total
from certify.kernel.steps.basic import on_spins

BYTES_PER_ENTRY = 112
"""Most of it goes on the intervals of the trivial bound."""


@step
def mirror(goal: Goal, spin: int) -> Goal:
    """Without fields, Z is twice the sum with this spin up. The other spins are renumbered in order."""
    goal, model = on_spins(goal)
    require(0 <= spin < model.n, f"`spin` must be a number below {model.n}")
    require(np.all(model.fields == 0), "the rule is for models without fields")
    half = replace(model, slack=0.0).conditioned(np.array([int(spin)]), np.array([1]))
    offset, error = total([half.offset, LN2_NEAREST])
    return goal._then(replace(half, offset=offset, slack=sum_up(half.slack, error, UNIT)))


@step
def count(goal: Goal, classes: Ints) -> Goal:
    """Leads to a variable for each class, which counts its spins that are up. All that is not exchangeable is slack."""
    goal, model = on_spins(goal)
    require_length(classes, model.n, "classes")
    require(classes.dtype == np.int64, "`classes` must hold whole numbers")
    _, leaders, classes, sizes = np.unique(classes, return_index=True, return_inverse=True, return_counts=True)
    ends = np.sort(classes[model.pairs])
    _, first, block, listed = np.unique(
        ends[:, 0] * len(sizes) + ends[:, 1], return_index=True, return_inverse=True, return_counts=True
    )
    # Every spin gets the field of the first in its class, and every pair the coupling of the first in its block.
    (a, b), fields, couplings = ends[first].T, model.fields[leaders], model.couplings[first]
    missing = np.where(a == b, sizes[a] * (sizes[a] - 1) // 2, sizes[a] * sizes[b]) - listed
    changes = (
        Interval.of(model.fields) - fields[classes],
        Interval.of(model.couplings) - couplings[block],
        Interval.of(couplings) * missing,
    )

    owner, ups = np.repeat(np.arange(len(sizes)), sizes + 1), runs(0 * sizes, sizes + 1)
    size, inner = sizes[owner], np.bincount(a[a == b], couplings[a == b], len(sizes))
    spin, factorials = 2 * ups - size, _log_factorials(int(sizes.max(initial=0)))
    singles = factorials[size] - factorials[ups] - factorials[size - ups]
    singles += Interval.of(fields[owner]) * spin + Interval.of(inner[owner]) * ((spin * spin - size) // 2)

    a, b, couplings = a[a != b], b[a != b], couplings[a != b]
    entries = (sizes[a] + 1) * (sizes[b] + 1)
    goal.budget.demand(memory=BYTES_PER_ENTRY * float(entries.sum()))
    rows, columns = np.repeat(sizes[a], entries), np.repeat(sizes[b], entries)
    row, column = np.divmod(runs(0 * entries, entries), columns + 1)
    doubles: Floats = np.repeat(couplings, entries) * ((2 * row - rows) * (2 * column - columns))

    errors = magnitude(singles.radius), rounding_error(couplings * (sizes[a] * sizes[b]))
    slack = sum_up(*errors, *(magnitude(change.largest) for change in changes))
    arities = np.repeat([1, 2], [len(sizes), len(a)])
    scopes = np.concatenate((np.arange(len(sizes)), np.column_stack((a, b)).ravel()))
    values = np.append(singles.mid, doubles)
    return goal._then(FactorGraph.of_logs(sizes + 1, arities, scopes, values, model.offset, slack))


def _log_factorials(most: int) -> Interval:
    """ln 0!, …, ln most!. The terms are not negative, so each running sum has a small relative error."""
    logs = log(np.maximum(np.arange(most + 1), 1)).clip(0.0, np.inf)
    return Interval(np.cumsum(logs.lo), np.cumsum(logs.hi)) / Interval.around(1.0, gamma(most))
