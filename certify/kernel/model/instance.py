"""A model as the user posed it: with its temperature, its evidence, its claims, and what its Z means."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from certify.arrays import Ints
from certify.errors import InputError
from certify.kernel.model import Ising, Model
from certify.kernel.model.claims import Claim
from certify.kernel.model.penalties import Anchor, Enclosure, Pruned


class Reading(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The options that a file was loaded with. A certificate repeats them, so that `verify` reads the same model."""

    format: str | None = None
    beta: float | None = None
    evidence: list[tuple[int, int]] | None = None


@dataclass(frozen=True, eq=False)
class Instance:
    base: Model  # at beta = 1, before the evidence
    meaning: str  # what Z is, in the terms of the file
    beta: float = 1.0
    evidence: Mapping[int, int] = field(default_factory=dict)
    name: str = ""
    claims: tuple[Claim, ...] = ()
    notes: tuple[str, ...] = ()  # what else the report should say, such as where the evidence came from
    cut_unit: float = 0.0  # if the file is a graph to cut, the energy of `base` for each unit of the cut's weight
    reading: Reading = field(default_factory=Reading)
    # The last variables of `base` may be the reader's own. Each is the OR of a row of earlier literals, as in DIMACS.
    auxiliary: Ints = field(default_factory=lambda: np.empty((0, 0), np.int64))
    labels: Collection[Any] | None = None  # what the source calls each variable, unless that is just its number
    state_names: Sequence[Sequence[Any]] = ()  # what it calls each variable's states, if it names them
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

    def at_beta(self, beta: float) -> Instance:
        return replace(self, beta=float(beta), reading=msgspec.structs.replace(self.reading, beta=float(beta)))

    @cached_property
    def held(self) -> Ints:
        """For each variable of `base`, the only state that it can take, or −1 if it is free."""
        held = np.where(self.base.states == 1, 0, -1)
        held[list(self.evidence)] = list(self.evidence.values())
        return held

    @cached_property
    def whole(self) -> Model:
        """The free variables, renumbered in order, at the instance's beta."""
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

    @cached_property
    def digest(self) -> str:
        """Ties a certificate to this instance. No bound rests on it: the checker always works on the model itself."""
        base = self.base
        if isinstance(base, Ising):
            integers, reals = [self.held, base.pairs], [base.couplings, base.fields]
        else:
            integers, reals = [self.held, base.states, base.arities, base.scopes], [base.values]
        parts = [np.ascontiguousarray(part, "<i8") for part in integers]
        parts += [np.ascontiguousarray(part + 0.0, "<f8") for part in (*reals, np.array([base.offset, self.beta]))]
        return (
            "sha256:"
            + hashlib.sha256(b"".join(hashlib.sha256(part.ravel().data).digest() for part in parts)).hexdigest()
        )
