"""log Z and all second moments of a small dense model, in plain floats, for the gradient of `quadratic`."""

from functools import cache

import numpy as np

from certify.arrays import Floats


def enumerate_moments(energy: Floats) -> tuple[float, Floats]:
    """For the energy ½x̃ᵀAx̃ with the last spin held at +1. Three matrix products of 2ⁿ terms; NaN if they underflow."""
    order = len(energy)
    if order < 3:
        field = energy[0, -1] * (order - 1)
        moments = np.where(np.eye(order, dtype=bool), 1.0, np.tanh(field))
        return float(np.trace(energy) / 2 + (order - 1) * np.logaddexp(field, -field)), moments
    parts = np.array_split(np.arange(order)[::-1], 3)
    states = [_states(len(part)) for part in parts]
    states[0] = states[0][::2]  # the held spin comes first in the first part
    sides = [(0, 1), (1, 2), (2, 0)]
    tables, log_z = [], 0.0
    for a, b in sides:
        own = np.sum(states[a] @ energy[np.ix_(parts[a], parts[a])] * states[a], axis=1) / 2
        table = states[a] @ energy[np.ix_(parts[a], parts[b])] @ states[b].T + own[:, None]
        log_z += (peak := table.max())
        tables.append(np.exp(np.maximum(table - peak, -230)))  # the floor keeps products of three clear of subnormals
    moments = np.zeros((order, order))
    for a, b in sides:
        joint = tables[a] * (tables[b] @ tables[(b + 1) % 3]).T
        single = joint.sum(axis=1)
        z = single.sum()
        moments[np.ix_(parts[a], parts[a])] = states[a].T * single @ states[a] / z
        moments[np.ix_(parts[a], parts[b])] = cross = states[a].T @ joint @ states[b] / z
        moments[np.ix_(parts[b], parts[a])] = cross.T
    return float(log_z + np.log(z)) if z > 1e-80 else np.nan, moments


@cache
def _states(spins: int) -> Floats:
    return 1.0 - 2 * (np.arange(2**spins)[:, None] >> np.arange(spins) & 1)
