"""Running the table machine on a goal. See proofs/calculus.md."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, runs
from certify.errors import Rejected, TooLarge, require
from certify.kernel.arithmetic.floats import UNIT, up
from certify.kernel.bounds import Bounds
from certify.kernel.goal import Goal, step
from certify.kernel.model import FactorGraph
from certify.kernel.steps.basic import on_tables
from certify.kernel.tables.combine import SCRATCH
from certify.kernel.tables.instructions import add, average, drop, peel, shift, sum_out
from certify.kernel.tables.pool import (
    ADDRESS,
    BUSY,
    HIGHEST,
    NOT_ABOVE,
    NOT_BELOW,
    RECORDED,
    REMOVED,
    SIZE,
    USED,
    WIDTH,
    WORK,
    Pool,
    created,
    measure,
)
from certify.machine.jit import checked_inner, checked_kernel

LOAD, ADD, SHIFT, PEEL, DROP, SUM, AVERAGE = range(7)

HEADER = 6
"""An instruction is written as its kind, three numbers a, b and c, the lengths of two lists, and those lists."""

BATCH = 2**22
"""About so many entries are written between two looks at the clock."""

BYTES_A_REGISTER, MOST_RECORDED = 40, 2**25


class Handle(NamedTuple):
    """What compiled code passes to `perform`. Only the kernel may look inside."""

    pool: Pool
    scope_starts: Ints
    scopes: Ints
    table_starts: Ints
    values: Floats
    loaded: Ints  # for each table of the model: 0 while it waits, and then 1 + the number of removals before it
    record: Ints  # the instructions so far, unless it is empty


@checked_inner
def perform(handle: Handle, kind: int, a: int, b: int, c: int, first: Ints, second: Ints, numbers: Floats) -> None:
    """One instruction. If it fails it may be half done, and the machine stays busy for good."""
    pool = handle.pool
    if pool.counts[BUSY] != 0:
        raise Rejected("an earlier instruction failed")
    pool.counts[BUSY] = 1
    if len(handle.record):
        _record(handle.record, pool.counts, (kind, a, b, c, len(first), len(second)), first, second)
    if kind == LOAD:
        _load(handle, a, b)
    elif kind == ADD:
        add(pool, a, first, second)
    elif kind == SHIFT:
        shift(pool, a, b, first, numbers[c:])
    elif kind == PEEL:
        peel(pool, a, b, c)
    elif kind == DROP:
        drop(pool, a, b, c)
    elif kind == SUM:
        sum_out(pool, first, second)
    else:
        average(pool, a, first, numbers[c:], second)
    pool.counts[BUSY] = 0


@checked_inner
def _load(handle: Handle, table: int, factor: int) -> None:
    if not (0 <= factor < len(handle.loaded) and handle.loaded[factor] == 0):
        raise Rejected("a table of the model is not there to load")
    handle.loaded[factor] = 1 + handle.pool.counts[REMOVED]
    scope = handle.scopes[handle.scope_starts[factor] : handle.scope_starts[factor + 1]]
    entries, start = created(handle.pool, table, scope).entries, handle.table_starts[factor]
    for v in scope:
        handle.pool.holders[v] -= 1  # it was counted while it waited
    for i in range(len(entries)):
        entries[i] = handle.values[start + i]
    measure(handle.pool, table)


@checked_inner
def _record(record: Ints, counts: Ints, header: tuple[int, ...], first: Ints, second: Ints) -> None:
    at, counts[RECORDED] = counts[RECORDED], counts[RECORDED] + HEADER + len(first) + len(second)
    if counts[RECORDED] > len(record):
        raise TooLarge("the proof takes too many steps to write them out")
    for i in range(counts[RECORDED] - at):
        rest = i - HEADER - len(first)
        record[at + i] = header[i] if i < HEADER else first[i - HEADER] if rest < 0 else second[rest]


@checked_kernel
def _perform_some(handle: Handle, code: Ints, numbers: Floats, at: int) -> int:
    pause = handle.pool.counts[WORK] + BATCH
    while at < len(code) and handle.pool.counts[WORK] < pause:
        if not (0 <= code[at + 4] <= len(code) and 0 <= code[at + 5] <= len(code)):
            raise Rejected("an instruction has a bad length")
        middle = at + HEADER + code[at + 4]
        first, second = code[at + HEADER : middle], code[middle : middle + code[at + 5]]
        perform(handle, code[at], code[at + 1], code[at + 2], code[at + 3], first, second, numbers)
        at = middle + code[at + 5]
    return at


class TableMachine:
    """It starts with all of the model's tables waiting to be loaded. Names with an underscore are for the kernel."""

    def __init__(self, goal: Goal, registers: int, words: int) -> None:
        """It takes fewer `words` if the memory is short, and fails only if it then runs out of them."""
        require(registers >= 0 and words >= 0, "the size of a machine must not be negative")
        self._goal, model = on_tables(goal)
        fixed = BYTES_A_REGISTER * registers + 8 * (2 * model.n + len(model.arities) + len(model.scopes))
        goal.budget.demand(memory=fixed)
        memory, counts = np.empty(int(min(words, (goal.budget.memory - fixed) / 8)), np.int64), np.zeros(64, np.int64)
        counts[USED] = 1
        pool = Pool(
            np.array(model.states),
            np.bincount(model.scopes, minlength=model.n),
            np.zeros((registers, 4), np.int64),
            np.zeros(registers),
            memory,
            memory.view(np.float64),
            counts,
            np.zeros(1),
            np.empty(SCRATCH, np.int64),
        )
        # Writable copies, since Numba would compile the instructions again for read-only scopes.
        layout = (np.array(part) for part in (model.scope_starts, model.scopes, model.table_starts))
        record = np.empty(0 if goal._log is None else MOST_RECORDED, np.int64)
        self._model, self._pool, self._logged = model, pool, 0
        self._handle = Handle(pool, *layout, model.values, np.zeros(len(model.arities), np.int64), record)  # type: ignore

    @property
    def words_used(self) -> int:
        return int(self._pool.counts[USED])

    def table(self, register: int) -> tuple[list[int], list[float]]:
        """Copies of its variables and its entries."""
        address, width, size, _ = self._pool.registers[register].tolist()
        start = address + width
        return self._pool.words[address:start].tolist(), self._pool.numbers[start : start + size].tolist()

    def run(self, code: Ints, numbers: Floats | None = None) -> None:
        """Instructions that are written end to end. The shifts and laws that they point to are in `numbers`."""
        code, numbers, at = np.ascontiguousarray(code, np.int64), np.array([] if numbers is None else numbers, float), 0
        while at < len(code):
            at = self.call(_perform_some, code, numbers, at, numbers=numbers)

    def call(self, compiled: Callable[..., int], *arguments: object, numbers: Floats | None = None) -> int:
        """Run a rule's own compiled code, which calls `perform` for about a BATCH of work."""
        self._goal.budget.poll()
        try:
            return compiled(self._handle, *arguments)
        except IndexError:
            raise Rejected("an instruction is cut short, or points past its numbers") from None
        finally:
            if (end := int(self._pool.counts[RECORDED])) > self._logged:
                self._goal._note("perform", code=self._handle.record[self._logged : end].copy(), numbers=numbers)
                self._logged = end

    @property
    def _error(self) -> float:
        require(self._pool.counts[BUSY] == 0, "an instruction failed")
        return up(2 * UNIT * float(self._pool.error[0]))

    def _left(self) -> tuple[FactorGraph, Bounds]:
        """The tables in the order of their registers, on the variables that are left; and the gap to them."""
        pool, model = self._pool, self._model
        require(self._handle.loaded.all(), "a table of the model was never loaded")
        registers, kept = pool.registers[: pool.counts[HIGHEST]], pool.holders >= 0
        addresses, widths, sizes = registers[registers[:, ADDRESS] > 0][:, [ADDRESS, WIDTH, SIZE]].T
        self._goal.budget.demand(memory=8 * self.words_used + 32 * int(sizes.sum()))
        scopes = (np.cumsum(kept) - 1)[pool.words[runs(addresses, widths)]]
        values = pool.numbers[runs(addresses + widths, sizes)]
        gap = Bounds(-np.inf if pool.counts[NOT_BELOW] else 0.0, np.inf if pool.counts[NOT_ABOVE] else 0.0)
        return FactorGraph.of_logs(model.states[kept], widths, scopes, values, model.offset, self._error), gap


@step
def eliminate(goal: Goal, registers: int, words: int, work: Callable[[TableMachine], None]) -> Goal:
    """The goal that is left after whatever `work` has a machine do."""
    work(machine := TableMachine(goal, registers, words))
    return machine._goal._then(*machine._left())


@step
def largest_energy(goal: Goal, registers: int, words: int, work: Callable[[TableMachine], None]) -> float:
    """An upper bound on the energy of any state of a root goal, if `work` drops every variable and removes none."""
    work(machine := TableMachine(goal, registers, words))
    left, gap = machine._left()
    pointwise = machine._pool.counts[REMOVED] == 0 and gap.upper == 0
    require(pointwise and len(left.arities) == 0, "a bound on the largest weight must only take maxima")
    return (Bounds(upper=left.offset).widened(left.slack).widened(machine._model.slack)).upper
