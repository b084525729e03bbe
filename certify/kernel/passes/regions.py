"""A forest of tables, each of which eliminates some variables and hands the result on. See proofs/mini-bucket.md."""

from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.proof import Witness

MAX_ARITY = 40
ROW = 128
"""Tables are filled a row at a time. This is the longest row, unless one variable has more states."""


class Layout(NamedTuple):
    """Where the kernels find things. The *pool* holds the model's tables, then the shifts, then the messages.

    A region's table is a sum of *terms*, each a signed table of the pool. The entry in row r and column c of the
    region takes, from term t, the entry of the pool at maps[map_starts[t] + r] + maps[map_starts[t] + rows + c].
    """

    sizes: Ints
    rows: Ints
    term_starts: Ints  # for each region
    signs: Floats
    map_starts: Ints
    maps: np.ndarray
    shift_starts: Ints  # in the pool, for each link
    message_starts: Ints  # in the pool, for each region
    term_tables: Ints  # which table of the pool each term is


class Regions(Witness, frozen=True):
    """Regions in the order of evaluation. A link moves a table, its shift, from one region to another."""

    arities: Ints
    scopes: Ints
    heads: Ints  # how many variables, at the start of its scope, each region eliminates
    parents: Ints  # the later region that gets its message, or −1 if the message is a number
    homes: Ints  # the region that gets each factor of the model
    sources: Ints
    targets: Ints
    link_arities: Ints
    link_scopes: Ints

    def layout(self, model: FactorGraph, budget: Budget) -> Layout:
        """Validates everything that a kernel relies on."""
        from certify.kernel.passes.region_kernels import write_maps

        count, links = len(self.arities), len(self.sources)
        sizes = _table_sizes(model, self.arities, self.scopes)
        shift_sizes = _table_sizes(model, self.link_arities, self.link_scopes)
        for name, length in (("heads", count), ("parents", count), ("homes", len(model.arities))):
            require_length(getattr(self, name), length, name)
        require(len(self.targets) == len(self.link_arities) == links, "every link needs two ends and a scope")
        require(np.all((self.heads >= 1) & (self.heads <= self.arities)), "a region must eliminate some of its scope")
        tails, children = self.arities - self.heads, np.flatnonzero(self.parents != -1)
        require(np.all(self.parents[children] > children), "a region must come before its parent")
        require(np.all(tails[self.parents == -1] == 0), "a region without a parent must eliminate all its variables")
        starts = starts_of(self.arities)
        tail_scopes = self.scopes[runs(starts[:-1] + self.heads, tails)]
        table_sizes = np.concatenate((model.sizes, shift_sizes, _products(model.states[tail_scopes], tails)))
        table_arities = np.concatenate((model.arities, self.link_arities, tails))
        table_scopes = np.concatenate((model.scopes, self.link_scopes, tail_scopes))

        factors, messages = len(model.arities), len(model.arities) + links
        owners = np.concatenate((self.sources, self.homes, self.targets, self.parents[children]))
        require(np.all((owners >= 0) & (owners < count)), "a table is sent to a region that does not exist")
        by_owner = np.argsort(owners, kind="stable")
        tables = np.concatenate((np.arange(factors, messages), np.arange(messages), messages + children))[by_owner]
        owners, signs = owners[by_owner], np.where(by_owner < links, -1.0, 1.0)

        dims = model.states[self.scopes]
        in_row = _products_after(dims, self.arities) * dims <= ROW
        in_row[starts[1:] - 1] = True
        rows = _products(np.where(in_row, 1.0, dims), self.arities)
        map_sizes = (rows + sizes / rows)[owners]
        entries = table_sizes.sum() + 2 * sizes.max(initial=0.0)
        budget.demand(memory=9 * entries + 4 * map_sizes.sum(), work=sizes[owners].sum() + 100 * sizes.sum())
        require(entries < 2**32, "the tables are too large to index")

        # The stride, in each term's own table, of each variable of the region that it is added to.
        keys = np.repeat(np.arange(count), self.arities) * model.n + self.scopes
        by_key, members = np.argsort(keys), runs(starts_of(table_arities)[tables], table_arities[tables])
        term = np.repeat(np.arange(len(tables)), table_arities[tables])
        wanted = owners[term] * model.n + table_scopes[members]
        found = by_key[np.minimum(np.searchsorted(keys[by_key], wanted), len(keys) - 1)]
        require(np.all(keys[found] == wanted), "a table is sent to a region that lacks one of its variables")
        stride_starts = starts_of(self.arities[owners])
        strides = np.zeros(stride_starts[-1], np.int64)
        own_strides = _products_after(model.states[table_scopes], table_arities)
        strides[stride_starts[term] + found - starts[owners[term]]] = own_strides[members]

        pool_starts, map_starts = starts_of(table_sizes.astype(np.int64)), starts_of(map_sizes.astype(np.int64))
        maps, axes = np.empty(map_starts[-1], np.uint32), runs(starts[owners], self.arities[owners])
        write_maps(maps, pool_starts[tables], stride_starts, strides, dims[axes], in_row[axes])
        term_starts = starts_of(np.bincount(owners, minlength=count))
        shapes = sizes.astype(np.int64), rows.astype(np.int64)
        places = pool_starts[factors : messages + 1], pool_starts[messages:]
        return Layout(*shapes, term_starts, signs, map_starts, maps, *places, tables)


def _table_sizes(model: FactorGraph, arities: Ints, scopes: Ints) -> Floats:
    require(np.all((arities >= 1) & (arities <= MAX_ARITY)), f"a scope must have from 1 to {MAX_ARITY} variables")
    require_length(scopes, int(arities.sum()), "scopes")
    require(np.all((scopes >= 0) & (scopes < model.n)), "a scope names a variable that does not exist")
    keys = np.sort(np.repeat(np.arange(len(arities)), arities) * model.n + scopes)
    require(np.all(keys[1:] > keys[:-1]), "a scope repeats a variable")
    return _products(model.states[scopes], arities)


def _products(dims: np.ndarray, arities: Ints) -> Floats:
    """The product of each run. In floats, which are exact for every size that passes the checks and cannot wrap."""
    products = np.ones(len(arities))
    np.multiply.at(products, np.repeat(np.arange(len(arities)), arities), dims.astype(np.float64))
    return products


def _products_after(dims: Ints, arities: Ints) -> Floats:
    """For each entry, the product of the later ones in its run."""
    products, ends = np.ones(len(dims)), np.cumsum(arities)
    for back in range(1, int(arities.max(initial=0))):
        at = ends[arities > back] - back
        products[at - 1] = products[at] * dims[at]
    return products
