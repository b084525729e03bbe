"""The tables of the regions, laid out so that they can be filled again and again. Nothing here proves a bound."""

from typing import NamedTuple

import numpy as np

from certify.arrays import Bools, Floats, Ints, runs, starts_of
from certify.errors import require
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.machine.jit import lean_inner, lean_kernel
from certify.rules.regions import Regions, products

LEAST_EXPONENT = -300.0
ROW = 128
"""Tables are filled a row at a time. This is the longest row, unless one variable has more states."""


class BucketLayout(NamedTuple):
    """Where the kernels find things. The *arena* holds the model's tables, then the shifts, then the messages.

    A region's table is a sum of *terms*, each a signed table of the arena. The entry in row r and column c of the
    region takes, from term t, the entry of the arena at maps[map_starts[t] + r] + maps[map_starts[t] + rows + c].
    """

    sizes: Ints
    rows: Ints
    term_starts: Ints  # for each region
    signs: Floats
    map_starts: Ints
    maps: np.ndarray
    shift_starts: Ints  # in the arena, for each link
    message_starts: Ints  # in the arena, for each region
    term_tables: Ints  # which table of the arena each term is


def layout_of(regions: Regions, model: FactorGraph, budget: Budget) -> BucketLayout:
    """Each table must be sent to a region that has its variables."""
    count, links = len(regions.arities), len(regions.sources)
    sizes, shift_sizes = regions.validated_sizes(model, budget)
    tails, children = regions.arities - regions.heads, np.flatnonzero(regions.parents != -1)
    starts = starts_of(regions.arities)
    tail_scopes = regions.scopes[runs(starts[:-1] + regions.heads, tails)]
    table_sizes = np.concatenate((model.sizes, shift_sizes, products(model.states[tail_scopes], tails)))
    table_arities = np.concatenate((model.arities, regions.link_arities, tails))
    table_scopes = np.concatenate((model.scopes, regions.link_scopes, tail_scopes))

    factors, messages = len(model.arities), len(model.arities) + links
    owners = np.concatenate((regions.sources, regions.homes, regions.targets, regions.parents[children]))
    by_owner = np.argsort(owners, kind="stable")
    tables = np.concatenate((np.arange(factors, messages), np.arange(messages), messages + children))[by_owner]
    owners, signs = owners[by_owner], np.where(by_owner < links, -1.0, 1.0)

    dims = model.states[regions.scopes]
    in_row = _products_after(dims, regions.arities) * dims <= ROW
    in_row[starts[1:] - 1] = True
    rows = products(np.where(in_row, 1.0, dims), regions.arities)
    map_sizes = (rows + sizes / rows)[owners]
    entries = table_sizes.sum() + 2 * sizes.max(initial=0.0)
    budget.demand(memory=9 * entries + 4 * map_sizes.sum(), work=sizes[owners].sum() + 100 * sizes.sum())
    require(entries < 2**32, "the tables are too large to index")

    # The stride, in each term's own table, of each variable of the region that it is added to.
    keys = np.repeat(np.arange(count), regions.arities) * model.n + regions.scopes
    by_key, members = np.argsort(keys), runs(starts_of(table_arities)[tables], table_arities[tables])
    term = np.repeat(np.arange(len(tables)), table_arities[tables])
    wanted = owners[term] * model.n + table_scopes[members]
    found = by_key[np.searchsorted(keys[by_key], wanted)]
    stride_starts = starts_of(regions.arities[owners])
    strides = np.zeros(stride_starts[-1], np.int64)
    own_strides = _products_after(model.states[table_scopes], table_arities)
    strides[stride_starts[term] + found - starts[owners[term]]] = own_strides[members]

    arena_starts, map_starts = starts_of(table_sizes.astype(np.int64)), starts_of(map_sizes.astype(np.int64))
    maps, axes = np.empty(map_starts[-1], np.uint32), runs(starts[owners], regions.arities[owners])
    _write_maps(maps, arena_starts[tables], stride_starts, strides, dims[axes], in_row[axes])
    term_starts = starts_of(np.bincount(owners, minlength=count))
    shapes = sizes.astype(np.int64), rows.astype(np.int64)
    places = arena_starts[factors : messages + 1], arena_starts[messages:]
    return BucketLayout(*shapes, term_starts, signs, map_starts, maps, *places, tables)


def _products_after(dims: Ints, arities: Ints) -> Floats:
    """For each entry, the product of the later ones in its run."""
    products, ends = np.ones(len(dims)), np.cumsum(arities)
    for back in range(1, int(arities.max(initial=0))):
        at = ends[arities > back] - back
        products[at - 1] = products[at] * dims[at]
    return products


@lean_kernel
def _write_maps(maps: np.ndarray, origins: Ints, starts: Ints, strides: Ints, dims: Ints, in_row: Bools) -> None:
    """For each term, the place in the arena where each row begins, and then the distance to each column."""
    at = 0
    for term in range(len(origins)):
        for columns in range(2):
            maps[at], length = 0 if columns else origins[term], 1
            for axis in range(starts[term + 1] - 1, starts[term] - 1, -1):
                if in_row[axis] == columns:
                    for i in range(length * (dims[axis] - 1)):
                        maps[at + length + i] = maps[at + i] + strides[axis]
                    length *= dims[axis]
            at += length


@lean_inner
def fill(layout: BucketLayout, region: int, arena: Floats, table: Floats) -> None:
    """Add up the terms of a region."""
    rows, maps = layout.rows[region], layout.maps
    columns = len(table) // rows
    for i in range(len(table)):
        table[i] = 0.0
    for term in range(layout.term_starts[region], layout.term_starts[region + 1]):
        at, sign = layout.map_starts[term], layout.signs[term]
        for row in range(rows):
            origin, first, column_map = maps[at + row], np.uint64(row * columns), np.uint64(at + rows)
            for column in range(np.uint64(columns)):
                table[first + np.uint64(column)] += sign * arena[origin + maps[column_map + np.uint64(column)]]


@lean_inner
def eliminate(table: Floats, weight: float, message: Floats, totals: Floats) -> None:
    """message = weight · ln Σ exp(table / weight), over the slow index. The summands and their sums stay behind."""
    size, scale = len(message), 1 / weight
    for i in range(size):
        message[i], totals[i] = table[i], 0.0
    for start in range(size, len(table), size):
        part = table[start : start + size]
        for i in range(size):
            message[i] = part[i] if (part[i] > message[i]) == (weight > 0) else message[i]
    for start in range(0, len(table), size):
        part = table[start : start + size]
        for i in range(size):
            exponent = (part[i] - message[i]) * scale  # NaN only where the message is −∞, which it then stays
            part[i] = exp_normal(exponent if exponent > LEAST_EXPONENT else LEAST_EXPONENT)
            totals[i] += part[i]
    for i in range(size):
        message[i] += weight * log_normal(totals[i])
