"""The log Z of a loaded model, by brute force in Arb."""

import math
from itertools import product

from flint import arb

from tests.formats.reference import stored_energy


def log_z(instance):
    """A ball that holds the log Z of every energy within the slack of the stored one, or −∞."""
    model = instance.model
    energies = [stored_energy(model, x) for x in product(*map(range, model.states))]
    possible = [energy.exp() for energy in energies if energy is not None]
    return sum(possible).log() + arb(0, model.slack) if possible else -math.inf


def assert_log_z(instance, value, radius=1e-12):
    ball = log_z(instance)
    assert ball.contains(value), (ball, value)
    assert ball.rad() <= radius
