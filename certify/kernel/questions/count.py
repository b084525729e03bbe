"""The number of solutions of a model whose tables hold only 0 and 1. See proofs/statements.md."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from certify.errors import InputError
from certify.kernel.arithmetic.elementary import LN2, exp
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.model import Model
from certify.kernel.model.problem import Problem
from certify.kernel.questions.question import Answer, DerivedQuestion


@dataclass(frozen=True, eq=False)
class Solutions(Answer):
    """lower ≤ the number of states of positive weight, times the problem's `copies`, ≤ upper."""

    lower: int
    upper: int
    log: Bounds


class Count(DerivedQuestion, frozen=True, tag="count"):
    def models(self, problem: Problem) -> Iterator[Model]:
        graph = problem.base.as_factors
        logs = graph.values if problem.copies > 1 else np.append(graph.values, graph.offset)
        if not np.isin(logs, (0.0, -np.inf)).all():
            raise InputError("counting needs tables that hold only 0 and 1; for a weighted count use `check`")
        yield problem.at_beta(1.0).whole  # the model that was just tested, which an anchor would rebuild

    def conclude(self, problem: Problem, bounds: list[Bounds]) -> Solutions:
        (log_z,) = bounds
        if log_z.upper == -math.inf:
            return Solutions(0, 0, log_z)
        top, bottom = _exp_ratio(log_z.upper, "hi")
        upper = top // bottom
        upper -= upper % problem.copies
        if log_z.lower == -math.inf:
            return Solutions(0, upper, log_z.printable())
        top, bottom = _exp_ratio(log_z.lower, "lo")
        lower = -(-top // bottom)
        return Solutions(lower + -lower % problem.copies, upper, log_z.printable())


def _exp_ratio(x: float, end: str) -> tuple[int, int]:
    """One end of an enclosure of eˣ, as a ratio of integers. Powers of two are split off to avoid overflow."""
    bits = max(0, int(x / LN2.mid) - 60)
    top, bottom = float(getattr(exp(Interval.of(x) - LN2 * bits), end)).as_integer_ratio()
    return top << bits, bottom
