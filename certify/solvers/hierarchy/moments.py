"""The program over pseudo-moments, one for each monomial, solved by alternating directions (ADMM).

Every constraint is on an array of copies of some moments, so the step in the moments is an average, and each of the
other steps is one eigendecomposition or one clipping. Anderson's extrapolation speeds the iteration up.
"""

import itertools

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.model import Ising
from certify.kernel.paper_steps.polynomials import characters, monomials_within

LINEAR_STIFFNESS, ENTROPIC_STIFFNESS = 3.0, 20.0
"""Of a constraint's entries together, relative to the norm of the couplings: without the determinant, and with it."""

MEMORY = 10
BALANCING, LOPSIDED = 25, 8.0
"""Every so many steps, the stiffness changes if one part of the miss is so many times the other."""


class MomentProgram:
    """Maximise the mean energy over SDEF_level ∩ LOCAL_local, plus ½ ln det(M₁ + noise·Diag(0, I)) given a noise."""

    def __init__(self, model: Ising, level: int, local: int, noise: float | None) -> None:
        n, self.noise = model.n, noise
        self.basis = np.concatenate([(1 << _subsets(n, k)).sum(axis=1) for k in range(level + 1)])
        self.subsets = _subsets(n, local + 1)[: None if local else 0]
        self.characters = characters(local + 1) / 2 ** ((local + 1) / 2)  # orthogonal, and its own inverse
        matrix, first = self.basis[:, None] ^ self.basis, 0 if noise is None else n + 1
        blocks = matrix, monomials_within(self.subsets), matrix[:first, :first]
        self.shapes, sizes = [block.shape for block in blocks], np.array([block.size for block in blocks])
        self.starts = starts_of(sizes)
        self.monomials, self.index = np.unique(np.concatenate(blocks, axis=None), return_inverse=True)

        self.energy = np.zeros(len(self.monomials))
        self.energy[np.searchsorted(self.monomials, (1 << model.pairs).sum(axis=1))] = model.couplings
        self.energy[np.searchsorted(self.monomials, 1 << np.arange(n))] = model.fields
        self.scale = max(float(np.linalg.norm(self.energy)), 1.0)
        stiffness = self.scale * (LINEAR_STIFFNESS if noise is None else ENTROPIC_STIFFNESS)
        self.stiffness = np.append(stiffness / np.maximum(sizes[:2], 1), 1.0).repeat(sizes)
        self.weights = self.gathered(self.stiffness)

        self.point = 1.0 * (self.index == 0)  # the copies less their multipliers over their stiffnesses
        self.copies, self.miss = self._evaluate(self.point)
        self.moves, self.effects = np.zeros((2, MEMORY, len(self.point)))
        self.remembered = self.steps = 0

    def change_noise(self, noise: float) -> None:
        if noise != self.noise:
            self.noise, self.remembered = noise, 0
            self.copies, self.miss = self._evaluate(self.point)

    def gathered(self, entries: Floats) -> Floats:
        """For each moment, the sum of the entries that copy it. Those of the first blocks are enough."""
        return np.bincount(self.index[: len(entries)], entries, len(self.monomials)).astype(np.float64, copy=False)

    def blocks(self, entries: np.ndarray) -> list[np.ndarray]:
        """The moment matrix, the local tables, and the matrix under the determinant."""
        return [
            part.reshape(shape) for part, shape in zip(np.split(entries, self.starts[1:-1]), self.shapes, strict=True)
        ]

    @property
    def multipliers(self) -> Floats:
        return self.stiffness * (self.copies - self.point)

    @property
    def error(self) -> float:
        """About the distance in nats from the optimum."""
        return float((self.stiffness + np.abs(self.multipliers)) @ np.abs(self.miss))

    def step(self) -> None:
        self.steps += 1
        if self.steps % BALANCING == 0:
            self._balance()
        moves, effects = self.moves[: self.remembered], self.effects[: self.remembered]
        root = np.sqrt(self.stiffness)
        gram, residual = effects @ effects.T, root * self.miss
        shares = np.linalg.solve(gram + (1e-8 * gram.trace() + 1e-300) * np.eye(len(gram)), effects @ residual)
        point = self.point + self.miss - shares @ moves
        copies, miss = self._evaluate(point)
        if self.remembered and not np.linalg.norm(root * miss) <= 2 * np.linalg.norm(residual):
            self.remembered = 0  # a plain step never makes the miss larger
            return
        slot = self.remembered % MEMORY
        self.moves[slot], self.effects[slot] = point + miss - self.point - self.miss, root * miss - residual
        self.point, self.copies, self.miss, self.remembered = point, copies, miss, self.remembered + 1

    def _balance(self) -> None:
        """Moments that drift slowly, as under a weak field, need less stiffness. Copies that disagree need more."""
        drift = self.gathered(self.stiffness * self.miss) / self.weights * (self.monomials > 0)
        drifting, disagreeing = self.weights @ drift**2, self.stiffness @ (self.miss - drift[self.index]) ** 2
        if max(drifting, disagreeing) > LOPSIDED**2 * min(drifting, disagreeing):
            factor = 0.25 if drifting > disagreeing else 4.0
            self.point = self.copies + (self.point - self.copies) / factor
            self.stiffness, self.weights, self.remembered = factor * self.stiffness, factor * self.weights, 0
            self.copies, self.miss = self._evaluate(self.point)

    def _evaluate(self, point: Floats) -> tuple[Floats, Floats]:
        """The copies that meet their constraints, and how far they are from the best moments given them."""
        matrix, tables, first = self.blocks(point)
        values, vectors = np.linalg.eigh(matrix)
        positive = vectors[:, values > 0] * np.sqrt(values[values > 0])
        tables = np.maximum(tables @ self.characters, 0) @ self.characters
        if self.noise is not None:
            noise = self.noise * np.diag(np.arange(len(first)) > 0)
            values, vectors = np.linalg.eigh(first + noise)
            first = vectors * ((values + np.sqrt(values**2 + 2 / self.stiffness[-1])) / 2) @ vectors.T - noise
        copies = np.concatenate((positive @ positive.T, tables, first), axis=None)
        moments = (self.energy + self.gathered(self.stiffness * (2 * copies - point))) / self.weights
        moments[0] = 1.0
        return copies, moments[self.index] - copies


def _subsets(n: int, size: int) -> Ints:
    return np.array(list(itertools.combinations(range(n), size)), np.int64)
