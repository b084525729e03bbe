"""The roundings that carry the guarantees of Li and Risteski's theorems, as witnesses."""

import heapq

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.rules.mean_field import MeanField
from certify.rules.rounding import Rounding
from certify.solvers.mean_field import shares_of
from certify.solvers.orders import graph_of_scopes

PAPERS_NOISE = 21.8202
BALANCED_MEAN = 0.743439688098
"""Independent spins of this mean m keep the share m² of a ferromagnet's largest energy, and of n ln 2."""

LARGEST_RANK = 48
OVERSHOOT = 0.45


def is_ferromagnet(model: Ising) -> bool:
    """No negative coupling, and no two fields of opposite signs."""
    return bool(np.all(model.couplings >= 0) and (np.all(model.fields >= 0) or np.all(model.fields <= 0)))


def independent(model: Ising, mean: float) -> MeanField:
    return MeanField(shares_of(np.tile([(1 - mean) / 2, (1 + mean) / 2], model.n), model.states))


def signs_with_noise(model: Ising, budget: Budget) -> Rounding:
    """sign N(0, Σ + βI) for the matrix Σ of ones, which is the optimum of the relaxation for every ferromagnet."""
    n = model.n
    budget.demand(memory=80.0 * n**2)
    factor = np.linalg.cholesky(1 + PAPERS_NOISE * np.eye(n))
    return Rounding(np.arange(n), np.zeros(n), np.round(factor / factor.diagonal()[:, None], 8)[np.tril_indices(n, -1)])


def relaxed_spins(model: Ising, colours: Ints, budget: Budget) -> tuple[Floats, Floats]:
    """Unit vectors, in rows, that about maximise Σ w·⟨vᵢ, vⱼ⟩, and the diagonal for `sdp` that they suggest.

    Each vector turns towards the pull of its neighbours, a colour at a time, so the work is linear in the couplings.
    """
    from scipy.sparse import csr_array

    order, (pairs, weights) = model.n + 1, model.lifted_terms
    energy = csr_array((weights.repeat(2), (pairs.ravel(), pairs[:, ::-1].ravel())), shape=(order, order))
    if is_ferromagnet(model):
        return np.append(np.ones(model.n), np.copysign(1.0, model.fields.sum()))[:, None], abs(energy).sum(axis=1)
    rank = min(int((2 * order) ** 0.5) + 1, LARGEST_RANK)
    budget.demand(memory=64.0 * order * rank)
    vectors = _unit(np.random.default_rng(0).standard_normal((order, rank)))
    classes = [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]
    couplings = [energy[members] for members in classes]
    value = 0.0
    while budget.remaining > 0:
        for members, rows in zip(classes, couplings, strict=True):
            vectors[members] = _unit(_unit(rows @ vectors) - OVERSHOOT * vectors[members])
        before, value = value, np.vdot(vectors, energy @ vectors)
        if abs(value - before) <= 1e-9 * abs(value):
            break
    return vectors, np.linalg.norm(energy @ vectors, axis=1)


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)


def colouring(model: Ising, budget: Budget) -> Ints:
    """Of the spins and the extra one. The spin that sees the most colours goes next (DSATUR): exact if two will do."""
    graph = graph_of_scopes(model.n + 1, model.lifted_terms[0].tolist())
    colours, seen = [-1] * len(graph), [set[int]() for _ in graph]
    queue = sorted((0, -len(neighbours), spin) for spin, neighbours in enumerate(graph))
    while queue:
        spin = heapq.heappop(queue)[2]
        if colours[spin] >= 0:
            continue
        budget.poll()
        colours[spin] = colour = min(set(range(len(seen[spin]) + 1)) - seen[spin])
        for other in graph[spin]:
            if colours[other] < 0 and colour not in seen[other]:
                seen[other].add(colour)
                heapq.heappush(queue, (-len(seen[other]), -len(graph[other]), other))
    return np.array(colours)
