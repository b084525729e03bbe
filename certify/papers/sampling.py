"""The approximate maximum-entropy law sign(N(0, Σ + βI)): samples, and enclosures. See proofs/sampling.md."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from certify.arrays import Floats
from certify.errors import InputError, require
from certify.formats.matrix_file import as_matrix, read_matrix
from certify.kernel.arithmetic import scalar
from certify.kernel.arithmetic.elementary import binary_entropy, log
from certify.kernel.arithmetic.floats import UNIT
from certify.kernel.arithmetic.intervals import Interval, product
from certify.kernel.arithmetic.normal import TWO_OVER_PI
from certify.machine.threads import Threads, limit_this_thread
from certify.papers.functions import sharp_entropy

TOLERANCE = 1e-6
"""How far an entry may be from that of a correlation matrix: enough for single precision, or for six decimals."""

MOST_SIGNS = 10**9
_SIGNS_PER_BLOCK = 2**15  # so that a block stays in cache, and its sums are exact in single precision


@dataclass(frozen=True, eq=False)
class Samples:
    samples: np.ndarray
    """One row of ±1 for each sample, as int8."""
    moments: Interval
    """Encloses E x_i x_j, with ends `lo` and `hi`."""
    entropy: tuple[float, float]
    """Encloses the entropy of the law, in nats."""
    observed_moments: Floats
    """An estimate: the mean of x_i x_j over the samples."""
    beta: float
    notes: list[str]


def sample(matrix: Any, beta: float, *, count: int = 1000, seed: int = 0) -> Samples:
    """Draw from sign(N(0, Σ + βI)), where Σ is a correlation matrix or the path of a file that holds one."""
    if not 0 <= beta <= 1e100:
        raise InputError(f"beta must be between 0 and 1e100, not {beta}")
    from_file = isinstance(matrix, str | os.PathLike)
    table = read_matrix(matrix) if from_file else as_matrix(matrix)
    sigma, least, notes = _as_correlations(table, f"{matrix} is" if from_file else "this is")
    n = len(sigma)
    if not (isinstance(count, int | np.integer) and 1 <= count <= MOST_SIGNS // n):
        raise InputError(f"the count must be a whole number from 1 to {MOST_SIGNS // n} for {n} spins, not {count}")
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"the seed must be a whole number that is not negative, not {seed}")
    margin = 4 * (n + 4) ** 2 * UNIT  # more than the rounding errors of a row of a Cholesky factorisation
    if beta < 4 * margin - least:
        beta = 4 * margin - least
        notes.append(f"The matrix is singular, so β was raised to {beta:.3g}. The enclosures are for that β.")
    scaled = Interval.outward(sigma, sigma) / (1 + Interval.outward(beta, beta))
    correlations = _with_unit_diagonal(scaled.clip(-1.0, 1.0))
    moments = _with_unit_diagonal((TWO_OVER_PI * _arcsin(correlations)).clip(-1.0, 1.0))
    entropy = _entropy_floor(correlations, margin), _entropy_ceiling(moments)
    signs, observed = _draw(np.linalg.cholesky(correlations.mid), count, seed)
    return Samples(signs, moments, entropy, observed, float(beta), notes)


def _as_correlations(matrix: Floats, subject: str) -> tuple[Floats, float, list[str]]:
    """The matrix with its rounding repaired, its least eigenvalue, and what the user should know."""

    def refuse(reason: str) -> InputError:
        return InputError(f"{subject} not a correlation matrix: {reason}")

    n = matrix.shape[1]
    if len(matrix) == n + 1 and any((matrix[0] == np.arange(n) + first).all() for first in (0, 1)):
        matrix = matrix[1:]  # a header that numbers the columns
    if len(matrix) != n:
        raise refuse(f"it has {len(matrix)} rows and {n} columns")
    for i in np.flatnonzero(abs(matrix.diagonal() - 1) > TOLERANCE)[:1]:
        raise refuse(f"entry ({i}, {i}) is {matrix[i, i]}, not 1; divide a covariance by the standard deviations")
    for i, j in np.argwhere(abs(matrix) > 1 + TOLERANCE)[:1]:
        raise refuse(f"entry ({i}, {j}) is {matrix[i, j]}, outside [-1, 1]")
    for i, j in np.argwhere(abs(matrix - matrix.T) > TOLERANCE)[:1]:
        raise refuse(f"it is not symmetric: entry ({i}, {j}) is {matrix[i, j]} and ({j}, {i}) is {matrix[j, i]}")
    sigma = np.clip((matrix + matrix.T) / 2, -1, 1)
    np.fill_diagonal(sigma, 1)
    least = float(np.linalg.eigvalsh(sigma)[0])
    if least < -n * TOLERANCE:
        raise refuse(f"it is not positive semidefinite: its least eigenvalue is about {least:.3g}")
    change = abs(sigma - matrix).max()
    note = f"Entries were moved by up to {change:.1g} to make the matrix symmetric with unit diagonal."
    return sigma, least, [note] if change else []


def _with_unit_diagonal(matrix: Interval) -> Interval:
    diagonal = np.eye(len(matrix.lo), dtype=bool)
    return Interval(np.where(diagonal, 1.0, matrix.lo), np.where(diagonal, 1.0, matrix.hi))


def _arcsin(x: Interval) -> Interval:
    tangent = x / (1 + ((1 - x) * (1 + x)).clip(0.0, 1.0).sqrt())  # of half the angle
    for _ in range(2):
        tangent /= 1 + (1 + tangent.square()).sqrt()
    square, series = tangent.square(), Interval.outward(0.0, 1 / 23)
    for divisor in range(21, 0, -2):
        series = 1 / Interval.of(divisor) - square * series
    return 8 * tangent * series


def _entropy_floor(correlations: Interval, margin: float) -> float:
    """Reveal the Gaussians one at a time. A sign is left with h(d/(1 − d)), where d is its Gaussian's pivot."""
    factor = np.linalg.cholesky(correlations.mid - margin * np.eye(len(correlations.lo)))
    residual = correlations - product(factor, factor.T)
    off_diagonal = Interval.of(residual.largest - np.diag(residual.largest.diagonal())).sum(axis=1)
    require((residual.lo.diagonal() >= off_diagonal.hi).all(), "Σ + βI could not be proved positive definite")
    with scalar.precision(18):
        pivots = (Fraction(entry) ** 2 for entry in factor.diagonal())
        return scalar.to_floats(sum(sharp_entropy(d / (1 - d)) for d in pivots))[0]


def _entropy_ceiling(moments: Interval) -> float:
    """The better of two bounds: each sign given its most telling predecessor, and the Gaussian's entropy."""
    n = len(moments.lo)
    strongest = np.tril(abs(moments).lo, -1).max(axis=1)
    chained = binary_entropy((1 - Interval.of(strongest)) / 2).sum()
    smoothed = _with_unit_diagonal(TWO_OVER_PI * moments)
    whitening = np.tril(np.linalg.inv(np.linalg.cholesky(smoothed.mid)))
    trace = (product(whitening.T, whitening) * smoothed).sum()
    gaussian = n * log(2.0) + (trace - n) / 2 - log(whitening.diagonal()).sum()
    return float(np.minimum(chained.hi, gaussian.hi))


def _draw(factor: Floats, count: int, seed: int) -> tuple[np.ndarray, Floats]:
    """The samples and their moments. Each half has its own stream, so the result does not depend on timing."""
    n = len(factor)
    signs, rows = np.empty((count, n), dtype=np.int8), max(_SIGNS_PER_BLOCK // n, n)

    def fill(half: np.ndarray, stream: np.random.SeedSequence) -> Floats:
        generator, products = np.random.Generator(np.random.SFC64(stream)), np.zeros((n, n))
        for start in range(0, len(half), rows):
            block = half[start : start + rows]
            block[:] = (generator.standard_normal(block.shape) @ factor.T > 0).view(np.int8) * 2 - 1
            single = block.astype(np.float32)
            products += single.T @ single
        return products

    with Threads(), ThreadPoolExecutor(2, initializer=limit_this_thread) as pool:
        first, second = pool.map(fill, np.array_split(signs, 2), np.random.SeedSequence(seed).spawn(2))
    return signs, (first + second) / count
