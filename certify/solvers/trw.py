"""Tree reweighting: mini-buckets of one factor each. On a pairwise model their weights come from spanning trees."""

import math

from certify.kernel.budget import Budget
from certify.solvers.ledger import Ledger
from certify.solvers.orders import banded_order, graph_of

SWEEPS = 10
"""Between two submissions."""


def solve(ledger: Ledger, budget: Budget) -> None:
    if ledger.settled:
        return
    from certify.solvers.mini_bucket.ladder import anneal, planning_bytes
    from certify.solvers.mini_bucket.plans import Classical
    from certify.solvers.mini_bucket.tuning import Tuner

    def planned() -> Tuner:
        model = ledger.model.as_factors
        budget.demand(memory=planning_bytes(model))
        # In this order each variable has a later neighbour, so that every forest spans the graph.
        plan = Classical(model, banded_order(graph_of(model))).plan(0, 0, budget)
        return Tuner(model, plan, +1, budget)

    tuner = ledger.memo.kept(Tuner, planned)
    best, gain = math.inf, math.inf
    while gain > 1e-6 * abs(best) or gain == math.inf:
        anneal(tuner, budget, SWEEPS)
        upper = ledger.submit("trw", tuner.proof()).upper
        if ledger.settled or not math.isfinite(upper):
            return
        best, gain = min(best, upper), best - upper
