"""Which tables the removal of each variable takes and makes. See proofs/rules/structured.md."""

from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import require
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.machine.jit import checked_inner, checked_kernel

NONE = NO_LAW = -1
MOST_BITS = 50
"""All tables together may have 2 to this power of entries. So a scope with more variables is refused."""
LONGEST_STEP = 2**34
BATCH = 2**17
"""So many steps are drafted between two looks at the clock."""
BYTES_PER_TABLE, BYTES_PER_PLACE, BYTES_PER_VARIABLE = 120, 24, 80
"""For the draft and the program, temporaries included. A place is one variable in one scope."""


class Program(NamedTuple):
    """The tables are the model's, then each law q, then each −ln q, then the output of each step.

    A step adds its inputs and removes its variable: by a log-sum-exp if it has no law, and by a mean if it has.
    """

    states: Ints
    scope_starts: Ints
    scopes: Ints
    table_starts: Ints
    variables: Ints
    laws: Ints
    input_starts: Ints
    inputs: Ints
    first_output: int


def work_of(program: Program) -> Floats:
    """The entries that each step handles."""
    sizes = np.diff(program.table_starts[program.first_output :])
    return sizes * (program.states[program.variables] * (1.0 + np.diff(program.input_starts)))


class Draft(NamedTuple):
    """A program in the making, with room for more tables. Variables go by their rank in the order."""

    scopes: Ints
    scope_starts: Ints  # this and the next four have an item for each table
    removed: Ints  # the variable whose step made it
    users: Ints  # the output that it goes into
    below: Ints  # the next table in its bucket
    alike: Ints  # the output before it that has the same hash
    states: Ints  # this and the rest have an item for each variable
    laws: Ints
    buckets: Ints  # the top one of the unused tables that hold no earlier variable
    hashed: Ints  # the last output whose scope has this hash


def program_of(model: FactorGraph, order: Ints, law_arities: Ints, law_scopes: Ints, budget: Budget) -> Program:
    """Remove these distinct variables. A law's scope is its context, which comes later, and then its own variable."""
    kept = np.ones(model.n, bool)
    kept[order] = False
    by_rank, ranks = np.concatenate((order, np.flatnonzero(kept))), np.empty(model.n, np.int64)
    ranks[by_rank] = np.arange(model.n)
    given = len(model.arities) + 2 * len(law_arities)
    budget.demand(memory=bytes_of(model.n, given, len(model.scopes) + 2 * len(law_scopes)))
    draft, count = _completed(_begun(model, ranks, by_rank, law_arities, law_scopes), len(order), budget)

    scope_starts, removed, users = draft.scope_starts[: count + 1], draft.removed[given:count], draft.users[:count]
    ranked = draft.scopes[: scope_starts[-1]]
    sizes, has_scope = np.ones(count), np.diff(scope_starts) > 0
    sizes[has_scope] = np.multiply.reduceat(draft.states[ranked], scope_starts[:-1][has_scope], dtype=np.float64)
    require(sizes.sum() <= 2**MOST_BITS, "the tables of the proof are too large for any machine")
    budget.demand(memory=8 * np.max(sizes[given:] * draft.states[removed], initial=0.0))
    budget.poll()

    used = np.flatnonzero(users != NONE)
    inputs = np.sort(users[used] * count + used) % max(count, 1)
    input_counts = np.bincount(users[used], minlength=count)[given:]
    budget.poll()
    program = Program(
        np.array(model.states),
        scope_starts.copy(),
        by_rank[ranked],
        starts_of(sizes.astype(np.int64)),
        by_rank[removed],
        draft.laws[removed],
        starts_of(input_counts),
        inputs,
        given,
    )
    budget.demand(work=(work := work_of(program)).sum())
    require(np.all(work <= LONGEST_STEP), "one step of the proof is too long to be interrupted")
    return program


def bytes_of(variables: int, tables: int, places: int) -> int:
    return BYTES_PER_VARIABLE * variables + BYTES_PER_TABLE * tables + BYTES_PER_PLACE * places


def _begun(model: FactorGraph, ranks: Ints, by_rank: Ints, law_arities: Ints, law_scopes: Ints) -> Draft:
    """The given tables, each in its bucket. A law is in none, because it is no part of the energy."""
    scopes = ranks[np.concatenate((model.scopes, law_scopes, law_scopes))]
    starts = starts_of(np.concatenate((model.arities, law_arities, law_arities)))
    removed, users, below, alike = np.full((4, len(starts) - 1), NONE)
    laws, buckets, hashed = np.full((3, model.n), NONE)
    firsts, law_tables = np.minimum.reduceat(scopes, starts[:-1]), len(model.arities) + np.arange(len(law_arities))
    laws[firsts[law_tables]] = law_tables
    _stack(np.delete(np.arange(len(users)), law_tables), firsts, buckets, below)
    return Draft(scopes, starts, removed, users, below, alike, model.states[by_rank], laws, buckets, hashed)


def _completed(draft: Draft, end: int, budget: Budget) -> tuple[Draft, int]:
    """The draft with the steps for the variables before `end`, and its number of tables."""
    v, count = 0, len(draft.users)
    while v < end:
        tables, places = len(draft.users), len(draft.scopes)
        if count == tables:
            tables += end - v + count // 8
        if draft.scope_starts[count] + MOST_BITS >= places:
            places += places // 2 + 2 * MOST_BITS
        budget.demand(memory=bytes_of(len(draft.states), tables, places))
        lengths = places, tables + 1, tables, tables, tables, tables
        grown = (_padded(array, length, budget) for array, length in zip(draft, lengths, strict=False))
        draft = Draft._make((*grown, *draft[len(lengths) :]))
        v, count = _add_steps(draft, v, end, count)
        require(count != NONE, "the tables of the proof are too large for any machine")
    return draft, count


def _padded(array: np.ndarray, length: int, budget: Budget) -> np.ndarray:
    budget.poll()
    return array if len(array) == length else np.concatenate((array, np.full(length - len(array), NONE, array.dtype)))


@checked_kernel
def _stack(tables: Ints, firsts: Ints, buckets: Ints, below: Ints) -> None:
    for table in tables:
        below[table], buckets[firsts[table]] = buckets[firsts[table]], table


@checked_kernel
def _add_steps(draft: Draft, v: int, last: int, new: int) -> tuple[int, int]:
    """Go on from variable v and table `new` while there is room. Returns the next two, or NONE for too wide a table."""
    scopes, starts, removed, users, below, alike, _, laws, buckets, hashed = draft
    for _ in range(BATCH):
        if v == last or new == len(users) or starts[new] + MOST_BITS >= len(scopes):
            break
        # A sum takes the whole bucket. A mean takes the law's scope and the top table.
        start = end = starts[new]
        law, top = laws[v], buckets[v]
        table = top if law == NO_LAW else law
        while table != NONE:
            for slot in range(starts[table], starts[table + 1]):
                u, at = scopes[slot], start
                while at < end and scopes[at] < u:
                    at += 1
                if u != v and (at == end or scopes[at] != u):
                    for later in range(end, at, -1):
                        scopes[later] = scopes[later - 1]
                    scopes[at], end = u, end + 1
                    if end - start > MOST_BITS:
                        return v, NONE
            if table == law:
                table = top
                continue
            users[table], buckets[v] = new, below[table]
            table = buckets[v] if law == NO_LAW else NONE
        twin = NONE
        if law != NO_LAW:
            key = 0
            for at in range(start, end):
                key = (31 * key + scopes[at]) % len(hashed)
            twin = _with_scope(scopes[start:end], v, hashed[key], scopes, starts, removed, alike)
            if twin == NONE:
                alike[new], hashed[key] = hashed[key], new
        if twin != NONE:
            users[top] = twin
        else:
            starts[new + 1], removed[new] = end, v
            if end > start:
                below[new], buckets[scopes[start]] = buckets[scopes[start]], new
            new += 1
        if buckets[v] == NONE:
            v += 1
    return v, new


@checked_inner
def _with_scope(scope: Ints, v: int, output: int, scopes: Ints, starts: Ints, removed: Ints, alike: Ints) -> int:
    """The output of variable v with this scope, among `output` and those before it with the same hash; or NONE."""
    while output != NONE and removed[output] == v:
        same = starts[output + 1] - starts[output] == len(scope)
        for k in range(len(scope)):
            same = same and scopes[starts[output] + k] == scope[k]
        if same:
            return output
        output = alike[output]
    return NONE
