"""The best law of independent variables, by coordinate ascent from annealed states."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.arguments import WHOLE
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.rules.mean_field import MeanField
from certify.solvers.annealing import annealed_states, incidence
from certify.solvers.incidence import Spins, Tables
from certify.solvers.ledger import Ledger
from certify.solvers.loops import SMALL, fitted

NEGLIGIBLE = 1e-11
"""A smaller probability counts as 0, which frees the neighbours from the zeros that it would meet."""
MOST_SWEEPS = 300
GRACE = 2_000_000
"""So much work is done even after the deadline, which may have passed while the loop was being compiled."""


class Restarts:
    """Local optima of one model, from annealed states that differ from one call to the next."""

    def __init__(self, model: Model) -> None:
        self.states, self.graph, self.seeds = model.states, incidence(model), itertools.count()

    def laws(self, budget: Budget) -> Iterator[tuple[float, Floats]]:
        """Each with about its value, offset aside."""
        # Every run ends with an ascent and perhaps a check, which take time in proportion to the model's size.
        annealing = budget.within(max(0.9 * budget.remaining - 1e-7 * self.graph.size, 0.5 * budget.remaining))
        for state, _ in annealed_states(self.graph, annealing, next(self.seeds)):
            laws = np.zeros(self.states.sum())
            laws[starts_of(self.states)[:-1] + state] = 1
            yield ascend(self.graph, laws, budget), laws


def restarts_of(ledger: Ledger) -> Restarts:
    return ledger.memo.kept(Restarts, lambda: Restarts(ledger.model))


@dataclass
class ProductLaw:
    """The best so far, which other solvers start from."""

    value: float = -math.inf
    marginals: Floats | None = None  # over all states of all variables
    magnetisations: Floats | None = None  # for spins


def best_law(ledger: Ledger) -> ProductLaw:
    return ledger.memo.kept(ProductLaw, ProductLaw)


def solve(ledger: Ledger, budget: Budget) -> None:
    model, best = ledger.model, best_law(ledger)
    if model.offset == -np.inf:
        return
    restarts, stale = restarts_of(ledger), 0
    for value, laws in restarts.laws(budget):
        stale += 1
        if value > best.value + 1e-6:
            best.value, best.marginals, stale = value, laws, 0
            if model.as_ising is not None:
                best.magnetisations = laws[1::2] - laws[::2]
            ledger.submit("mean-field", MeanField(shares_of(laws, model.states)))
        if stale == (20 if restarts.graph.size > SMALL else 4) or ledger.settled:
            return


def ascend(graph: Spins | Tables, laws: Floats, budget: Budget) -> float:
    """Improve `laws` in place, and return about their entropy plus their mean energy, offset aside."""
    sweep = fitted(_sweep_spins if isinstance(graph, Spins) else _sweep_tables, graph.size)
    value = -np.inf
    for sweeps in range(1, MOST_SWEEPS):
        before, value = value, sweep(graph, laws) - laws @ np.log(np.maximum(laws, NEGLIGIBLE))
        if value - before < 1e-7 * (1 + len(laws)) or (budget.remaining == 0 and sweeps * graph.size > GRACE):
            break
    return float(value)


def shares_of(laws: Floats, lengths: Ints) -> Ints:
    """Whole numbers in about these proportions that make each law add up. Zeros stay zeros."""
    starts = starts_of(lengths)[:-1]
    shares = (laws * WHOLE).astype(np.int64)
    peaks = np.flatnonzero(shares == np.repeat(np.maximum.reduceat(shares, starts), lengths))
    shares[peaks[np.searchsorted(peaks, starts)]] += WHOLE - np.add.reduceat(shares, starts)
    return shares


def _sweep_spins(spins: Spins, laws: Floats) -> float:
    """Give each spin in turn its best law. Returns the mean energy afterwards."""
    starts, neighbours, couplings, fields = spins
    means, energy = laws[1::2] - laws[::2], 0.0
    for v in range(len(fields)):
        earlier, later = fields[v], 0.0
        for k in range(starts[v], starts[v + 1]):
            if neighbours[k] < v:
                earlier += couplings[k] * means[neighbours[k]]
            else:
                later += couplings[k] * means[neighbours[k]]
        means[v] = math.tanh(earlier + later)
        laws[2 * v], laws[2 * v + 1] = (1 - means[v]) / 2, (1 + means[v]) / 2
        energy += means[v] * earlier
    return energy


def _sweep_tables(t: Tables, laws: Floats) -> float:
    """The same for tables. A state that would meet a zero gets no probability, so the mean energy stays finite."""
    scores, counted = np.zeros(len(laws)), np.zeros(len(laws))
    room, energy = 1, 0.0
    for slot in range(len(t.scopes)):
        f = t.owners[slot]
        room = max(room, (t.table_starts[f + 1] - t.table_starts[f]) // t.states[t.scopes[slot]])
    chances, entries = np.zeros(room), np.zeros(room, np.int64)
    for v in range(len(t.states)):
        first, end = t.first_state[v], t.first_state[v + 1]
        for k in range(t.starts[v], t.starts[v + 1]):
            own = t.slots[k]
            f = t.owners[own]
            # List the entries that the other variables can select, with v in its first state.
            chances[0], entries[0], count, last = 1.0, t.table_starts[f], 1, True
            for slot in range(t.scope_starts[f], t.scope_starts[f + 1]):
                u = t.scopes[slot]
                if u == v:
                    continue
                last, grown, kept = last and u < v, count, -1
                for s in range(t.states[u]):
                    if laws[t.first_state[u] + s] > 0 and kept < 0:
                        kept = s
                    elif laws[t.first_state[u] + s] > 0:
                        for e in range(count):
                            chances[grown] = chances[e] * laws[t.first_state[u] + s]
                            entries[grown] = entries[e] + s * t.strides[slot]
                            grown += 1
                for e in range(count):
                    chances[e] *= laws[t.first_state[u] + kept]
                    entries[e] += kept * t.strides[slot]
                count = grown
            for s in range(end - first):
                mean = 0.0
                for e in range(count):
                    mean += max(chances[e], 1e-300) * t.values[entries[e] + s * t.strides[own]]
                scores[first + s] += mean
                if last:
                    counted[first + s] += mean
        top, total = -np.inf, 0.0
        for s in range(first, end):
            top = max(top, scores[s])
        for s in range(first, end):
            laws[s] = math.exp(scores[s] - top)
            if laws[s] < NEGLIGIBLE:
                laws[s] = 0.0
            total += laws[s]
        for s in range(first, end):
            if laws[s] > 0:
                laws[s] /= total
                energy += laws[s] * counted[s]
    return energy
