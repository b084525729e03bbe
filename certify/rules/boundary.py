"""A sweep that keeps its boundary as a product of matrices, and pays for each truncation. See proofs/boundary.md."""

import importlib
import math
from dataclasses import replace

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.elementary import LN2, LN2_NEAREST, exp, exp_near, log
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes.chain import LARGEST_BOND, WIDEST_CENTRE, Chain
from certify.machine.threads import Threads
from certify.rules.bits import model_in_bits
from certify.rules.rule import FactorRule

MOST_SPINS = 2**15
LARGEST_STEP = 300.0
"""The most that the tables of one step may add up to in size, so that their weights neither overflow nor underflow."""

SAFETY = 1.05
"""Covers the norms of the chain's matrices, and the rounding of the distances themselves."""


class Boundary(FactorRule, frozen=True, tag="boundary"):
    order: Ints  # in which the spins of `in_bits` join the chain; the next three arrays are in this order too
    places: Ints  # along the chain
    fields: Floats  # lent to each spin while it is on the boundary
    couplings: Floats  # lent to each spin and the one before it while both are on the boundary
    bond: int  # the largest size of a matrix in the chain
    tolerance: float  # what may be left out at each step, as a share of the incomplete bound on Z
    kept: int  # this and the price are for the incomplete elimination that bounds the rest of the model
    price: float = 0.0

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        from certify.kernel.passes.remainders import log_norms  # loads Numba

        graph, steps, last = self.schedule(model_in_bits(model, budget))
        sizes = np.arange(graph.n + 1) - starts_of(np.bincount(last, minlength=graph.n))
        half = replace(budget, memory=budget.memory / 2)
        norms = log_norms(graph, steps, sizes, self.kept, float(self.price), half)
        budget.demand(memory=16.0 * self.bond**2 * (sizes.max() + 2 ** (WIDEST_CENTRE + 2)))
        importlib.import_module("scipy.linalg")  # now, so that the limit reaches its BLAS too
        with Threads():  # on these small matrices, threads take three times as long
            chain, distances, exponents = self.sweep(graph, steps, last, norms, budget)

        value = float(chain.centre[0, 0])
        require(value > 0, "the truncations left nothing of Z")
        estimate = log(value) + LN2 * chain.exponent + graph.offset
        doubt = (exp(log(distances) + LN2 * exponents + np.repeat(norms, 2)[1:] - estimate).sum() * SAFETY).hi
        least, most = 1 - Interval.of(doubt), 1 + Interval.of(doubt)
        lower = float((estimate + log(least)).lo) if least.lo > 0 else -math.inf
        return Bounds(lower, float((estimate + log(most)).hi)).widened(graph.slack)

    def schedule(self, graph: FactorGraph) -> tuple[FactorGraph, Ints, Ints]:
        """The model renumbered in order, with the loans and their repayments; each table's step; each spin's last."""
        n = graph.n
        require(n <= MOST_SPINS, f"the rule is for at most {MOST_SPINS} spins")
        for name in ("order", "places", "fields", "couplings"):
            require_length(getattr(self, name), n, name)
        require_distinct(self.order, n, "order")
        require_distinct(self.places, n, "places")
        require(1 <= self.bond <= LARGEST_BOND, f"`bond` must be between 1 and {LARGEST_BOND}")
        require(0 <= self.tolerance <= 1, "`tolerance` must be between 0 and 1")
        require(np.all(np.isfinite(self.fields) & np.isfinite(self.couplings)), "the loans must be finite")

        scopes, last = np.argsort(self.order)[graph.scopes], np.arange(n)
        steps = np.maximum.reduceat(scopes, graph.scope_starts[:-1])
        np.maximum.at(last, scopes, np.repeat(steps, graph.arities))
        single, second = np.flatnonzero(self.fields), 1 + np.flatnonzero(self.couplings[1:])
        second = second[last[second - 1] >= second]
        arities = np.repeat([1, 2], [len(single), len(second)])
        spins = np.concatenate((single, np.column_stack((second - 1, second))), axis=None)
        tables = np.outer(self.fields[single], [-1, 1]), np.outer(self.couplings[second], [1, -1, -1, 1])
        loans = np.concatenate(tables, axis=None)
        graph = replace(
            graph,
            arities=np.concatenate((graph.arities, arities, arities)),
            scopes=np.concatenate((scopes, spins, spins)),
            values=np.concatenate((graph.values, loans, -loans)),
        )
        steps = np.concatenate((steps, single, second, last[single], np.minimum(last[second - 1], last[second])))
        require(np.all(np.bincount(steps, graph.largest_terms) <= LARGEST_STEP), "the tables of one step are too large")
        return graph, steps, last

    def sweep(
        self, graph: FactorGraph, steps: Ints, last: Ints, norms: Floats, budget: Budget
    ) -> tuple[Chain, Floats, Ints]:
        """The final chain, and the distances with their exponents: before and after each spin joins, and at the end."""
        due: list[list[tuple[tuple[int, ...], Floats]]] = [[] for _ in range(graph.n)]
        for step, table in zip(steps.tolist(), replace(graph, values=exp_near(graph.values)).factors, strict=True):
            due[step].append(table)
        chain, places, record = Chain(), self.places.tolist(), []
        for spin, tables in enumerate(due):
            budget.poll()
            wanted = {spin}.union(*(scope for scope, _ in tables))
            distance = chain.rescale()
            negligible = self.tolerance * np.exp(norms[0] - norms[spin] - LN2_NEAREST * chain.exponent)  # a choice only
            distance += chain.cover(wanted, places, self.bond, negligible, budget)
            record.append((distance, chain.exponent))
            at = sum(places[other] < places[spin] for other in chain.spins)
            finished = [other for other in wanted if last[other] == spin]
            record.append((chain.insert(spin, at, tables, finished), chain.exponent))
        record.append((chain.rescale(), chain.exponent))
        distances, exponents = zip(*record, strict=True)
        return chain, np.array(distances), np.array(exponents)
