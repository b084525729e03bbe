"""Goals, and the three ways in which a step can act on one. See proofs/calculus.md."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from certify.errors import InputError, Rejected, require
from certify.kernel.arithmetic.floats import require_ieee
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Model

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Log = list[dict[str, Any]]

EQUAL, ABOVE = Bounds(0.0, 0.0), Bounds(upper=0.0)
"""Gaps: the new model has the same Z, or one that is no smaller."""


class Goal:
    """A model whose Z bounds that of the first goal, the *root*: exp(gap.lower)·Z ≤ Z(root) ≤ exp(gap.upper)·Z.

    Here Z is that of some energy within the model's slack. Names with an underscore are for the kernel alone.
    """

    def __init__(self, model: Model, budget: Budget, log: Log | None = None) -> None:
        """A root. The steps that are taken are added to the `log`."""
        require_ieee()
        self._model, self._budget, self._log, self._gap = model, budget, log, EQUAL
        self._found = [Bounds()]  # shared with every goal that comes from this one

    @property
    def model(self) -> Model:
        return self._model

    @property
    def budget(self) -> Budget:
        return self._budget

    @budget.setter
    def budget(self, budget: Budget) -> None:
        """The executor's results are believed, so it stays the one that the root was given."""
        require(budget.executor is self._budget.executor, "a rule must not change the executor")
        self._budget = budget

    @property
    def bounds(self) -> Bounds:
        """What has been proved about log Z of the root."""
        return self._found[0]

    def _note(self, name: str, **options: Any) -> None:
        """For a choice that a rule makes in the middle of a step."""
        if self._log is not None:
            self._log.append({"step": name, "goal": self, "arguments": (), "options": options})

    def _viewed(self, model: Model) -> Goal:
        """For the same energy in another form, whose slack includes this model's."""
        goal = object.__new__(Goal)
        vars(goal).update(vars(self), _model=model)
        return goal

    def _then(self, model: Model, gap: Bounds = EQUAL) -> Goal:
        """For a step that leads, with this gap, from the energy as stored to one within the slack of `model`."""
        goal = self._viewed(model)
        goal._gap = self._gap + gap.widened(self._model.slack)
        goal.budget = self.budget.less(sum(x.nbytes for x in list(vars(model).values()) if isinstance(x, np.ndarray)))
        return goal

    def _close(self, bounds: Bounds) -> None:
        """For a step that has found these bounds on log Z of the energy as stored."""
        if bounds.upper == -math.inf and self._gap.upper == math.inf:  # Z = 0 says nothing about a larger Z
            return
        self._found[0] &= self._gap + bounds.widened(self._model.slack)


def step(take: Callable[Concatenate[Goal, Arguments], Result]) -> Callable[Concatenate[Goal, Arguments], Result]:
    """Marks a function as one that rules may call."""

    @functools.wraps(take)
    def taken(goal: Goal, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        goal.budget.poll()
        entry = {"step": take.__name__, "function": take, "goal": goal, "arguments": arguments, "options": options}
        if goal._log is not None:
            goal._log.append(entry)
        try:
            with np.errstate(all="ignore"):  # Bounds rejects the NaN that bad arguments lead to
                entry["result"] = result = take(goal, *arguments, **options)
        except InputError as error:
            raise Rejected(f"the witness leads to a model that is out of range: {error}") from None
        return result

    return taken
