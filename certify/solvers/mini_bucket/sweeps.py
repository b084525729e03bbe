"""Kernels that improve shifts and weights.

The gradient of the bound is a set of marginals, of one distribution, the *belief*, for each region. A shift is right
when the two ends of its link agree, and the log of their ratio is a good step towards that.
"""

from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.machine.jit import lean_inner, lean_kernel
from certify.solvers.mini_bucket.layout import LEAST_EXPONENT, BucketLayout, eliminate, fill

LEAST_CHANCE = 1e-130
PACE = 0.8


class State(NamedTuple):
    arena: Floats
    weights: Floats
    marginals: Floats  # laid out like the arena: on each table's scope, in the region that adds it
    opposed: Floats  # the same, in the region that subtracts it
    conditionals: Floats  # for each region, the law of what it eliminates given the rest
    starts: Ints  # of the conditionals
    belief: Floats  # of the region in hand
    scratch: Floats
    slots: Ints  # these two are scratch too
    origins: Ints
    entropies: Floats  # for each region
    contexts: Ints  # as in the plan
    links: Ints  # where the links from each region start. They are also its first terms.
    drops: Ints  # for each region, how many links it has if it drops variables, and otherwise 0
    bucket_ends: Ints  # for the first of several mini-buckets, where they end, and otherwise 0
    target_terms: Ints  # for each link


@lean_inner
def refresh(layout: BucketLayout, state: State, region: int) -> None:
    table = state.conditionals[state.starts[region] : state.starts[region + 1]]
    start, end = layout.message_starts[region], layout.message_starts[region + 1]
    fill(layout, region, state.arena, table)
    eliminate(table, state.weights[region], state.arena[start:end], state.scratch)
    normalise(table, state.scratch[: end - start])


@lean_inner
def normalise(table: Floats, totals: Floats) -> None:
    for i in range(len(totals)):
        totals[i] = 1 / totals[i]
    for first in range(0, len(table), len(totals)):
        part = table[first:]
        for i in range(len(totals)):
            part[i] *= totals[i]


@lean_inner
def believe(layout: BucketLayout, state: State, region: int) -> None:
    """The region's own conditional, times what its parent believes of the rest."""
    rest = state.marginals[layout.message_starts[region] : layout.message_starts[region + 1]]
    for first in range(0, layout.sizes[region], len(rest)):
        part, belief = state.conditionals[state.starts[region] + first :], state.belief[first:]
        for i in range(len(rest)):
            belief[i] = part[i] * (rest[i] + LEAST_CHANCE)


@lean_inner
def project(layout: BucketLayout, state: State, region: int, term: int, marginals: Floats) -> None:
    """The belief's marginal on a term's scope: the transpose of `fill`.

    Scattering is slow, so rows that go to the same place are first added up. `slots` finds them, and is never cleared.
    """
    rows, at = layout.rows[region], layout.map_starts[term]
    columns, origins, count = layout.sizes[region] // rows, layout.maps[at : at + rows], 0
    column_map = layout.maps[at + rows : at + rows + columns]
    for row in range(rows):
        slot, part = state.slots[origins[row] - origins[0]], state.belief[row * columns :]
        known = slot < count and state.origins[slot] == origins[row]
        if not known:
            slot, count = count, count + 1
            state.slots[origins[row] - origins[0]], state.origins[slot] = slot, origins[row]
        total = state.scratch[slot * columns :]
        for i in range(columns):
            total[i] = total[i] + part[i] if known else part[i]
    own = marginals[origins[0] : origins[-1] + column_map[-1] + 1]
    for i in range(len(own)):
        own[i] = 0.0
    for slot in range(count):
        own, total = marginals[state.origins[slot] :], state.scratch[slot * columns :]
        for i in range(columns):
            own[column_map[i]] += total[i]


@lean_kernel
def backward(layout: BucketLayout, state: State, first: int, last: int) -> None:
    """Hand beliefs from parents to children, and to the sources of links."""
    for region in range(last - 1, first - 1, -1):
        believe(layout, state, region)
        for term in range(layout.term_starts[region], layout.term_starts[region + 1]):
            if layout.signs[term] > 0 and layout.maps[layout.map_starts[term]] >= layout.shift_starts[0]:
                project(layout, state, region, term, state.marginals)


@lean_kernel
def forward(layout: BucketLayout, state: State, first: int, last: int) -> None:
    """Bring regions up to date, those that drop variables after moving the shifts of their links."""
    links, counts = state.links, state.drops
    for region in range(first, last):
        for again in range(2 if counts[region] else 1):  # a loop, so that `refresh` is compiled in once
            refresh(layout, state, region)
            for k in range(0 if again else counts[region]):
                link, term = links[region] + k, layout.term_starts[region] + k
                believe(layout, state, region)
                project(layout, state, region, term, state.opposed)
                move_shift(layout, state, link, state.weights[region], PACE + (1 - PACE) / counts[region])
                if k + 1 < counts[region]:
                    tilt(layout, state, region, term)


@lean_inner
def move_shift(layout: BucketLayout, state: State, link: int, weight: float, pace: float) -> None:
    """Give the source the target's law of the dropped variables, given the rest. `opposed` ends as the factor."""
    start, end, contexts = layout.shift_starts[link], layout.shift_starts[link + 1], state.contexts[link]
    shift, mine, theirs = state.arena[start:end], state.opposed[start:end], state.marginals[start:end]
    for context in range(contexts):
        my_total = their_total = 0.0
        for i in range(context, len(shift), contexts):
            my_total, their_total = my_total + mine[i], their_total + theirs[i]
        common = exp_normal(0.8 * log_normal(their_total / my_total))  # mostly, but not wholly, another link's business
        for i in range(context, len(shift), contexts):
            mine[i] = mine[i] / theirs[i] * common
    for i in range(len(shift)):
        change = min(max(pace * log_normal(mine[i]), LEAST_EXPONENT), -LEAST_EXPONENT)
        shift[i] += weight * change
        mine[i] = exp_normal(-change)


@lean_inner
def tilt(layout: BucketLayout, state: State, region: int, term: int) -> None:
    """Multiply the conditional by a term's table in `opposed`: a fair and much cheaper stand-in for `refresh`."""
    table = state.conditionals[state.starts[region] : state.starts[region + 1]]
    rows, maps, at = layout.rows[region], layout.maps, layout.map_starts[term]
    columns, column_map = len(table) // rows, np.uint64(at + rows)
    for row in range(rows):
        origin, first = maps[at + row], np.uint64(row * columns)
        for column in range(np.uint64(columns)):
            table[first + np.uint64(column)] *= state.opposed[origin + maps[column_map + np.uint64(column)]]
    totals = state.scratch[: layout.message_starts[region + 1] - layout.message_starts[region]]
    for i in range(len(totals)):
        totals[i] = 0.0
    for start in range(0, len(table), len(totals)):
        part = table[start:]
        for i in range(len(totals)):
            part[i] += LEAST_CHANCE
            totals[i] += part[i]
    normalise(table, totals)
