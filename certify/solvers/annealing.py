"""States of large weight, by simulated annealing."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.solvers.feasible import feasible_states
from certify.solvers.incidence import Spins, Tables
from certify.solvers.loops import SMALL, fitted

SHORTEST, GROWTH, LONGEST = 10, 1.5, 10_000
"""The sweeps in one run. Short runs come first, so that any budget gets some."""
HOT, COLD = (0.9, 0.65, 0.5, 0.65, 1.5), 0.25
"""Where runs start, in turn, and where nearly everything has frozen, in units of a typical local field."""
PATIENCE = 30
"""So many runs in a row without a gain end a search."""


def best_state(model: Model, budget: Budget) -> Ints | None:
    """The heaviest state found, as state numbers, or None if none of positive weight was."""
    if model.offset == -np.inf:
        return None
    best, record, stale = None, -np.inf, 0
    for state, energy in annealed_states(incidence(model), budget):
        stale += 1
        if energy > record:
            best, record, stale = state, energy, 0
        if stale == PATIENCE:
            break
    return best


def incidence(model: Model) -> Spins | Tables:
    return Tables.of(model.as_factors) if model.as_ising is None else Spins.of(model.as_ising)


def annealed_states(graph: Spins | Tables, budget: Budget, seed: int = 0) -> Iterator[tuple[Ints, float]]:
    """Good states with their energies, offset aside, until the budget is spent. Without zeros, at least one."""
    random = np.random.default_rng(seed)
    sweeps, longest, scale = float(SHORTEST), LONGEST if graph.size > SMALL else 3 * SHORTEST, _typical_field(graph)
    for run, state in enumerate(_starts(graph, budget, random)):
        hot = HOT[run % len(HOT)]
        if run == 1 and isinstance(graph, Spins):  # annealing leaves a large ferromagnet full of domain walls
            state[:], hot = 1, COLD
        temperatures = np.interp(np.arange(int(sweeps) + 3) / sweeps, (0, 0.85, 1), (hot, COLD, 0))
        yield state, cool(graph, state, scale * temperatures, budget, random)
        if budget.remaining == 0:
            return
        sweeps = min(GROWTH * sweeps, longest)


def cool(
    graph: Spins | Tables, state: Ints, temperatures: Floats, budget: Budget, random: np.random.Generator
) -> float:
    """Sweep over `state` once at each temperature, skipping to the last when time is up. Returns its energy."""
    cached: np.ndarray  # the local fields, or the entries that the state selects
    loop: Callable[..., None]
    draw: Callable[..., Floats]
    if isinstance(graph, Spins):
        loop, cached, draw, draws = _sweep_spins, np.zeros(len(state)), random.standard_exponential, len(state)
        fitted(_local_fields, graph.size)(graph, state, cached)
    else:
        loop, cached, draw, draws = _sweep_tables, graph.entries(state), random.gumbel, graph.first_state[-1]
    # Drawing random numbers would take most of the time, so each sweep reads them from somewhere in one array.
    spare, batch = min(20_000, draws * len(temperatures) + 1), max(1, 20_000_000 // (graph.size + 1))
    variates = draw(size=draws + spare)
    for start in range(0, len(temperatures), batch):
        late = start > 0 and budget.remaining == 0
        some = temperatures[-1:] if late else temperatures[start : start + batch]
        fitted(loop, graph.size)(graph, state, cached, some, variates, random.integers(spare, size=len(some)))
        if late:
            break
    if isinstance(graph, Tables):
        return float(graph.values[graph.entries(state)].sum())
    couplings, fields = (2 * state - 1) @ (cached - graph.fields) / 2, (2 * state - 1) @ graph.fields
    if fields < 0:  # flipping every spin is a move that no sweep finds
        state ^= 1
    return float(couplings + abs(fields))


def _starts(graph: Spins | Tables, budget: Budget, random: np.random.Generator) -> Iterator[Ints]:
    if isinstance(graph, Tables) and np.any(graph.values == -np.inf):
        return feasible_states(graph, budget, random)
    states = np.full(len(graph.fields), 2) if isinstance(graph, Spins) else graph.states
    return (random.integers(states) for _ in itertools.count())


def _typical_field(graph: Spins | Tables) -> float:
    """About half of what the energy changes by when one variable does."""
    if isinstance(graph, Spins):
        squares = graph.couplings @ graph.couplings + graph.fields @ graph.fields
        return float(np.sqrt(squares / max(len(graph.fields), 1)))
    finite = np.where(graph.values > -np.inf, graph.values, np.nan)
    spans = np.fmax.reduceat(finite, graph.table_starts[:-1]) - np.fmin.reduceat(finite, graph.table_starts[:-1])
    return float(np.sqrt(np.nansum(spans[graph.owners] ** 2) / max(len(graph.states), 1))) / 2


def _local_fields(spins: Spins, state: Ints, local: Floats) -> None:
    for v in range(len(state)):
        field = spins.fields[v]
        for k in range(spins.starts[v], spins.starts[v + 1]):
            field += spins.couplings[k] * (2 * state[spins.neighbours[k]] - 1)
        local[v] = field


def _sweep_spins(
    spins: Spins, state: Ints, local: Floats, temperatures: Floats, variates: Floats, offsets: Ints
) -> None:
    """Metropolis sweeps: a flip is made if it loses less than the temperature times an exponential variate."""
    starts, neighbours, couplings, _ = spins
    for sweep in range(len(temperatures)):
        temperature, noise = temperatures[sweep], variates[offsets[sweep] :]
        for v in range(len(state)):
            change = 2.0 - 4.0 * state[v]
            if change * local[v] + temperature * noise[v] > 0:
                state[v] = 1 - state[v]
                for k in range(starts[v], starts[v + 1]):
                    local[neighbours[k]] += change * couplings[k]


def _sweep_tables(t: Tables, state: Ints, entries: Ints, temperatures: Floats, variates: Floats, offsets: Ints) -> None:
    """Gibbs sweeps: a variable takes the state with the largest energy plus temperature times Gumbel variate."""
    for sweep in range(len(temperatures)):
        temperature, noise = temperatures[sweep], variates[offsets[sweep] :]
        for v in range(len(state)):
            step, top = 0, -np.inf
            for s in range(t.states[v]):
                score = temperature * noise[t.first_state[v] + s]
                for k in range(t.starts[v], t.starts[v + 1]):
                    slot = t.slots[k]
                    score += t.values[entries[t.owners[slot]] + (s - state[v]) * t.strides[slot]]
                if score > top:
                    step, top = s - state[v], score
            if step != 0:
                state[v] += step
                for k in range(t.starts[v], t.starts[v + 1]):
                    entries[t.owners[t.slots[k]]] += step * t.strides[t.slots[k]]
