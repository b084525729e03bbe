"""A forest of tables that eliminate some variables and hand the result on. See proofs/rules/mini-bucket.md."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import require_length
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.proof import Witness

MAX_ARITY = 40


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

    @property
    def receivers(self) -> Ints:
        """The region that gets each factor, then each shift, then each shift's negative, then each message."""
        return np.concatenate((self.homes, self.targets, self.sources, self.parents))

    def validated_sizes(self, model: FactorGraph, budget: Budget) -> tuple[Floats, Floats]:
        """The entries of each region, and of each shift."""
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
        named = np.concatenate((self.sources, self.homes, self.targets, self.parents[children]))
        require(np.all((named >= 0) & (named < count)), "a table is sent to a region that does not exist")
        budget.demand(memory=8 * sizes.max(initial=0.0))
        require(np.all(np.append(sizes, shift_sizes) < 2**32), "the tables are too large to index")
        return sizes, shift_sizes


def _table_sizes(model: FactorGraph, arities: Ints, scopes: Ints) -> Floats:
    require(np.all((arities >= 1) & (arities <= MAX_ARITY)), f"a scope must have from 1 to {MAX_ARITY} variables")
    require_length(scopes, int(arities.sum()), "scopes")
    require(np.all((scopes >= 0) & (scopes < model.n)), "a scope names a variable that does not exist")
    keys = np.sort(np.repeat(np.arange(len(arities)), arities) * model.n + scopes)
    require(np.all(keys[1:] > keys[:-1]), "a scope repeats a variable")
    return products(model.states[scopes], arities)


def products(dims: np.ndarray, arities: Ints) -> Floats:
    """The product of each run. In floats, which are exact for every size that passes the checks and cannot wrap."""
    result = np.ones(len(arities))
    np.multiply.at(result, np.repeat(np.arange(len(arities)), arities), dims.astype(np.float64))
    return result
