"""The semidefinite bound on the largest energy, from unit vectors in few dimensions (Burer and Monteiro)."""

import math

import numpy as np

from certify.arrays import Floats
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.steps.squares import lifted
from certify.solvers.descent import Point, minimise

ACCURACY = 1e-10
"""Relative to the value. The diagonal is only about as accurate as the square root of this."""


def sdp_diagonal(model: Ising, budget: Budget) -> Floats:
    """The witness of the rule `sdp`: at the optimum, each vector is parallel to the pull on it, with this length."""
    energy = lifted(model)
    size = float(np.abs(energy).max()) or 1.0
    energy /= size
    shape = (len(energy), math.ceil(math.sqrt(2 * len(energy))))

    def pulls(flat: Floats) -> tuple[Floats, Floats, Floats]:
        lengths = np.linalg.norm(flat.reshape(shape), axis=1, keepdims=True)
        vectors = flat.reshape(shape) / lengths
        pull = energy @ vectors
        along = np.einsum("ij,ij->i", vectors, pull)
        return along, (along[:, None] * vectors - pull) / lengths, lengths

    def evaluate(flat: Floats) -> Point:
        along, gradient, lengths = pulls(flat)
        steps = np.repeat(lengths.ravel() ** 2 / stiffness, shape[1])
        return Point(flat, -along.sum() / 2, gradient.ravel(), lambda: lambda direction: steps * direction)

    stiffness = np.linalg.norm(energy, axis=1) + 1e-9
    start = evaluate(np.random.default_rng(0).standard_normal(math.prod(shape)))
    return size * pulls(minimise(evaluate, start, budget, ACCURACY * stiffness.sum()).at)[0]
