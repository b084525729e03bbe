"""Seeded families of models, as the JSON objects that `load` takes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.formats.source import unknown
from certify.kernel.model.terms import MAX_ENERGY, require_size

MAX_TERMS = 5_000_000  # about as many as a file can hold and still be read

LAWS: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "normal": lambda random, count: random.standard_normal(count),
    "uniform": lambda random, count: random.uniform(-1, 1, count),
    "plus-minus": lambda random, count: random.choice([-1.0, 1.0], count),
    "constant": lambda random, count: np.ones(count),
}

# Each family, with the options that only some families have.
FAMILIES: dict[str, tuple[str, ...]] = {
    "sk": (),
    "grid": ("periodic",),
    "lattice": ("periodic",),
    "regular": ("degree",),
    "ferromagnet": (),
    "rbm": ("hidden",),
    "potts": ("periodic", "states"),
}


def generate(
    family: str,
    size: int,
    *,
    seed: int = 0,
    coupling: float = 1.0,
    law: str | None = None,
    field: float = 0.0,
    degree: int | None = None,
    periodic: bool = False,
    hidden: int | None = None,
    states: int | None = None,
    shuffle: bool = False,
) -> dict[str, Any]:
    """A random model. docs/formats.md describes the families."""
    law = law or ("constant" if family == "ferromagnet" else "normal")
    for kind, name, known in (("family", family, FAMILIES), ("law", law, LAWS)):
        if name not in known:
            raise InputError(unknown(kind, name, known))
    special = {"degree": degree, "periodic": periodic or None, "hidden": hidden, "states": states}
    for option, value in special.items():
        if value is not None and option not in FAMILIES[family]:
            takers = ", ".join(name for name in FAMILIES if option in FAMILIES[name])
            raise InputError(f"the family {family} has no option {option}; it is for {takers}")
    size, seed = _whole("size", size, 1), _whole("seed", seed, 0)
    degree = 3 if degree is None else _whole("degree", degree, 0)
    hidden = (size + 1) // 2 if hidden is None else _whole("hidden", hidden, 1)
    states = 3 if states is None else _whole("states", states, 2)
    if not (abs(coupling) <= MAX_ENERGY and abs(field) <= MAX_ENERGY):
        raise InputError(f"coupling and field must be finite, and at most {MAX_ENERGY:g} in size")

    random = np.random.default_rng(seed)
    n, pairs = _graph(family, size, degree, periodic, hidden, random)
    weights = LAWS[law](random, len(pairs)) * coupling
    if family == "ferromagnet":
        weights = np.abs(weights) / size
    elif family in ("sk", "rbm"):
        weights /= math.sqrt(size)
    if family == "potts":
        _require_few((len(pairs) * states + n) * states)
    fields = random.uniform(-1, 1, (n, states) if family == "potts" else n) * field
    if shuffle:  # drawn last, so that the model is the unshuffled one under other numbers
        old = random.permutation(n)
        pairs, fields = np.argsort(old)[pairs], fields[old]
    name = f"{family} {size}, seed {seed}"
    if family == "potts":
        return {"kind": "factors", "name": name, "states": [states] * n, "factors": _potts(pairs, weights, fields)}
    couplings = list(map(list, zip(*pairs.T.tolist(), weights.tolist(), strict=True)))
    return {"kind": "ising", "name": name, "n": n, "couplings": couplings} | (
        {"fields": fields.tolist()} if field else {}
    )


def _whole(option: str, value: int, least: int) -> int:
    if not (isinstance(value, int | np.integer) and value >= least):
        raise InputError(f"{option} is {value!r}; it must be a whole number, at least {least}")
    return int(value)


def _graph(
    family: str, size: int, degree: int, periodic: bool, hidden: int, random: np.random.Generator
) -> tuple[int, Ints]:
    """The number of variables, and the pairs that are coupled."""
    require_size(size)
    if family in ("sk", "ferromagnet"):
        return size, _complete(size)
    if family == "regular":
        return size, _regular(size, degree, random)
    if family == "rbm":
        _require_few(size * hidden)
        return size + hidden, np.argwhere(np.ones((size, hidden), bool)) + np.array([0, size])
    dimensions = 3 if family == "lattice" else 2
    _require_few(dimensions * size**dimensions)
    if periodic and size < 3:
        raise InputError(f"a periodic {family} needs a side of at least 3")
    sites = np.arange(size**dimensions).reshape((size,) * dimensions)
    pairs = np.stack([np.stack((sites, np.roll(sites, -1, axis)), -1) for axis in range(dimensions)], -2).reshape(-1, 2)
    return sites.size, pairs if periodic else pairs[pairs[:, 0] < pairs[:, 1]]


def _complete(n: int) -> Ints:
    _require_few(n * (n - 1) // 2)
    return np.column_stack(np.triu_indices(n, 1))


def _regular(n: int, degree: int, random: np.random.Generator) -> Ints:
    """Match half-edges at random, and match again those that made loops or repeats, with some good ones."""
    if degree >= n or n * degree % 2:
        raise InputError(f"no graph on {n} spins has degree {degree}: it must be below the size, and one of them even")
    _require_few(n * degree // 2)
    if 2 * degree >= n:  # the complement is sparser
        pairs, absent = _complete(n), _regular(n, n - 1 - degree, random)
        return pairs[~np.isin(pairs @ [n, 1], absent @ [n, 1])]
    pairs = np.repeat(np.arange(n), degree).reshape(-1, 2)
    again = np.ones(len(pairs), bool)
    while True:
        pairs[again] = np.sort(random.permutation(pairs[again].ravel()).reshape(-1, 2))
        first = np.unique(pairs @ [n, 1], return_index=True)[1]
        good = first[pairs[first, 0] < pairs[first, 1]]
        if len(good) == len(pairs):
            return pairs[good]
        again[:] = True
        again[good] = False
        again[random.integers(len(pairs), size=1 + np.count_nonzero(again) // 4)] = True


def _potts(pairs: Ints, weights: Floats, fields: Floats) -> list[dict[str, Any]]:
    same = np.eye(fields.shape[1]).ravel()
    scopes, tables = pairs.tolist(), (np.outer(weights, same) + 0.0).tolist()
    if fields.any():
        scopes, tables = scopes + [[v] for v in range(len(fields))], tables + fields.tolist()
    return [{"scope": scope, "log_table": table} for scope, table in zip(scopes, tables, strict=True)]


def _require_few(terms: int) -> None:
    if terms > MAX_TERMS:
        raise InputError(f"the model would hold {terms:,} terms; the limit is {MAX_TERMS:,}")
