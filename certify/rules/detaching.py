"""Messages that are needed before their variable can be removed. See proofs/rules/mini-bucket.md."""

import numpy as np

from certify.arrays import Bools, Floats, runs, starts_of
from certify.errors import require
from certify.kernel.arithmetic.floats import UNIT
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.model.factors import Factors
from certify.rules.regions import Regions

Table = tuple[list[int], Floats]
"""A scope, and an array with an axis for each of its variables."""

BYTES_AN_ENTRY = 48
"""Of a region: its table, the temporaries of its sum, and its message with the copies that make it a shift."""


def detached(
    model: FactorGraph, regions: Regions, weights: Floats, shifts: Floats, summed: Bools, late: Bools, budget: Budget
) -> tuple[Regions, Floats, Floats]:
    """Regions, weights and shifts in which each `late` region sends its message ahead, as a shift.

    What it is left with is 0 but for rounding, and goes to a new root on its tail.
    """
    sizes, _ = regions.validated_sizes(model, budget)
    budget.demand(memory=BYTES_AN_ENTRY * sizes.sum())
    messages = _messages(model, regions, weights, shifts, summed, budget)
    linked = np.flatnonzero(late & (regions.arities > 1))
    tails = regions.arities[linked] - 1
    scopes = regions.scopes[runs(starts_of(regions.arities)[linked] + 1, tails)]
    parents = np.where(late, -1, regions.parents)
    parents[linked] = len(parents) + np.arange(len(linked))
    # A shift must be finite. A zero becomes a weight too small to show in the result, whatever the other terms are.
    negligible = np.log(UNIT) - 2 * model.largest_terms.sum() - 4 * np.abs(shifts).sum() - np.log(sizes).sum()
    ahead = [np.maximum(messages[region].ravel(), negligible) for region in linked]
    forest = Regions(
        np.append(regions.arities, tails),
        np.append(regions.scopes, scopes),
        np.append(regions.heads, tails),
        np.append(parents, np.full(len(linked), -1)),
        regions.homes,
        np.append(regions.sources, linked),
        np.append(regions.targets, regions.parents[linked]),
        np.append(regions.link_arities, tails),
        np.append(regions.link_scopes, scopes),
    )
    return forest, np.append(weights, np.full(len(linked), weights.min())), np.concatenate((shifts, *ahead))


def _messages(
    model: FactorGraph, regions: Regions, weights: Floats, shifts: Floats, summed: Bools, budget: Budget
) -> list[Floats]:
    """Those that the machine would find, if it could take the regions in their own order."""
    links = Factors(model.states, regions.link_arities, regions.link_scopes, shifts).factors
    terms: list[list[Table]] = [[] for _ in weights]
    given = *model.factors, *links, *((scope, -table) for scope, table in links)
    for region, (variables, table) in zip(regions.receivers.tolist(), given, strict=False):
        terms[region].append((list(variables), table))
    messages = []
    for region, part in enumerate(np.split(regions.scopes, np.cumsum(regions.arities))[:-1]):
        budget.poll()
        scope, head, weight = part.tolist(), regions.heads[region], weights[region]
        table = sum((_spread(term, scope) for term in terms[region]), np.zeros(model.states[part]))
        if summed[region]:
            messages.append(weight * np.logaddexp.reduce(table / weight))
        else:
            messages.append((np.max if weight > 0 else np.min)(table, axis=tuple(range(head))))
        if regions.parents[region] >= 0:
            terms[regions.parents[region]].append((scope[head:], messages[-1]))
    return messages


def _spread(term: Table, scope: list[int]) -> Floats:
    """With an axis for each variable of the scope, in its order."""
    variables, table = term
    require(set(variables) <= set(scope), "a table is sent to a region that lacks one of its variables")
    places = [scope.index(v) for v in variables]
    return np.expand_dims(table.transpose(np.argsort(places)), [k for k in range(len(scope)) if k not in places])
