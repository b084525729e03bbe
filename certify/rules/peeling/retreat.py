"""The backward pass that bounds what a sweep has not reached."""

from dataclasses import replace

from certify.arrays import Ints
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.tables.machine import TableMachine
from certify.kernel.tables.remainders import Retreat
from certify.rules.peeling.desk import DONE
from certify.rules.peeling.elimination import Elimination

KEPT_ON_BOUNDARY = 5


def retreat(graph: FactorGraph, order: Ints, due: Ints, kept: int, price: float, budget: Budget) -> Retreat:
    """For a sweep that takes the spins in this order, and table f at step `due[f]`."""
    half = replace(budget, memory=budget.memory / 2)
    backward = Elimination(graph, order[::-1], 1, kept, price, half, due=graph.n - 1 - due)
    square = backward.follower(min(kept, KEPT_ON_BOUNDARY))

    def remove_one(machine: TableMachine) -> None:
        backward.run(machine, int(backward.desk.tallies[DONE]) + 1)

    def finish(machine: TableMachine) -> None:
        square.catch_up(backward)
        square.run(machine)

    return Retreat(backward.registers, backward.words, remove_one, finish)
