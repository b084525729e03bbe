"""Our own JSON: the kinds ising, cut and factors."""

import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from certify.arrays import Bools
from certify.errors import InputError
from certify.formats.claims import Claim
from certify.formats.documents import choice, exact_value, expected, items, list_at, members, number_at, ragged
from certify.formats.instance import Instance
from certify.formats.numbers import Numbers
from certify.formats.packed import FactorColumns, Lists
from certify.formats.quadratic import SPIN_MEANING, distinct_ends, one_each, with_fields
from certify.formats.tables import PRODUCT_MEANING, checked_scopes, log_tables, state_counts
from certify.formats.written import written_tables
from certify.kernel.arithmetic.floats import rounding_error, sum_up
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.model.terms import MAX_VARIABLES

MEANINGS = {
    "ising": SPIN_MEANING,
    "cut": "the sum of exp(beta·(offset + Σ h·xᵢ + Σ w·(xᵢ − xⱼ)²)) over spins ±1, each pair counted once",
    "factors": PRODUCT_MEANING,
}
_COMMON_KEYS = ("offset", "beta", "name", "claims")
_CLAIM_KEYS = ("at_most", "at_least", "value", "tolerance")


def read(document: Mapping[str, Any], text: str | None = None) -> Instance:
    """`text` is what the document was parsed from, if it was."""
    members(document, "$", ("kind",), ("n", "couplings", "fields", "states", "factors", *_COMMON_KEYS))
    kind = choice(document, "kind", MEANINGS)
    offset, beta = (number_at(document, key, usual).finite(key).item() for key, usual in (("offset", 0), ("beta", 1)))
    model = _factors(document, offset) if kind == "factors" else _spins(document, offset, kind == "cut")
    name, claims = document.get("name", ""), items(document.get("claims", []), "$.claims")
    if not isinstance(name, str):
        raise expected("a string", name, "$.name")
    if claims and text is not None:
        claims = _claims_as_written(text)
    meaning = MEANINGS[kind] + (", times exp(beta·offset)" if kind == "factors" and offset else "")
    exact = tuple(_claim(claim, f"$.claims[{k}]") for k, claim in enumerate(claims))
    only_cut = kind == "cut" and not (offset or list_at(document, "fields").values.any())
    return Instance(model, meaning, beta=beta, name=name, claims=exact, cut_unit=4.0 if only_cut else 0.0)


def _spins(document: Mapping[str, Any], offset: float, cut: bool) -> Ising:
    members(document, "$", ("kind", "n"), ("couplings", "fields", *_COMMON_KEYS))
    n = number_at(document, "n").whole("the number of variables", 0, MAX_VARIABLES).item()
    flat = _triples(document.get("couplings", []))
    (i, j), w = distinct_ends(flat[0::3], flat[1::3], n), flat[2::3].finite("the coupling")
    fields = one_each(list_at(document, "fields"), n, "$.fields") if "fields" in document else np.empty(0)
    if cut:  # (x − y)² = 2 − 2xy
        return with_fields(n, i, j, -2 * w, fields, offset, cut=True)
    return with_fields(n, i, j, w, fields, offset)


def _triples(value: Any) -> Numbers:
    couplings = value if isinstance(value, Lists) else items(value, "$.couplings")
    flat, lengths = ragged(couplings, lambda k: f"$.couplings[{k}]")
    lengths.require(lengths.values == 3, "expected 3 numbers, [i, j, w], but found {}")
    return flat


def _factors(document: Mapping[str, Any], offset: float) -> FactorGraph:
    members(document, "$", ("kind", "states", "factors"), _COMMON_KEYS)
    states, factors = state_counts(list_at(document, "states")), _by_key(document["factors"])
    variables, lengths = ragged(factors.scope, lambda k: f"$.factors[{k}].scope")
    arities = lengths.values.astype(np.int64)
    scopes, sizes = checked_scopes(states, arities, variables)
    values = np.empty(sizes.sum())

    def fill(key: str, chosen: Bools) -> float:
        which = np.flatnonzero(chosen)
        entries, lengths = ragged(getattr(factors, key), lambda k: f"$.factors[{which[k]}].{key}")
        lengths.require(
            lengths.values == sizes[chosen],
            lambda k: f"the table has {{}} entries, but its scope needs {sizes[which[k]]}",
        )
        values[np.repeat(chosen, sizes)], slack = log_tables(entries, sizes[chosen], key == "log_table")
        return slack

    of_weights = fill("table", ~factors.logarithmic)
    slack = sum_up(of_weights, fill("log_table", factors.logarithmic), rounding_error(offset))
    written = written_tables(states, arities, scopes, values, offset, of_weights)
    return FactorGraph.of_logs(states, arities, scopes, values, offset, slack).keeping(written)


def _by_key(value: Any) -> FactorColumns:
    if isinstance(value, FactorColumns):
        return value
    factors = items(value, "$.factors")
    for k, factor in enumerate(factors):
        if len(members(factor, f"$.factors[{k}]", ("scope",), ("table", "log_table"))) != 2:
            raise InputError(f"$.factors[{k}]: a factor has either 'table' or 'log_table'")
    columns = ([factor[key] for factor in factors if key in factor] for key in ("scope", "table", "log_table"))
    return FactorColumns(np.array(["log_table" in factor for factor in factors], bool), *columns)


def _claims_as_written(text: str) -> Any:
    """The claims again, with exact decimals. The rest of the document is valid, so it has no other such key."""
    key = re.search(r'"claims"\s*:\s*', text)
    if key is None:
        raise InputError("$: write the key 'claims' without escapes")
    try:
        return items(exact_value(text, key.end()), "$.claims")
    except InvalidOperation:
        raise InputError("$.claims: an exponent is too large") from None


def _claim(claim: Any, path: str) -> Claim:
    exact = {}
    for key, value in members(claim, path, (), _CLAIM_KEYS).items():
        if isinstance(value, bool) or not isinstance(value, int | float | Decimal | np.integer | np.floating):
            raise expected("a number", value, f"{path}.{key}")
        exact[key] = Decimal(value if isinstance(value, int) else str(value))
        if not exact[key].is_finite() or (key == "tolerance" and exact[key] < 0):
            raise expected(
                "a finite number" + (", 0 or more" if key == "tolerance" else ""), float(value), f"{path}.{key}"
            )
    if exact.keys() == {"value", "tolerance"}:
        return Claim("value", exact["value"], exact["tolerance"])
    for kind in ("at_most", "at_least"):
        if exact.keys() == {kind}:
            return Claim(kind, exact[kind])
    raise InputError(f"{path}: a claim has 'at_most' alone, 'at_least' alone, or 'value' with 'tolerance'")
