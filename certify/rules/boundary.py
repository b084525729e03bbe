"""A sweep that keeps its boundary as a product of matrices. See proofs/rules/boundary.md."""

import importlib
from dataclasses import replace

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.errors import require
from certify.kernel.arguments import require_distinct, require_length
from certify.kernel.arithmetic.floats import UNIT
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.tables.chain import LARGEST_BOND, LARGEST_STEP, WIDEST_CENTRE
from certify.machine.threads import Threads
from certify.rules.bits import in_bits
from certify.rules.rule import FactorRule


class Boundary(FactorRule, frozen=True, tag="boundary"):
    order: Ints  # in which the spins of `in_bits` join the chain; the next three arrays are in this order too
    places: Ints  # along the chain
    fields: Floats  # lent to each spin while it is on the boundary
    couplings: Floats  # lent to each spin and the one before it while both are on the boundary
    bond: int  # the largest size of a matrix in the chain
    tolerance: float  # what may be left out at each step, as a share of the incomplete bound on Z
    kept: int  # this and the price are for the incomplete elimination that bounds the rest of the model
    price: float = 0.0

    def steps(self, goal: Goal, model: FactorGraph) -> None:
        from certify.kernel.steps.boundary import sweep  # these load Numba
        from certify.rules.peeling.retreat import retreat

        goal = in_bits(goal)
        graph, due, last = self.schedule(goal.model.as_factors)
        boundary = np.arange(graph.n + 1) - starts_of(np.bincount(last, minlength=graph.n))
        goal.budget.demand(memory=16.0 * self.bond**2 * (boundary.max() + 2 ** (WIDEST_CENTRE + 2)))
        goal = self.lend(goal, graph)
        backward = retreat(goal.model.as_factors, self.order, due, self.kept, self.price, goal.budget)
        importlib.import_module("scipy.linalg")  # now, so that the limit reaches its BLAS too
        with Threads():  # on these small matrices, threads take three times as long
            sweep(goal, backward, self.places[np.argsort(self.order)], self.basis)

    def schedule(self, graph: FactorGraph) -> tuple[FactorGraph, Ints, Ints]:
        """The model renumbered in order, with the shifts and their repayments; each table's step; each spin's last."""
        n = graph.n
        for name in ("order", "places", "fields", "couplings"):
            require_length(getattr(self, name), n, name)
        require_distinct(self.order, n, "order")
        require(1 <= self.bond <= LARGEST_BOND, f"`bond` must be between 1 and {LARGEST_BOND}")
        require(0 <= self.tolerance <= 1, "`tolerance` must be between 0 and 1")
        require(np.all(np.isfinite(self.fields) & np.isfinite(self.couplings)), "the shifts must be finite")

        scopes, last = np.argsort(self.order)[graph.scopes], np.arange(n)
        due = np.maximum.reduceat(scopes, graph.scope_starts[:-1])
        np.maximum.at(last, scopes, np.repeat(due, graph.arities))
        single, second = np.flatnonzero(self.fields), 1 + np.flatnonzero(self.couplings[1:])
        second = second[last[second - 1] >= second]
        arities = np.repeat([1, 2], [len(single), len(second)])
        spins = np.concatenate((single, np.column_stack((second - 1, second))), axis=None)
        tables = np.outer(self.fields[single], [-1, 1]), np.outer(self.couplings[second], [1, -1, -1, 1])
        shifts = np.concatenate(tables, axis=None)
        graph = replace(
            graph,
            arities=np.concatenate((graph.arities, arities, arities)),
            scopes=np.concatenate((scopes, spins, spins)),
            values=np.concatenate((graph.values, shifts, -shifts)),
        )
        due = np.concatenate((due, single, second, last[single], np.minimum(last[second - 1], last[second])))
        require(np.all(np.bincount(due, graph.largest_terms) <= LARGEST_STEP), "the tables of one step are too large")
        return graph, due, last

    def lend(self, goal: Goal, scheduled: FactorGraph) -> Goal:
        """The goal with the tables that `schedule` added."""
        from certify.kernel.tables.machine import LOAD, SHIFT, eliminate
        from certify.rules.code import Code

        count, code = len(scheduled.arities), Code()
        own = np.arange(len(goal.model.as_factors.arities))
        lent, repaid = np.arange(len(own), count).reshape(2, -1)
        spins = self.order[scheduled.scopes[runs(scheduled.scope_starts[lent], scheduled.arities[lent])]]
        code.write(own, LOAD, own, own)
        code.write(lent, SHIFT, lent, repaid, scheduled.table_starts[lent], (scheduled.arities[lent], spins))
        words = 1 + 2 * len(scheduled.values)
        return eliminate(goal, count, words, lambda machine: machine.run(code.words(), scheduled.values))

    def basis(self, matrix: Floats, log_scale: float) -> Floats:
        """A few columns that nearly span the matrix's, by QR with pivoting."""
        from scipy.linalg import lapack

        packed, _, reflectors, _, _ = lapack.dgeqp3(matrix)
        pivots = np.abs(packed.diagonal())
        negligible = max(self.tolerance * np.exp(log_scale), 8 * UNIT * pivots[0])
        rank = min(max(np.count_nonzero(pivots > negligible), 1), self.bond)
        return lapack.dorgqr(packed[:, :rank], reflectors[:rank])[0]
