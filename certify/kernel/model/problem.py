"""A model as the user posed it: with its temperature and its evidence."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from certify.arrays import Ints
from certify.errors import InputError
from certify.kernel.model import Model
from certify.kernel.model.penalties import Anchor, Enclosure, Pruned


@dataclass(frozen=True, eq=False)
class Problem:
    base: Model  # at beta = 1, before the evidence
    _: KW_ONLY
    beta: float = 1.0
    evidence: Mapping[int, int] = field(default_factory=dict)
    cut_unit: float = 0.0  # if the file is a graph to cut, the energy of `base` for each unit of the cut's weight
    # The last variables of `base` may be the reader's own. Each is the OR of a row of earlier literals, as in DIMACS.
    auxiliary: Ints = field(default_factory=lambda: np.empty((0, 0), np.int64))
    copies: int = 1  # a count takes each state so many times; if above 1, the offset of `base` is its logarithm, or −∞
    minimises: bool = False  # the file states a cost, and the energy of `base` is minus that cost
    anchor: Anchor | None = None  # a witness, which changes no meaning: see proofs/penalties.md

    def __post_init__(self) -> None:
        if not math.isfinite(self.beta):
            raise InputError(f"beta is {self.beta}; it must be finite")
        for variable, state in self.evidence.items():
            if not 0 <= variable < self.n:
                raise InputError(f"evidence on variable {variable}, but the variables are 0 to {self.n - 1}")
            if not 0 <= state < self.base.states[variable]:
                last = self.base.states[variable] - 1
                raise InputError(f"evidence puts variable {variable} in state {state}, but its states are 0 to {last}")

    @property
    def n(self) -> int:
        """The number of the user's variables. Questions and answers speak of these alone."""
        return self.base.n - len(self.auxiliary)

    @property
    def states(self) -> Ints:
        """The number of states of each of the user's variables."""
        return self.base.states[: self.n]

    def at_beta(self, beta: float) -> Self:
        return replace(self, beta=float(beta))

    @cached_property
    def held(self) -> Ints:
        """For each variable of `base`, the only state that it can take, or −1 if it is free."""
        held = np.where(self.base.states == 1, 0, -1)
        held[list(self.evidence)] = list(self.evidence.values())
        return held

    @cached_property
    def whole(self) -> Model:
        """The free variables, renumbered in order, at the problem's beta."""
        model, variables = self.base.scaled(self.beta), np.flatnonzero(self.held >= 0)
        return model.conditioned(variables, self.held[variables]) if len(variables) else model

    @cached_property
    def pruned(self) -> Pruned:
        whole, written = self.whole, self.base.written
        if self.anchor is None or written is None:
            return Pruned(whole, whole)
        return Enclosure.of(written.scaled(self.beta), self.held).pruned(self.anchor)

    @cached_property
    def model(self) -> Model:
        """What proofs are about: `whole`, but for the states that the anchor shows to be negligible."""
        return self.pruned.lifted(self.pruned.shape)
