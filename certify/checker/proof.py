"""What a proof is, and the one way to check it. See proofs/model.md."""

import math
from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

import msgspec
import numpy as np

from certify.arrays import Ints
from certify.checker.bounds import ZERO, Bounds
from certify.checker.budget import Budget
from certify.errors import InputError, Rejected, require
from certify.model import FactorGraph, Ising, Model
from certify.rigor.elementary import LN2, log
from certify.rigor.floats import TINY, gamma, magnitude, require_ieee, sum_up, up
from certify.rigor.intervals import Interval


@runtime_checkable
class Proof(Protocol):
    """The type of a field that holds another proof. Every `Rule` is one."""

    def view(self, model: Model) -> Model: ...

    def bound(self, model: Any, budget: Budget) -> Bounds: ...


class Witness(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, eq=False):
    """Data in a certificate. Arrays are one-dimensional `Floats` or `Ints`."""


class Rule(Witness, frozen=True, tag_field="rule"):
    """One application of a rule: its fields are the witness. Subclasses set `tag` and are listed in rules/."""

    def view(self, model: Model) -> Model:
        """The form of the model that the rule works on."""
        return model

    def bound(self, model: Any, budget: Budget) -> Bounds:
        """Bounds on log Z of the view as stored, slack aside. The offset is finite. Call `check`, not this."""
        raise NotImplementedError


class IsingRule(Rule, frozen=True):
    def view(self, model: Model) -> Model:
        if model.as_ising is None:
            raise Rejected("the rule is for binary pairwise models without zeros")
        return model.as_ising


class FactorRule(Rule, frozen=True):
    def view(self, model: Model) -> Model:
        return model.as_factors


def check(model: Model, proof: Proof, budget: Budget) -> Bounds:
    """What `proof` establishes about log Z. Raises Rejected if it does not fit the model."""
    budget.poll()
    if budget.depth == 0:
        require_ieee()
    if model.offset == -math.inf:
        return ZERO
    with np.errstate(all="ignore"):  # Bounds rejects the NaN that a bad witness leads to
        try:
            view = proof.view(model)
            held = sum(map(_bytes_of, {model, view})) if budget.depth else 0  # each level of nesting has its own model
            return proof.bound(view, budget.deeper(held)).widened(view.slack)
        except np.linalg.LinAlgError as error:
            raise Rejected(f"a matrix of the witness cannot be factored: {error}") from None
        except InputError as error:
            raise Rejected(f"the witness leads to a model that is out of range: {error}") from None


def _bytes_of(model: Model) -> int:
    return sum(part.nbytes for part in list(vars(model).values()) if isinstance(part, np.ndarray))


def check_all(model: Model, proofs: Iterable[Proof], budget: Budget) -> Bounds:
    """What several proofs establish together with the trivial bound."""
    bounds = check(model, Trivial(), budget)
    for proof in proofs:
        bounds &= check(model, proof, budget)
    return bounds


class Trivial(Rule, frozen=True):
    """log Z is the log of the number of states, plus something between the mean energy and the largest.

    It needs no witness and always applies, so certificates do not mention it.
    """

    def bound(self, model: Model, budget: Budget) -> Bounds:
        if isinstance(model, Ising):
            spread = Bounds(0.0, magnitude(model.couplings)) + Bounds(0.0, magnitude(model.fields))
            return Bounds.of(LN2 * model.n + model.offset) + spread
        peaks = np.maximum.reduceat(model.values, model.table_starts[:-1])
        if np.any(peaks == -np.inf):
            return ZERO
        mean = float(mean_of_tables(model).lo) if np.all(model.values > -np.inf) else -math.inf
        return Bounds.of(log(model.states).sum() + model.offset) + Bounds(mean, float(Interval.of(peaks).sum().hi))


def mean_of_tables(model: FactorGraph) -> Interval:
    """The mean of their sum under the uniform law, if they hold no zeros."""
    means = np.add.reduceat(model.values, model.table_starts[:-1]) / model.sizes
    error = sum_up(up(gamma(int(model.sizes.max(initial=0))) * magnitude(model.largest_terms)), len(means) * TINY)
    return Interval.of(means).sum() + Interval.around(0.0, error)


def require_length(array: np.ndarray, length: int, name: str) -> None:
    require(array.shape == (length,), f"`{name}` has {array.size} entries where the model needs {length}")


def require_distinct(indices: Ints, n: int, name: str) -> None:
    """Distinct numbers from 0 to n − 1. With `require_length` that makes a permutation."""
    in_range = indices.ndim == 1 and np.all((indices >= 0) & (indices < n))
    require(in_range and np.all(np.diff(np.sort(indices)) > 0), f"`{name}` must hold distinct numbers below {n}")
