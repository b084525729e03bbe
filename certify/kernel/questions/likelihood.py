"""The log-likelihood of observed states, with hidden variables summed out. See proofs/statements.md."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from certify.arrays import Ints
from certify.errors import InputError, require
from certify.kernel.arithmetic.floats import TINY
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.model import Model
from certify.kernel.model.penalties import Pruned
from certify.kernel.model.problem import Problem
from certify.kernel.questions.observations import HIDDEN, is_direct, log_weights, rough_log_weights
from certify.kernel.questions.question import Answer, DerivedQuestion, log_ratio, require_law

MAX_ROWS = MAX_AUXILIARY_VALUES = 30_000_000


@dataclass(frozen=True, eq=False)
class LogLikelihood(Answer):
    """lower ≤ Σ over the rows of ln P(row) ≤ upper."""

    lower: float
    upper: float
    per_row: Bounds  # the same over the number of rows
    log_z: Bounds
    data: Ints = field(repr=False)  # a row of state numbers for each observation, with −1 for hidden

    @property
    def data_digest(self) -> str:
        return "sha256:" + hashlib.sha256(np.append(self.data.shape, self.data).astype("<i8").tobytes()).hexdigest()


@dataclass(frozen=True)
class Tally:
    """The data on the free variables."""

    pruned: Pruned  # the weights here, and the proofs, are those of its `shape`
    contradicts: bool  # some row disagrees with the evidence
    direct: Bounds  # the total log weight of the rows that need no proof
    rows: Ints  # the others, each once
    repeats: Ints


class Likelihood(DerivedQuestion, frozen=True, tag="likelihood", dict=True):
    rows: int
    data: Ints  # row after row

    def tally(self, problem: Problem) -> Tally:
        """Kept, because it is the dear part for most data and is needed twice."""
        if vars(self).get("tallied") is not problem:
            vars(self).update(tallied=problem, kept=self._tally(problem))
        return vars(self)["kept"]

    def _tally(self, problem: Problem) -> Tally:
        held, n = problem.held, problem.n
        require(0 < self.rows <= MAX_ROWS and len(self.data) == self.rows * n, "`data` must hold `rows` whole rows")
        data = self.data.reshape(self.rows, n)
        require(np.all((data >= HIDDEN) & (data < problem.states)), "`data` holds a state that does not exist")
        data = _with_auxiliary(data, problem.auxiliary)
        contradicts = bool(np.any((held >= 0) & (data != HIDDEN) & (data != held)))
        data = data[:, held < 0]
        for pruned in problem.pruned, Pruned(problem.whole, problem.whole):
            direct = is_direct(pruned.strict, data)
            weight = log_weights(pruned.strict, data[direct])
            if weight != ZERO or pruned.margin == math.inf:  # or else a row may be one of the neglected states
                break
        return Tally(pruned, contradicts, weight, *np.unique(data[~direct], axis=0, return_counts=True))

    def models(self, problem: Problem) -> Iterator[Model]:
        tally = self.tally(problem)
        yield tally.pruned.shape
        for row in tally.rows:
            yield tally.pruned.shape.conditioned(np.flatnonzero(row != HIDDEN), row[row != HIDDEN])

    def conclude(self, problem: Problem, bounds: list[Bounds]) -> LogLikelihood:
        tally, (log_z, *sums) = self.tally(problem), bounds
        require_law(log_z)
        direct = self.rows - int(tally.repeats.sum())
        total = ZERO if tally.contradicts else log_ratio(tally.direct, _times(log_z, direct)) & Bounds(upper=0.0)
        for repeats, row in zip(tally.repeats.tolist(), sums, strict=False):
            total += _times(_as_meant(log_ratio(row, log_z), tally.pruned.margin) & Bounds(upper=0.0), repeats)
        if (level := tally.pruned.level) is not None:
            log_z += Bounds.of(level)
        if len(sums) < len(tally.rows):
            rest = np.repeat(tally.rows[len(sums) :], tally.repeats[len(sums) :], axis=0)
            total += log_ratio(rough_log_weights(problem.whole, rest), _times(log_z, len(rest))) & Bounds(upper=0.0)
        per_row = Bounds(total.lower / self.rows, total.upper / self.rows).widened(0.0).printable()
        total, data = total.printable(), self.data.reshape(self.rows, problem.n)
        return LogLikelihood(total.lower, total.upper, per_row, log_z.printable(), data)


def _with_auxiliary(data: Ints, auxiliary: Ints) -> Ints:
    """The rows with a column for each auxiliary variable, which is hidden only where the row leaves it open."""
    if len(data) * len(auxiliary) > MAX_AUXILIARY_VALUES:
        raise InputError(f"with these long clauses the limit is {MAX_AUXILIARY_VALUES // len(auxiliary):,} rows")
    full = np.pad(data, ((0, 0), (0, len(auxiliary))))
    for variable, literals in enumerate(auxiliary, data.shape[1]):
        values = full[:, np.abs(literals) - 1]
        true, unknown = np.any(values == (literals > 0), axis=1), np.any(values == HIDDEN, axis=1)
        full[:, variable] = np.select([true, unknown], [1, HIDDEN], 0)
    return full


def _as_meant(chance: Bounds, margin: float) -> Bounds:
    """From the log probability of a row in a pruned model. Far down, the neglected states could be most of it."""
    if margin == math.inf:
        return chance
    least = -margin / 2
    return Bounds(chance.lower if chance.lower >= least else -math.inf, max(chance.upper, least)).widened(TINY)


def _times(bounds: Bounds, count: int) -> Bounds:
    return Bounds(bounds.lower * count, bounds.upper * count).widened(0.0) if count else Bounds(0.0, 0.0)
