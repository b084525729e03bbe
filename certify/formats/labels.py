"""Matching the labels of a data frame, a series or a file's header to a model's variables. pandas is not imported."""

import reprlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from certify.arrays import Ints
from certify.errors import InputError
from certify.formats.instance import Instance

Names = list[str]


def names_of(labels: Iterable[Any]) -> Names:
    """Labels are compared as text, since a CSV file turns 1 into "1" and JSON turns a tuple into a list."""
    return [f"({', '.join(names_of(x))})" if isinstance(x, tuple | list) else str(x).strip() for x in labels]


def numbering(count: int, first: int = 0) -> Names:
    return names_of(range(first, first + count))


def names_along(table: Any, axis: str) -> Names | None:
    """The "index" or the "columns" of a series or a data frame. A plain array or list has none."""
    labels = getattr(table, axis, None)
    return names_of(labels) if isinstance(labels, Iterable) else None


def variable_names(instance: Instance) -> Names:
    return numbering(instance.n) if instance.labels is None else names_of(instance.labels)


def telling_names(header: Names | None, instance: Instance) -> Names | None:
    """The names in a file, or None if they are mere captions: they name no variable, or just count from 1."""
    if header is None:
        return None
    known = variable_names(instance)
    counts_from_one = header == numbering(len(header), first=1) and known == numbering(instance.n)
    return None if counts_from_one or set(map(str.casefold, header)).isdisjoint(map(str.casefold, known)) else header


def require_plain_states(instance: Instance, variables: Ints) -> None:
    """Labelled data is apt to hold the names of states, so a name must not look like the number of another state."""
    for variable in variables.tolist() if instance.state_names else ():
        names = names_of(instance.state_names[variable])
        read_as = {float(k): k for k in range(len(names))} | ({-1.0: 0} if len(names) <= 2 else {})
        if any(read_as.get(_as_number(name), k) != k for k, name in enumerate(names)):
            raise InputError(
                f"the states of {variable_names(instance)[variable]!r} are called {reprlib.repr(names)}, so a value "
                "could be a state's name or its number; give the numbers, from 0, without labels"
            )


def _as_number(name: str) -> float:
    """What a cell that holds this name is read as, or NaN."""
    try:
        return float({"false": "0", "true": "1"}.get(name.casefold(), name))
    except ValueError:
        return np.nan


def positions(names: Names, known: Names) -> Ints:
    """Where each of `names` stands among the known ones.

    0, 1, 2, … is what pandas calls things that have no names. Unless those are known, they are taken in order.
    """
    place = {name: k for k, name in enumerate(known)}
    strangers = [name for name in names if name not in place]
    if strangers and names == numbering(len(known)):
        return np.arange(len(known))
    if strangers:
        raise InputError(
            f"the label {reprlib.repr(strangers[0])} is not among {reprlib.repr(known)}; "
            "rename it, or give the values in the model's order without labels"
        )
    for name, count in (Counter(names) | Counter(known)).most_common(1):
        if count > 1:
            raise InputError(f"the label {reprlib.repr(name)} occurs twice, so it does not tell which is meant")
    return np.array([place[name] for name in names], np.int64)


def in_order(values: np.ndarray, names: Names | None, known: Names, axis: int = 0) -> np.ndarray:
    """With the entries along an axis, which bear these names, in the order of the known ones."""
    if names is None or len(names) != len(known):  # the caller refuses a wrong length
        return values
    return np.take(values, np.argsort(positions(names, known)), axis)
