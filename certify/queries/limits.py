"""From the user's limits, which are for the whole process, to what is left of them for the work."""

import math

from certify.errors import InputError
from certify.kernel.budget import GIGABYTE
from certify.kernel.model import Ising, Model

RUNTIME = 0.25 * GIGABYTE
"""Python, NumPy, Numba and their buffers."""


def require_limits(time_limit: float, memory: float) -> None:
    for name, value in (("time_limit", time_limit), ("memory", memory)):
        if not 0 < value < math.inf:
            raise InputError(f"{name} is {value}; it must be positive and finite")


def bytes_for_work(memory: float, model: Model) -> float:
    """`memory` is in GB. A tenth of it is granted even if Python and the model leave less."""
    return max(memory * GIGABYTE - RUNTIME - _footprint(model), memory * GIGABYTE / 10)


def _footprint(model: Model) -> float:
    """About the bytes of the model in the few forms that are kept of it."""
    if isinstance(model, Ising):
        return 100.0 * len(model.pairs)
    return 32.0 * len(model.values) + 200.0 * len(model.arities)
