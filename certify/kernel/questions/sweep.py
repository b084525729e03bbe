"""log Z, the mean energy and the entropy over a range of beta, by convexity. See proofs/statements.md."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError, require
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.floats import down, up
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.model import Model
from certify.kernel.model.problem import Problem
from certify.kernel.questions.question import Answer, DerivedQuestion, require_law
from certify.kernel.steps.basic import mean_of_tables

MAX_POINTS = 500
MAX_KNOTS = 3 * MAX_POINTS + 2


@dataclass(frozen=True)
class Knots:
    """All that is known about the convex function log Z."""

    betas: Floats
    log_z: Interval
    energies: Interval  # holds the energy of every state of positive weight
    first_slope: Interval  # holds the mean energy at beta = 0
    most_entropy: float
    minimises: bool  # the file's own energy is a cost: minus the stored one

    def at(self, betas: Floats) -> Curves:
        """What follows at any other betas."""
        with np.errstate(all="ignore"):  # a NaN says nothing, and `_narrowest` passes over it
            knots, beta = Interval.outward(self.betas, self.betas), Interval.outward(betas, betas)[:, None]
            side, own = np.sign(self.betas - betas[:, None]), self._slopes(self.betas, self.log_z)
            # A convex function lies above its tangents, and below its chords.
            tangents = self.log_z + own * (beta - knots)
            hull = _lower_hull(self.betas, self.log_z.hi)
            share = (beta - knots[hull[:-1]]) / (knots[hull[1:]] - knots[hull[:-1]])
            chords = (1 - share) * self.log_z.hi[hull[:-1]] + share * self.log_z.hi[hull[1:]]
            inside = (share.lo >= 0) & (share.hi <= 1)
            log_z = _narrowest(tangents, True, False, _narrowest(chords, False, inside, Interval.around(0.0, np.inf)))
            log_z = _narrowest(self.log_z, side == 0, side == 0, log_z)
            # The slope grows with beta.
            energy = _narrowest(own, side < 0, side > 0, self._slopes(betas, log_z))
            # The entropy is where the tangent meets beta = 0, and is compared with where chords do.
            intercepts = (knots * log_z[:, None] - beta * self.log_z) / (knots - beta)
            outward = side * np.sign(betas)[:, None]
            entropy = _narrowest(intercepts, outward > 0, outward < 0, Interval(*np.array([0.0, self.most_entropy])))
            entropy = _narrowest((log_z - beta[:, 0] * energy)[:, None], True, True, entropy)
        energy = -energy if self.minimises else energy
        return Curves(betas, _printable(log_z), _printable(energy), _printable(entropy).clip(0.0, np.inf), self)

    def _slopes(self, betas: Floats, log_z: Interval) -> Interval:
        """The slope at each of `betas` lies between those of the chords to knots on the left and on the right."""
        run = Interval.outward(self.betas, self.betas) - Interval.outward(betas, betas)[:, None]
        known = _narrowest(self.first_slope, betas[:, None] >= 0, betas[:, None] <= 0, self.energies)
        return _narrowest((self.log_z - log_z[:, None]) / run, run.hi < 0, run.lo > 0, known)


@dataclass(frozen=True, eq=False)
class Curves(Answer):
    """Intervals, with arrays `lo` and `hi`, for each of `betas`. The energy has the sign that the file gives it."""

    betas: Floats
    log_z: Interval
    energy: Interval
    entropy: Interval
    knots: Knots

    def at(self, betas: Floats) -> Curves:
        """The bounds that convexity gives at other betas."""
        betas = np.asarray(betas, np.float64).ravel()
        _require_betas(betas)
        return self.knots.at(betas)


class Sweep(DerivedQuestion, frozen=True, tag="sweep"):
    betas: Floats  # those asked about
    knots: Floats  # those that the proofs are about

    def models(self, problem: Problem) -> Iterator[Model]:
        _require_betas(self.betas)
        _require_betas(self.knots, MAX_KNOTS)
        require(np.all(np.diff(self.knots) > 0), "`knots` must ascend")
        return (problem.at_beta(beta).model for beta in self.knots)

    def conclude(self, problem: Problem, bounds: list[Bounds]) -> Curves:
        require(len(bounds) == len(self.knots), "`proofs` must hold one list for each knot")
        graph = problem.at_beta(1.0).whole.as_factors
        problem.base.scaled(float(self.betas.min()))  # zeros have no negative power
        for each in bounds:
            require_law(each)
        finite, starts = np.where(graph.values > -np.inf, graph.values, np.nan), graph.table_starts[:-1]
        terms = Interval(np.fmin.reduceat(finite, starts), np.fmax.reduceat(finite, starts))
        constant = Interval.around(graph.offset, graph.slack)
        energies = terms.sum() + constant
        mean = (Interval.of(np.nan) if np.isnan(finite).any() else mean_of_tables(graph)) + constant
        log_z = Interval(np.array([b.lower for b in bounds]), np.array([b.upper for b in bounds]))
        most_entropy = float(log(graph.states).sum().hi)
        return Knots(self.knots, log_z, energies, mean, most_entropy, problem.minimises).at(self.betas)


def _require_betas(betas: Floats, most: int = MAX_POINTS) -> None:
    if not (0 < len(betas) <= most and np.isfinite(betas).all()):
        raise InputError(f"a sweep needs between 1 and {most:,} finite values of beta")


def _lower_hull(x: Floats, y: Floats) -> Ints:
    """The points whose chords are lowest. Any choice would be sound."""
    hull: list[int] = []
    for c in range(len(x)):
        while len(hull) > 1 and (y[b := hull[-1]] - y[a := hull[-2]]) * (x[c] - x[a]) > (y[c] - y[a]) * (x[b] - x[a]):
            hull.pop()
        hull.append(c)
    return np.array(hull)


def _narrowest(found: Interval, below: np.ndarray | bool, above: np.ndarray | bool, known: Interval) -> Interval:
    """For each row, `known` narrowed by the lower ends that are marked `below` and the upper ends marked `above`."""
    lo = np.fmax.reduce(np.where(below, found.lo, -np.inf), axis=1, initial=-np.inf)
    hi = np.fmin.reduce(np.where(above, found.hi, np.inf), axis=1, initial=np.inf)
    return Interval(np.fmax(known.lo, lo), np.fmin(known.hi, hi))


def _printable(interval: Interval) -> Interval:
    return Interval(down(interval.lo), up(interval.hi))
