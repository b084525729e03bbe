"""What a certificate can be about. See proofs/statements.md."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from certify.errors import InputError, Rejected, require
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Model
from certify.kernel.model.problem import Problem
from certify.kernel.proof import Proof, Witness, check_all


@dataclass(frozen=True, kw_only=True, eq=False)
class Answer:
    """What a question proves. A query adds the certificate, and notes on how the search went."""

    certificate: Any = field(default=None, repr=False)  # the kernel never reads it
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """No answer that holds a NaN can be made, so none can be accepted or printed."""
        for name, value in vars(self).items():
            for part in (value.lo, value.hi) if isinstance(value, Interval) else (value,):
                if isinstance(part, float | np.ndarray):
                    require(not np.isnan(part).any(), f"the arithmetic gave no number for `{name}`")


@contextmanager
def rejecting_bad_input() -> Iterator[None]:
    """What would be the user's mistake in a query makes a certificate wrong."""
    try:
        yield
    except InputError as error:
        raise Rejected(str(error)) from None


class Question(Witness, frozen=True, tag_field="about"):
    """A question about the problem, with the proofs that answer it."""

    def check(self, problem: Problem, budget: Budget) -> Any:
        raise NotImplementedError


class DerivedQuestion(Question, frozen=True, kw_only=True):
    """One that is answered from bounds on the log Z of several derived models."""

    proofs: list[list[Proof]] = []  # for each of the first models, in turn

    def models(self, problem: Problem) -> Iterator[Model]:
        """Validates the question, too."""
        raise NotImplementedError

    def conclude(self, problem: Problem, bounds: list[Bounds]) -> Any:
        """The answer, from bounds on the log Z of the first models."""
        raise NotImplementedError

    @rejecting_bad_input()
    def check(self, problem: Problem, budget: Budget) -> Any:
        bounds = [check_all(m, proofs, budget) for proofs, m in zip(self.proofs, self.models(problem), strict=False)]
        require(0 < len(bounds) == len(self.proofs), "`proofs` must hold one list for each model of the question")
        return self.conclude(problem, bounds)


def require_law(log_z: Bounds) -> None:
    if log_z.upper == -math.inf:
        raise InputError("no state has positive weight, so the model defines no probabilities")


def log_ratio(top: Bounds, bottom: Bounds) -> Bounds:
    """From bounds on the logarithms of two numbers, of which the second is positive."""
    require_law(bottom)
    return top + Bounds(-bottom.upper, -bottom.lower)
