"""Binary quadratic models in JSON: dimod's schema and bqpjson."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import InputError
from certify.formats.documents import choice, expected, items, list_at, members, number_at, numbers
from certify.formats.instance import Instance
from certify.formats.numbers import MAX_LABEL, Numbers, numbered
from certify.formats.quadratic import distinct_ends, minimising, one_each, quadratic, with_fields

_DIMOD_COLUMNS = ("quadratic_head", "quadratic_tail", "quadratic_biases")
_DIMOD_KEYS = ("version", "variable_type", "variable_labels", "linear_biases", "offset", *_DIMOD_COLUMNS)
_DIMOD_EXTRAS = ("type", "use_bytes", "index_type", "bias_type", "num_variables", "num_interactions", "info")
_BQP_KEYS = ("variable_ids", "variable_domain", "scale", "offset", "linear_terms", "quadratic_terms")


def read_dimod(document: Mapping[str, Any]) -> Instance:
    members(document, "$", _DIMOD_KEYS, _DIMOD_EXTRAS)
    schema = members(document["version"], "$.version", ("bqm_schema",))["bqm_schema"]
    if schema not in ("2.0.0", "3.0.0"):
        raise expected("2.0.0 or 3.0.0", schema, "$.version.bqm_schema")
    binary = choice(document, "variable_type", ("SPIN", "BINARY")) == "BINARY"
    labels = items(document["variable_labels"], "$.variable_labels")
    if len(set(map(repr, labels))) < len(labels):
        raise InputError("$.variable_labels: a label is given twice")
    heads, tails, biases = (list_at(document, key) for key in _DIMOD_COLUMNS)
    if not len(heads) == len(tails) == len(biases):
        raise InputError(f"$: the lists {', '.join(_DIMOD_COLUMNS)} differ in length")
    for key, count in (("num_variables", len(labels)), ("num_interactions", len(biases))):
        stated = number_at(document, key, count)
        stated.require(stated.values == count, f"this says {{}}, but {count:,} are listed")
    linear = one_each(list_at(document, "linear_biases"), len(labels), "$.linear_biases")
    i, j = distinct_ends(heads, tails, len(labels))
    offset = number_at(document, "offset").finite("the offset")
    model = with_fields(len(labels), i, j, -biases.finite("the bias"), -linear, -offset, binary)
    return minimising(model, binary, ("the variables are numbered from 0 in the order of variable_labels",), labels)


def read_bqpjson(document: Mapping[str, Any]) -> Instance:
    members(document, "$", _BQP_KEYS, ("version", "id", "metadata", "description", "solutions"))
    binary = choice(document, "variable_domain", ("spin", "boolean")) == "boolean"
    listed = list_at(document, "variable_ids")
    ids = listed.whole("the id", -MAX_LABEL)
    listed.require_distinct(ids, "the id {} is given twice")
    labels, _, notes = numbered(ids)
    _, (sites,), linear = _terms(document, "linear_terms", ("id",), labels)
    place, (i, j), pairwise = _terms(document, "quadratic_terms", ("id_tail", "id_head"), labels)
    place.require(i != j, "variable {} is coupled to itself; a self-coupling is not allowed")
    scale, offset = number_at(document, "scale"), number_at(document, "offset").finite("the offset")
    scale.require(scale.finite("the scale") >= 0, "the scale is {}; it must not be negative")
    model = quadratic(len(ids), np.append(sites, i), np.append(sites, j), -np.append(linear, pairwise), -offset, binary)
    return minimising(model.scaled(scale.values.item()), binary, notes, labels)


def _terms(
    document: Mapping[str, Any], key: str, ends: tuple[str, ...], ids: Ints
) -> tuple[Numbers, list[Ints], Floats]:
    """The terms' first ids as written, each end as an index, and the coefficients."""
    keys = (*ends, "coeff")
    terms = [members(term, f"$.{key}[{k}]", keys, ()) for k, term in enumerate(items(document[key], f"$.{key}"))]

    def column(name: str) -> Numbers:
        return numbers([term[name] for term in terms], lambda k: f"$.{key}[{k}].{name}")

    columns = [column(name) for name in ends]
    for named in columns:
        named.require(np.isin(named.values, ids), "the id {} is not in variable_ids")
    indices = [np.searchsorted(ids, named.values) for named in columns]
    columns[0].require_distinct(indices[0] * len(ids) + indices[-1], "this term is given twice")
    return columns[0], indices, column("coeff").finite("the coefficient")
