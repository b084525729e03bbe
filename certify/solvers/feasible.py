"""Finding a state of positive weight: depth-first search with propagation, restarted with what it has learnt."""

from collections.abc import Iterator

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.budget import Budget
from certify.solvers.incidence import Tables
from certify.solvers.loops import SMALL, fitted

FOUND, IMPOSSIBLE, GAVE_UP = range(3)
WINDOW = 500
"""How many variables compete for each branching."""

READING = 20
"""One table entry costs the search as much as so many steps or, once it is compiled, entries."""


def feasible_states(tables: Tables, budget: Budget, random: np.random.Generator) -> Iterator[Ints]:
    """Good states of positive weight, one after another until the budget is spent. None if there are none."""
    size, n = tables.size, len(tables.states)
    search, speeds = fitted(_search, size), budget.speeds
    speed = (speeds.steps if size <= SMALL else speeds.entries) / READING
    conflicts, state = np.ones(n), np.zeros(n, np.int64)
    slot_starts = starts_of(tables.states[tables.scopes])
    patience, temperature = 30.0, 0.01
    while True:
        order = np.argsort(-conflicts * random.uniform(1, 2, n))
        noise = temperature * random.gumbel(size=tables.first_state[-1])
        work = min(budget.remaining * speed + 30.0 * size, 1e15)
        outcome = search(tables, slot_starts, order, noise, conflicts, state, patience, work)
        if outcome == IMPOSSIBLE:
            return
        if outcome == FOUND:
            yield state.copy()
        else:
            patience *= 1.1
        if budget.remaining == 0:
            return
        temperature = random.choice((0.01, 0.1, 0.3, 1.0))


def _search(
    t: Tables,
    slot_starts: Ints,
    order: Ints,
    noise: Floats,
    conflicts: Floats,
    state: Ints,
    patience: float,
    work: float,
) -> int:
    """Branch on "v is s" and then "v is not s", and after each step drop every state that some table rules out."""
    n, count, total = len(t.states), len(t.table_starts) - 1, t.first_state[-1]
    alive, left = np.ones(total, np.int64), t.states.copy()
    dropped, dropped_from, trail = np.zeros(total, np.int64), np.zeros(total, np.int64), 0
    choices, depth, cursor = np.zeros((n + 1, 4), np.int64), 0, 0
    queue, queued, waiting = np.arange(count), np.ones(count, np.int64), count
    best = np.zeros(slot_starts[-1])  # for each slot and state, the largest entry that was last seen to be possible
    digits = np.zeros(len(t.scopes), np.int64)
    announced = 0  # the tables of the variables in dropped_from[:announced] have been queued
    while patience > 0 and work > 0:
        failed = False
        while not failed and (waiting > 0 or announced < trail):
            if announced < trail:
                v = dropped_from[announced]
                announced += 1
                for k in range(t.starts[v], t.starts[v + 1]):
                    f = t.owners[t.slots[k]]
                    if not queued[f]:
                        queue[waiting], queued[f] = f, 1
                        waiting += 1
                continue
            waiting -= 1
            f = queue[waiting]
            queued[f] = 0
            first, end = t.scope_starts[f], t.scope_starts[f + 1]
            best[slot_starts[first] : slot_starts[end]] = -np.inf
            entry = t.table_starts[f]
            while entry < t.table_starts[f + 1]:
                work -= 1
                slot = first
                while slot < end and alive[t.first_state[t.scopes[slot]] + digits[slot]]:
                    slot += 1
                if slot == end:
                    for slot in range(first, end):
                        at = slot_starts[slot] + digits[slot]
                        best[at] = max(best[at], t.values[entry])
                entry += t.strides[slot]  # past every entry that shares a dropped state
                digits[slot] += 1
                while slot >= first and digits[slot] == t.states[t.scopes[slot]]:
                    digits[slot] = 0
                    slot -= 1
                    if slot >= first:
                        digits[slot] += 1
            for slot in range(first, end):
                v = t.scopes[slot]
                for s in range(t.states[v]):
                    if alive[t.first_state[v] + s] and best[slot_starts[slot] + s] == -np.inf:
                        alive[t.first_state[v] + s], dropped[trail], dropped_from[trail] = 0, s, v
                        left[v] -= 1
                        trail += 1
                if left[v] == 0:
                    failed = True
                    conflicts[v] += 1
        if failed:
            if depth == 0:
                return IMPOSSIBLE
            depth -= 1
            patience -= 1
            v, chosen, announced, cursor = choices[depth, 0], choices[depth, 1], choices[depth, 2], choices[depth, 3]
            while trail > announced:
                trail -= 1
                alive[t.first_state[dropped_from[trail]] + dropped[trail]] = 1
                left[dropped_from[trail]] += 1
        else:
            while cursor < n and left[order[cursor]] == 1:
                cursor += 1
            if cursor == n:
                for v in range(n):
                    for s in range(t.states[v]):
                        if alive[t.first_state[v] + s]:
                            state[v] = s
                return FOUND
            v = order[cursor]
            for u in order[cursor : cursor + WINDOW]:
                if left[u] > 1 and conflicts[u] * left[v] > conflicts[v] * left[u]:
                    v = u
            chosen, top = -1, -np.inf
            for s in range(t.states[v]):
                score = noise[t.first_state[v] + s]
                for k in range(t.starts[v], t.starts[v + 1]):
                    score += best[slot_starts[t.slots[k]] + s]
                if alive[t.first_state[v] + s] and (chosen < 0 or score > top):
                    chosen, top = s, score
            choices[depth, 0], choices[depth, 1], choices[depth, 2], choices[depth, 3] = v, chosen, trail, cursor
            depth += 1
        for s in range(t.states[v]):
            if alive[t.first_state[v] + s] and (s == chosen) == failed:
                alive[t.first_state[v] + s], dropped[trail], dropped_from[trail] = 0, s, v
                left[v] -= 1
                trail += 1
    return GAVE_UP
