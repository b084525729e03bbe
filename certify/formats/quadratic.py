"""Quadratic energies on spins or on 0/1 variables. See proofs/formats.md.

Each coefficient may be the nearest double to the one that the user meant, times ±1, ±2 or ±½.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.formats.instance import Instance
from certify.formats.numbers import Numbers
from certify.formats.written import written_quadratic
from certify.kernel.arithmetic.floats import rounding_error, sum_up
from certify.kernel.model import Ising
from certify.kernel.model.terms import require_size

SPIN_MEANING = "the sum of exp(beta·(offset + Σ h·xᵢ + Σ w·xᵢxⱼ)) over spins ±1, each pair counted once"


def domain(binary: bool) -> str:
    return "variables 0/1" if binary else "spins ±1"


def quadratic(
    n: int, i: Ints, j: Ints, w: Floats, constants: ArrayLike = (), binary: bool = False, cut: bool = False
) -> Ising:
    """The energy Σ constants + Σ w·vᵢvⱼ, where a term with i = j stands for w·vᵢ. In a `cut` a pair is w·(vᵢvⱼ − 1)."""
    require_size(n)
    pair, levels = i != j, np.array([0.0 if binary else -1.0, 1.0])
    written = written_quadratic(n, i, j, w, constants, levels, np.outer(levels, levels).ravel() - cut)
    if cut:
        constants = np.append(-w[pair], constants)
    slack = sum_up(rounding_error(w), rounding_error(constants))
    pairs, couplings, sites, fields = np.column_stack((i[pair], j[pair])), w[pair], i[~pair], w[~pair]
    if binary:  # v = (1 + x)/2
        couplings, fields = couplings / 4, fields / 2
        constants = np.concatenate((constants, fields, couplings), axis=None)
        sites, fields = np.concatenate((sites, pairs.ravel())), np.concatenate((fields, np.repeat(couplings, 2)))
    return Ising.of_terms(n, pairs, couplings, sites, fields, constants, slack).keeping(written)


def with_fields(
    n: int,
    i: Ints,
    j: Ints,
    w: Floats,
    fields: Floats,
    constants: ArrayLike = (),
    binary: bool = False,
    cut: bool = False,
) -> Ising:
    """The same plus Σ hᵢvᵢ."""
    sites = np.arange(len(fields))
    return quadratic(n, np.append(i, sites), np.append(j, sites), np.append(w, fields), constants, binary, cut)


def minimising(model: Ising, binary: bool, notes: tuple[str, ...], labels: Collection[Any] | None) -> Instance:
    """For the formats that state a cost E, given the model of −E."""
    meaning = f"the sum of exp(−beta·E) over {domain(binary)}, E being the cost to minimise, each term counted once"
    return Instance(model, meaning, notes=notes, labels=labels, minimises=True)


def distinct_ends(first: Numbers, second: Numbers, n: int) -> tuple[Ints, Ints]:
    i, j = (end.whole("index", 0, n - 1) for end in (first, second))
    second.require(i != j, "variable {} is coupled to itself; a self-coupling is not allowed")
    return i, j


def pair_keys(i: Ints, j: Ints, n: int) -> Ints:
    """One number for each unordered pair."""
    return np.minimum(i, j) * n + np.maximum(i, j)


def one_each(fields: Numbers, n: int, place: str) -> Floats:
    """Linear terms that must number one for each variable."""
    if len(fields) != n:
        raise InputError(f"{place}: expected {n:,} numbers, one for each variable, but found {len(fields):,}")
    return fields.finite("the field")
