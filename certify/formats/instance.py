"""A problem as it was loaded: with its names, its claims, and what its Z means. No bound rests on these."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from certify.formats.claims import Claim
from certify.kernel.model import Ising
from certify.kernel.model.problem import Problem


class Reading(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The options that a file was loaded with. A certificate repeats them, so that `verify` reads the same model."""

    format: str | None = None
    beta: float | None = None
    evidence: list[tuple[int, int]] | None = None


@dataclass(frozen=True, eq=False)
class Instance(Problem):
    meaning: str  # what Z is, in the terms of the file
    _: KW_ONLY
    name: str = ""
    claims: tuple[Claim, ...] = ()
    notes: tuple[str, ...] = ()  # what else the report should say, such as where the evidence came from
    reading: Reading = field(default_factory=Reading)
    labels: Collection[Any] | None = None  # what the source calls each variable, unless that is just its number
    state_names: Sequence[Sequence[Any]] = ()  # what it calls each variable's states, if it names them

    def at_beta(self, beta: float) -> Self:
        return replace(self, beta=float(beta), reading=msgspec.structs.replace(self.reading, beta=float(beta)))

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
