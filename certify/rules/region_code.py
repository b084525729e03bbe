"""The table machine's instructions for a forest of regions. See proofs/rules/mini-bucket.md."""

from collections.abc import Callable

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.errors import require
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.tables.machine import ADD, BYTES_A_REGISTER, DROP, HEADER, LOAD, SHIFT, SUM, TableMachine
from certify.rules.code import Code, Lists, words_for
from certify.rules.regions import Regions, products

LONGEST_REGION = 2**34
"""In entries times terms. The clock is not read inside a region."""

BYTES_A_WORD = 56
"""Of code, with the copies and the indices that it takes to put it in order."""

Job = tuple[int, int, Callable[[TableMachine], None]]
"""The registers and the words of a machine, and its work."""


def job_of(
    model: FactorGraph, regions: Regions, shifts: Floats, turns: Ints, shares: Ints, side: int, budget: Budget
) -> Job:
    """The regions take these `turns`. Those of one variable with positive `shares` come in a row, and are summed.

    The others take the maximum over their heads, or the minimum if `side` is −1. Registers are as in `receivers`.
    """
    factors, links, count = len(model.arities), len(regions.sources), len(turns)
    receivers, first_region = regions.receivers, factors + 2 * links
    places = len(regions.scopes) + len(regions.link_scopes)
    instructions = factors + links + count + int(regions.heads.sum())
    held = BYTES_A_WORD * (HEADER * instructions + places + len(receivers) + 2 * count) + 8 * len(shifts)
    budget.demand(memory=held)
    terms = np.flatnonzero(receivers >= 0)
    terms, term_counts = (
        terms[np.argsort(receivers[terms], kind="stable")],
        np.bincount(receivers[terms], minlength=count),
    )
    sizes = products(model.states[regions.scopes], regions.arities)
    shift_sizes = products(model.states[regions.link_scopes], regions.link_arities).astype(np.int64)
    budget.demand(work=float(sizes @ (term_counts + 100.0)))
    require(np.all(sizes * term_counts <= LONGEST_REGION), "one region of the proof is too long to be interrupted")

    starts, everyone = starts_of(regions.arities)[:-1], np.arange(count)
    heads, owners = regions.scopes[runs(starts, regions.heads)], np.repeat(everyone, regions.heads)
    heads, owners = heads[model.states[heads] > 1], owners[model.states[heads] > 1]
    summed = np.flatnonzero(shares[owners] > 0)
    summed = summed[np.argsort(turns[owners[summed]])]
    bounds = np.append(np.flatnonzero(np.diff(heads[summed], prepend=-1)), len(summed))
    summing, members, dropped = owners[summed], np.diff(bounds), shares[owners] == 0
    sum_turns, shift_turns = turns[summing[bounds[1:] - 1]], np.minimum(turns[regions.sources], turns[regions.targets])

    code, loaded, plus = Code(), np.arange(factors), factors + np.arange(links)
    code.write(turns[regions.homes], LOAD, loaded, loaded)
    link_scopes = _real(model, regions.link_arities, regions.link_scopes)
    code.write(shift_turns, SHIFT, plus, plus + links, starts_of(shift_sizes)[:-1], link_scopes)
    scopes = _real(model, regions.arities, regions.scopes)
    code.write(turns, ADD, first_region + everyone, first=scopes, second=(term_counts, terms))
    code.write(turns[owners[dropped]], DROP, first_region + owners[dropped], heads[dropped], side)
    code.write(sum_turns, SUM, first=(members, shares[summing]), second=(members, first_region + summing))
    budget.poll()

    ends, used, whole = turns.copy(), np.append(turns, count)[receivers], sizes.astype(np.int64)
    ends[summing] = np.repeat(sum_turns, members)
    head_counts = np.bincount(owners, minlength=count)
    tails = whole // products(model.states[heads], head_counts).astype(np.int64)
    words = words_for(
        (model.sizes, used[:factors], used[:factors]),
        (np.tile(shift_sizes, 2), np.tile(shift_turns, 2), used[factors:first_region]),
        (whole, turns, ends),
        (tails, ends, used[first_region:]),
    )
    words += _words_between_drops(whole[head_counts > 1])
    budget.demand(memory=held + 8 * words + BYTES_A_REGISTER * len(receivers))
    return len(receivers), words, lambda machine: machine.run(code.words(), shifts)


def _words_between_drops(sizes: Ints) -> int:
    """For regions that drop several variables in turn: one block of each power up to half of the largest."""
    powers = (int(sizes.max(initial=1)) - 1).bit_length()
    return 2**powers + powers**2


def _real(model: FactorGraph, arities: Ints, scopes: Ints) -> Lists:
    """Scopes without the variables that have one state."""
    real = model.states[scopes] > 1
    return np.diff(starts_of(real)[starts_of(arities)]), scopes[real]
