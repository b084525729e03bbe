"""Sum some variables out exactly, and prove bounds for the model that is left. See proofs/reduce.md."""

import numpy as np

from certify.arrays import Ints, runs
from certify.kernel.arguments import require_distinct
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.passes import averaging
from certify.kernel.passes.programs import bytes_of, program_of
from certify.kernel.proof import Proof, check_all
from certify.rules.rule import FactorRule


class Reduce(FactorRule, frozen=True, tag="reduce"):
    order: Ints
    proofs: list[Proof]

    def bound(self, model: FactorGraph, budget: Budget) -> Bounds:
        return check_all(summed_out(model, self.order, budget), self.proofs, budget)


def summed_out(model: FactorGraph, order: Ints, budget: Budget) -> FactorGraph:
    """A model with the same Z on the other variables, renumbered in order. Its slack is for this step alone."""
    require_distinct(order, model.n, "order")
    no_laws = np.empty(0, np.int64)
    program = program_of(model, order, no_laws, no_laws, budget)
    tables = averaging.tables_of(program, model.values, np.empty(0))
    averaging.run(program, tables, budget)
    arities, sizes = np.diff(program.scope_starts), np.diff(program.table_starts)
    left, kept = np.ones(len(sizes), bool), np.ones(model.n, bool)
    left[program.inputs] = kept[order] = False
    layout = bytes_of(model.n, len(sizes), len(program.scopes))
    budget.demand(memory=tables.nbytes + layout + 40 * int(sizes[left].sum()))  # copies, for the new model
    scopes = (np.cumsum(kept) - 1)[program.scopes[np.repeat(left, arities)]]
    values = tables[runs(program.table_starts[:-1][left], sizes[left])]
    return FactorGraph.of_logs(model.states[kept], arities[left], scopes, values, model.offset, program.error)
