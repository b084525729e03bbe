"""Evidence: UAI evidence files, mappings, lists of pairs, and series with labels."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from certify.arrays import Ints
from certify.errors import InputError
from certify.formats.documents import items, ragged
from certify.formats.instance import Instance
from certify.formats.labels import names_along, positions, require_plain_states, variable_names
from certify.formats.numbers import Numbers
from certify.formats.source import FilePath, naming, read_bytes, text_of
from certify.formats.words import Words, uncommented

Evidence = FilePath | Mapping[int, int] | Iterable[tuple[int, int]]


def beside(model: FilePath) -> list[str]:
    """The evidence files that go with a UAI file by their names."""
    stems = dict.fromkeys((os.fspath(model), os.fspath(model).removesuffix(".gz")))
    return [stem + end for stem in stems for end in (".evid", ".evid.gz") if os.path.lexists(stem + end)]


def read(source: Evidence, instance: Instance) -> tuple[dict[int, int], str]:
    """The state of each observed variable, and where that was found."""
    states = instance.states
    if isinstance(source, str | os.PathLike):
        with naming(source):
            pairs, form = _pairs(Words(uncommented(text_of(read_bytes(source)), "c")))
            return _observed(pairs, states), f"{Path(source).name} ({form})"
    listed: Any = source.items() if isinstance(source, Mapping) else source
    if (names := names_along(source, "index")) is not None:
        with naming("evidence"):
            variables = positions(names, variable_names(instance))
            require_plain_states(instance, variables)
        listed = zip(variables.tolist(), np.asarray(source).tolist(), strict=True)
    rows = items(list(listed) if isinstance(listed, Iterable) else listed, "evidence")
    pairs, lengths = ragged(rows, lambda k: f"evidence[{k}]")
    lengths.require(lengths.values == 2, "expected 2 numbers, a variable and its state, but found {}")
    return _observed(pairs, states), "the pairs given"


def _pairs(words: Words) -> tuple[Numbers, str]:
    """A count and its pairs make an odd number of words. The 2010 form puts the number of samples first."""
    if len(words) == 0:
        return words, "an empty file"
    first = words.count("the first number")
    if first > 1 and _one_sample_a_line(words, first):
        raise InputError(f"{words.place(0)}: the file holds {first} samples, and each has its own Z; keep one")
    one_sample = first == 1 and len(words) % 2 == 0
    count = words.count("the number of observed variables") if one_sample else first
    pairs = words.take(2 * count, f"the pairs of variable and state, of which it announces {count}")
    words.finish(f"the {count} pairs that the file announces; only one sample can be read")
    return pairs, "the 2010 form" if one_sample else "the 2008 and 2014 form"


def _one_sample_a_line(words: Words, samples: int) -> bool:
    _, firsts, lengths = np.unique(words.lines, return_index=True, return_counts=True)
    return (
        len(firsts) == samples + 1
        and lengths[0] == 1
        and np.array_equal(words.values[firsts[1:]], (lengths[1:] - 1) / 2)
    )


def _observed(pairs: Numbers, states: Ints) -> dict[int, int]:
    variables = pairs[0::2].whole("the observed variable", 0, len(states) - 1)
    held = pairs[1::2].whole("the observed state", 0, states[variables] - 1)
    observed = dict(zip(variables.tolist(), held.tolist(), strict=True))
    last = np.array([observed[variable] for variable in variables.tolist()], np.int64)
    pairs[0::2].require(held == last, "variable {} is observed again later, in another state")
    return observed
