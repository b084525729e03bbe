"""Cheap bounds, which take about as long as reading the model did, and leave no side with only the trivial one."""

from typing import Literal

import numpy as np

from certify.arrays import runs
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.steps.states import bits_of
from certify.kernel.support import owners
from certify.rules.mean_field import MeanField
from certify.rules.mini_bucket import LEAST_WEIGHT, MiniBucket
from certify.rules.quadratic import Quadratic
from certify.rules.regions import Regions
from certify.rules.sdp import MATRICES
from certify.solvers.ledger import Ledger
from certify.solvers.mean_field import Restarts, shares_of
from certify.solvers.reduction import mirrored
from certify.solvers.relaxations.dual import top_eigenvalue

UPDATES, FEWEST_SWEEPS, MOST_SWEEPS = 2_000_000, 8, 300
"""Couplings that the search for a product law reads, and the limits on the sweeps that this makes."""

SAFETY, RETREAT = 1.08, 1.5
"""The estimate of the top eigenvalue is from below. If the first multiple of it is too small, the second is tried."""

KEPT = 3
BYTES_A_SLOT = 200


def mean_field(ledger: Ledger, budget: Budget) -> None:
    ledger = mirrored(ledger)
    model = ledger.model
    if model.as_ising is not None:
        laws = _rough_laws(model.as_ising, budget)
    elif found := next(Restarts(model).laws(budget), None):
        laws = found[1]
    else:
        return
    ledger.submit("mean-field", MeanField(shares_of(laws, model.states)))


def _rough_laws(model: Ising, budget: Budget) -> np.ndarray:
    """By updates of many spins at a time, which need no compiled code."""
    random = np.random.default_rng(0)
    means, (i, j) = random.normal(0, 0.1, model.n), model.pairs.T.copy()
    for sweep in range(np.clip(UPDATES // (1 + len(i)), FEWEST_SWEEPS, MOST_SWEEPS)):
        if sweep % FEWEST_SWEEPS == FEWEST_SWEEPS // 2 and budget.remaining == 0:
            break
        pull = np.bincount(i, model.couplings * means[j], model.n) + np.bincount(j, model.couplings * means[i], model.n)
        means += (random.random(model.n) < 0.3) * (np.tanh(model.fields + pull) - means)  # all at once would oscillate
    return np.column_stack((1 - means, 1 + means)).ravel() / 2


def quadratic(ledger: Ledger, budget: Budget) -> None:
    """The same diagonal for every spin: the one that is best for a spin glass with this top eigenvalue."""
    model = ledger.model.as_ising
    assert model is not None
    ledger.budget.demand(memory=8.0 * MATRICES * model.n**2)
    ledger.budget.expect(budget.speeds.seconds(flops=2.0 * model.n**3))
    matrix = model.matrix()
    top = top_eigenvalue(matrix)
    diagonal = SAFETY * (1 + top * top / 4 if top < 2 else top)
    matrix *= -1
    while not _is_definite(matrix, diagonal / (1 + 1e-3)):
        ledger.budget.poll()
        diagonal *= RETREAT
    del matrix
    ledger.submit("quadratic", Quadratic(np.arange(model.n), np.full(model.n, diagonal)))


def _is_definite(matrix: np.ndarray, diagonal: float) -> bool:
    np.fill_diagonal(matrix, diagonal)
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def incomplete(ledger: Ledger, budget: Budget, side: Literal["lower", "upper"]) -> None:
    """In the order of the file, which takes no planning."""
    from certify.rules.incomplete import Incomplete

    ledger.submit("incomplete", Incomplete(side, np.arange(bits_of(ledger.model.states).sum()), KEPT))


def mini_bucket(ledger: Ledger, budget: Budget) -> None:
    """Hölder's inequality with equal weights. Each table sums out its variables in turn, all but the last.

    What is left of it goes to a region for that last variable alone. These regions come after all the others.
    """
    graph = ledger.model.as_factors
    ledger.budget.demand(memory=BYTES_A_SLOT * (graph.n + float(graph.arities @ graph.arities)))
    variables, everyone = graph.scopes[np.lexsort((graph.scopes, owners(graph)))], np.arange(graph.n)
    left = np.repeat(graph.scope_starts[1:], graph.arities) - np.arange(len(variables))  # from this slot on
    own = np.flatnonzero(left > 1)
    region = np.where(left > 1, np.cumsum(left > 1) - 1, len(own) + variables)
    arities, none = np.append(left[own], np.ones_like(everyone)), np.empty(0, np.int64)
    scopes = np.append(variables[runs(own, left[own])], everyone)
    parents, homes = np.append(region[own + 1], np.full(graph.n, -1)), region[graph.scope_starts[:-1]]
    regions = Regions(arities, scopes, np.ones_like(arities), parents, homes, none, none, none, none)
    summed = np.append(variables[own], everyone)
    weights = np.ceil(1 / np.bincount(summed)[summed] / LEAST_WEIGHT + 1) * LEAST_WEIGHT
    ledger.submit("mini-bucket", MiniBucket(everyone, regions, np.minimum(weights, 1.0), np.empty(0)))
