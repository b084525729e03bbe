"""The terms of an energy before any were added up. Only a model with a huge term keeps them. See proofs/penalties.md.

One slack for all states is too coarse for such a model: the last digit of −1e30 is worth 1e14.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

from certify.arrays import Floats, Ints

HUGE = 1e6
"""The size from which a term is treated as a penalty. Certificates depend on this number, but no bound's truth does."""


@dataclass(frozen=True, eq=False)
class Written:
    """The energy is the product of `scales` and a sum: the tables, the constants, and an error of at most `slack`.

    Each number stands for some real that rounds to it. The tables are laid out as `FactorGraph.of_logs` takes them.
    """

    states: Ints
    arities: Ints
    scopes: Ints
    values: Floats
    constants: Floats
    slack: float = 0.0
    scales: tuple[float, ...] = ()

    def scaled(self, beta: float) -> Written:
        return replace(self, scales=(*self.scales, beta))


class KeepsWritten:
    """A base of the models. `written` is not a field, so that no model derived by `replace` inherits it."""

    written: Written | None = None

    def keeping(self, written: Written | None) -> Self:
        """For a model that has just been built from these terms."""
        vars(self)["written"] = written
        return self
