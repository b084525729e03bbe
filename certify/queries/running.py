"""Keeping to the user's limits: the budget that they amount to, and a deadline that holds whatever a solver does."""

import contextlib
import math
import sys
from collections.abc import Callable
from concurrent import futures

from certify.checker.budget import GIGABYTE, Budget
from certify.errors import InputError, OutOfTime
from certify.model import Ising, Model

RUNTIME = 0.25 * GIGABYTE
"""Python, NumPy, Numba and their buffers."""

GRACE = 0.04
"""The share of the time limit that is kept for writing the answer out."""


def budget_for(
    time_limit: float, memory: float, executor: futures.Executor | None = None, in_use: float = 0.0
) -> Budget:
    """`memory` is in GB for the whole process, of which `in_use` bytes already hold the model."""
    for name, value in (("time_limit", time_limit), ("memory", memory)):
        if not 0 < value < math.inf:
            raise InputError(f"{name} is {value}; it must be positive and finite")
    arrays = max(memory * GIGABYTE - RUNTIME - in_use, memory * GIGABYTE / 10)
    return Budget(Budget().now() + (1 - GRACE) * time_limit, arrays, executor)


def footprint(model: Model) -> float:
    """About the bytes of the model in the few forms that solvers keep of it."""
    return (
        100.0 * len(model.pairs) if isinstance(model, Ising) else 32.0 * len(model.values) + 200.0 * len(model.arities)
    )


def run_until_deadline(work: Callable[[], object], budget: Budget, enough: Callable[[], bool] = lambda: False) -> None:
    """Run `work` in a thread until it ends, time is up, there is `enough`, or Ctrl-C; then cancel what is left of it.

    Solvers poll the budget, but a call into BLAS or the compiler cannot, so the caller does not wait for them.
    """
    pool = futures.ThreadPoolExecutor(1, "certify")
    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(min(switch_interval, 5e-4))  # or a thread in Python starves one that makes short NumPy calls
    try:
        running = pool.submit(work)
        while not running.done() and budget.remaining > 0 and not enough():
            futures.wait([running], min(0.02, budget.remaining))
        if running.done():
            with contextlib.suppress(OutOfTime):
                running.result()
    finally:
        budget.cancelled.set()
        pool.shutdown(wait=False)
        sys.setswitchinterval(switch_interval)
