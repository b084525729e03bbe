"""Weighted mini-buckets. `limit` caps the entries of a table; without it the budget decides. Numba loads late."""

import math
from collections.abc import Iterator

from certify.arrays import Ints
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.rules.mini_bucket import MiniBucket
from certify.solvers.ledger import Ledger


def solve(ledger: Ledger, budget: Budget, limit: float = math.inf) -> None:
    """Upper bounds."""
    _climb(ledger, budget, +1, limit)


def solve_lower(ledger: Ledger, budget: Budget, limit: float = math.inf) -> None:
    """Lower bounds, for sparse models with few zeros."""
    _climb(ledger, budget, -1, limit)


def peaks(model: Model, budget: Budget, limit: float = math.inf) -> Iterator[tuple[MiniBucket, Ints]]:
    """Proofs whose `peak(model.as_factors, budget)` bounds the largest log weight, each with a state that is likely
    to come near it. They mostly improve. `OutOfTime` may propagate."""
    from certify.solvers.mini_bucket.ladder import BucketLadder, Planners

    for tuner in BucketLadder(Planners(model.as_factors), +1, limit, cooling=True).climb(budget):
        yield tuner.proof(temperature=0.0), tuner.likely_state()
        del tuner  # as in `_climb`


def _climb(ledger: Ledger, budget: Budget, side: int, limit: float) -> None:
    if ledger.settled:
        return
    from certify.solvers.mini_bucket.ladder import BucketLadder, Planners

    planners = ledger.memo.kept(Planners, lambda: Planners(ledger.model.as_factors))
    ladder = ledger.memo.kept(BucketLadder, lambda: BucketLadder(planners, side, limit), (side, limit))
    for tuner in ladder.climb(budget):
        if ledger.submit("mini-bucket", tuner.proof()).lower == -math.inf and side < 0:
            ladder.finished = True  # a zero has reached a minimum
        if ledger.settled:
            return
        del tuner  # or its tables would stay while the next one's are made
