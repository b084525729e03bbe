"""One pass of incomplete elimination, which can be stopped after any spin."""

import copy
from typing import NamedTuple

import numpy as np

from certify.arrays import Ints, starts_of
from certify.errors import require
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.kernel.tables.instructions import FULL_WEIGHT
from certify.kernel.tables.machine import BATCH, BYTES_A_REGISTER, LOAD, PEEL, SUM, Handle, TableMachine, perform
from certify.kernel.tables.pool import variable_of, width_of, work_of
from certify.machine.jit import checked_kernel, inlined
from certify.rules.peeling.bucket import SPARE, bound_sum, choose_kept, survey
from certify.rules.peeling.desk import CONSTANTS, DONE, ENTRIES, FRESH, NONE, Desk, added, apply, claim, new_desk

MOST_KEPT, WIDEST = 26, 30


class Choices(NamedTuple):
    side: int  # 1 for an upper bound and −1 for a lower
    kept: int
    price: float
    anchors: Ints
    order: Ints
    waiting: Ints  # where the tables that are due at each step begin in the next list
    by_step: Ints
    every_spin: bool = True  # or else one that no table has is left in the model


@inlined
def add_constants(machine: Handle, desk: Desk) -> None:
    desk.constants[0] = added(machine, desk, np.int64(0), desk.constants[: desk.tallies[CONSTANTS]])
    desk.tallies[CONSTANTS] = 1


@inlined
def peel(machine: Handle, desk: Desk, table: int, anchors: Ints) -> None:
    """Split a table into a constant and one part for the bucket of each of its spins."""
    desk.tallies[ENTRIES] += (1 << width_of(machine.pool, table)) + 64
    for _ in range(width_of(machine.pool, table)):
        spin, rest = variable_of(machine.pool, table, np.int64(0)), claim(desk)
        apply(machine, desk, np.int64(PEEL), table, rest, anchors[spin])
        desk.links[table], desk.buckets[spin], table = desk.buckets[spin], table, rest
    desk.constants[desk.tallies[CONSTANTS]] = table
    desk.tallies[CONSTANTS] += 1
    if desk.tallies[CONSTANTS] == len(desk.constants):
        add_constants(machine, desk)


@inlined
def load(machine: Handle, desk: Desk, factor: int) -> int:
    """A table of the model, with its spins sorted."""
    pool, table, moved = machine.pool, claim(desk), False
    apply(machine, desk, np.int64(LOAD), table, factor, np.int64(0))
    width = width_of(pool, table)
    for place in range(width):
        spin, before = variable_of(pool, table, place), 0
        for other in range(width):
            before += desk.ranks[variable_of(pool, table, other)] < desk.ranks[spin]
        desk.scope[before], moved = spin, moved or before != place
    desk.operands[0] = table
    return added(machine, desk, width, desk.operands[:1]) if moved else table


@inlined
def sum_out(machine: Handle, desk: Desk, spin: int, choices: Choices) -> None:
    count, zero = np.int64(0), np.int64(0)
    while desk.buckets[spin] != NONE:
        desk.tables[count], desk.buckets[spin] = desk.buckets[spin], desk.links[desk.buckets[spin]]
        count += 1
    if count == 0:
        desk.scope[0] = spin
        total = added(machine, desk, np.int64(1), desk.operands[:0])
    else:
        listed = survey(machine, desk, count)
        total = bound_sum(machine, desk, count, choose_kept(desk, listed, choices.kept, choices.price), choices.side)
        for other in desk.spins[:listed]:
            desk.holders[other] = 0
    desk.operands[0], desk.operands[1] = FULL_WEIGHT, total
    perform(machine, np.int64(SUM), zero, zero, zero, desk.operands[:1], desk.operands[1:], desk.influence[:0])
    peel(machine, desk, total, choices.anchors)


@checked_kernel
def advance(machine: Handle, desk: Desk, choices: Choices, stop: int) -> int:
    """Eliminate spins until `stop` are done, or until it is time to look at the clock. Returns how many are done."""
    pause = work_of(machine.pool) + BATCH
    while desk.tallies[DONE] < stop and work_of(machine.pool) < pause:
        step = desk.tallies[DONE]
        for factor in choices.by_step[choices.waiting[step] : choices.waiting[step + 1]]:
            peel(machine, desk, load(machine, desk, factor), choices.anchors)
        if choices.every_spin or desk.buckets[choices.order[step]] != NONE:
            sum_out(machine, desk, choices.order[step], choices)
        desk.tallies[DONE] += 1
    if desk.tallies[DONE] == len(choices.order):
        add_constants(machine, desk)
    return desk.tallies[DONE]


class Elimination:
    """For a binary model without zeros. It needs a machine with so many `registers` and `words`."""

    def __init__(
        self,
        graph: FactorGraph,
        order: Ints,
        side: int,
        kept: int,
        price: float,
        budget: Budget,
        anchors: Ints | None = None,
        due: Ints | None = None,
    ) -> None:
        """Table f is peeled just before step `due[f]`: by default that of its first spin, and never a later one."""
        require(0 <= kept <= MOST_KEPT, f"`kept` must be between 0 and {MOST_KEPT}")
        require(0 <= price < np.inf, "`price` must be finite and not negative")
        n, widest = graph.n, max(kept + 1 + SPARE, int(graph.arities.max(initial=0)))
        require(widest <= WIDEST, f"the rule is for tables on at most {WIDEST} spins")
        budget.demand(memory=64 * (n + len(graph.arities)), work=40.0 * n * 2**kept)
        # Far more than a pass takes: every part of every table kept for good, and as many again of every width.
        self.registers = int(min(len(graph.scopes) + n * kept, budget.memory / 16 / BYTES_A_REGISTER)) + 64
        self.words = int(min(16 * (n + len(graph.arities) + 8) * (2**widest + widest**2), budget.memory / 8 * 15 / 16))
        self.desk = new_desk(order, self.registers)
        due = np.minimum.reduceat(self.desk.ranks[graph.scopes], graph.scope_starts[:-1]) if due is None else due
        anchors = np.zeros(n, np.int64) if anchors is None else np.array(anchors, np.int64)
        schedule = starts_of(np.bincount(due, minlength=n)), np.argsort(due, kind="stable")
        self.choices = Choices(side, kept, float(price), anchors, np.array(order, np.int64), *schedule)

    def run(self, machine: TableMachine, stop: int | None = None) -> None:
        """Go on until so many spins are eliminated, or all."""
        stop = len(self.choices.order) if stop is None else stop
        while machine.call(advance, self.desk, self.choices, stop) < stop:
            pass

    @property
    def entries(self) -> int:
        """How many have been peeled, with an allowance for each table."""
        return int(self.desk.tallies[ENTRIES])

    def follower(self, kept: int) -> "Elimination":
        """For a second machine, which is given copies of the first one's tables and loads none."""
        twin = copy.copy(self)
        twin.desk = new_desk(self.choices.order, self.registers)
        waiting = np.zeros_like(self.choices.waiting)
        twin.choices = self.choices._replace(kept=kept, price=0.0, waiting=waiting, every_spin=False)
        return twin

    def catch_up(self, leader: "Elimination") -> None:
        mine, its, used = self.desk, leader.desk, leader.desk.tallies[FRESH]
        mine.links[:used], mine.tallies[:], mine.constants[:] = its.links[:used], its.tallies, its.constants
        _refile(its.buckets, its.links, mine.buckets, mine.links)


@checked_kernel
def _refile(buckets: Ints, links: Ints, new_buckets: Ints, new_links: Ints) -> None:
    """Copy each bucket, last table first. The order decides which tables are paired, and so what a witness proves."""
    for spin in range(len(buckets)):
        table, new_buckets[spin] = buckets[spin], NONE
        while table != NONE:
            new_links[table], new_buckets[spin], table = new_buckets[spin], table, links[table]
