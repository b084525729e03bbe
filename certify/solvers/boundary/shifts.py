"""Fields and couplings that make the two sides of the boundary look alike.

The error bound is a Cauchy–Schwarz inequality between the part swept and the rest, and is tight when they are equal.
So the swept part borrows half of the difference between their effective fields and couplings.
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.tables.machine import TableMachine
from certify.rules.peeling.desk import NONE
from certify.rules.peeling.elimination import Elimination
from certify.solvers.boundary.layout import Layout

KEPT = 6


def shifts(spins: FactorGraph, layout: Layout, budget: Budget) -> tuple[Floats, Floats]:
    fields, couplings = _effective(spins, layout.order, layout.layers, True, budget)
    later_fields, later_couplings = _effective(spins, layout.order[::-1], layout.layers[::-1], False, budget)
    return (later_fields[::-1] - fields) / 2, (later_couplings[::-1] - couplings)[:-1] / 2


def _effective(spins: FactorGraph, order: Ints, layers: Ints, own: bool, budget: Budget) -> tuple[Floats, Floats]:
    """Each spin's field, and its coupling to the spin before it, once the layers before its own are summed out.

    The tables that lie within its layer count only if `own`.
    """
    n, scopes = spins.n, np.argsort(order)[spins.scopes]
    first, final = (ends.reduceat(scopes, spins.scope_starts[:-1]) for ends in (np.minimum, np.maximum))
    starts = np.flatnonzero(np.diff(layers, prepend=-1))
    start_of = np.repeat(starts, np.diff(starts, append=n))
    early = own & (layers[first] == layers[final])
    due = np.where(early, np.maximum(start_of[first] - 1, 0), first)
    elimination = Elimination(spins, order, 1, KEPT, 0.0, budget, due=due)
    machine = TableMachine(Goal(spins, budget), elimination.registers, elimination.words)
    fields, couplings, desk = np.zeros(n), np.zeros(n + 1), elimination.desk
    for step, start in enumerate(start_of.tolist()):
        if start == step:
            elimination.run(machine, start)
        table = desk.buckets[order[step]]
        while table != NONE:
            scope, entries = machine.table(table)
            up = entries[len(entries) // 2 :]
            fields[step] += sum(up) / len(up)
            if len(scope) > 1 and desk.ranks[scope[1]] == step + 1:
                couplings[step + 1] += (sum(up[len(up) // 2 :]) - sum(up[: len(up) // 2])) / len(up)
            table = desk.links[table]
    return fields, couplings
