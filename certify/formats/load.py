"""From a file, or an instance's JSON object, to an `Instance`: choose the reader, then apply the options."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from certify.errors import InputError
from certify.formats import bqm, cnf, coo, documents, edge_lists, libdai, matrix_market, native, npz, qbsolv, uai
from certify.formats import evidence as evidence_files
from certify.formats.evidence import Evidence
from certify.formats.instance import Instance, Reading
from certify.formats.source import FilePath, naming, read_bytes, text_of, unknown
from certify.formats.uai_dialects import Dialect

_TEXT_READERS: dict[str, Callable[[str], Instance]] = {
    "uai": uai.read,
    **{f"uai-{dialect}": partial(uai.read, dialect=dialect) for dialect in get_args(Dialect)},
    "lg": partial(uai.read, logarithms=True, dialect="standard"),
    "fg": libdai.read,
    "maxcut": edge_lists.read_max_cut,
    "biqmac-quadratic": edge_lists.read_quadratic,
    "qpbo": partial(edge_lists.read_quadratic, signed=True),
    "coo": coo.read,
    "coo-spin": partial(coo.read, vartype="SPIN"),
    "coo-binary": partial(coo.read, vartype="BINARY"),
    "qubo": qbsolv.read,
    "qubo-listed": partial(qbsolv.read, nodes="listed"),
    "qubo-all": partial(qbsolv.read, nodes="all"),
    "cnf": cnf.read,
    "mtx": matrix_market.read,
}
_JSON_FORMATS = ("json", "dimod", "bqpjson")
FORMATS = (*_JSON_FORMATS, *_TEXT_READERS, "npz")

_SUFFIXES = {name: name for name in ("json", "uai", "lg", "fg", "qpbo", "coo", "qubo", "cnf", "mtx", "npz")}
_SUFFIXES |= {"npy": "npz", "mc": "maxcut"}
_OPENING = re.compile(
    r"(?:\s*+[c#].*+)*+\s*+"
    r"(?:(?P<json>\{)|(?P<uai>MARKOV|BAYES)|(?P<mtx>%%MatrixMarket)|p[ \t]+(?:(?P<cnf>cnf)|(?P<qubo>qubo)))?",
    re.IGNORECASE,
)


def load(
    source: FilePath | dict[str, Any],
    *,
    format: str | None = None,
    beta: float | None = None,
    evidence: Evidence | None = None,
) -> Instance:
    """Read a model. `beta` replaces the file's own, and `evidence` replaces any that lies beside a UAI file."""
    if format is not None and format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    if isinstance(source, dict):
        if format not in (None, *_JSON_FORMATS):
            raise InputError(f"a dict is a JSON object, so it cannot be read as {format}")
        instance = _from_document(source, format)
        return with_options(replace(instance, reading=Reading(format)), beta, evidence)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a model is read from a path or a dict, not from {type(source).__name__}")
    with naming(source):
        used, instance = _from_file(source, format)
    instance = replace(instance, reading=Reading(format))
    if used.startswith(("uai", "lg")) and evidence is None:
        instance = _with_evidence_beside(instance, source)
    instance = with_options(instance, beta, evidence)
    with naming(source):
        _ = instance.model  # a beta that the tables do not allow is refused here
    return instance


def with_options(instance: Instance, beta: float | None = None, evidence: Evidence | None = None) -> Instance:
    """The instance with these in place of its own, and recorded in its `reading`."""
    if beta is not None:
        instance = instance.at_beta(documents.numbers([beta], lambda _: "beta").finite("beta").item())
    if evidence is not None:
        instance = _with_evidence(instance, evidence, "")
        reading = Reading(instance.reading.format, instance.reading.beta, list(instance.evidence.items()))
        instance = replace(instance, reading=reading)
    return instance


def suffix_of(path: FilePath) -> str:
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix[1:]


def _from_file(path: FilePath, format: str | None) -> tuple[str, Instance]:
    data, by_name = read_bytes(path), _SUFFIXES.get(suffix_of(path))
    if format == "npz" or (format is None and (by_name == "npz" or data.startswith((b"PK\x03\x04", b"\x93NUMPY")))):
        return "npz", npz.read(data)
    text = text_of(data)
    del data
    if not text or text.isspace():
        raise InputError("the file is empty")
    used = format or _recognised(text, by_name)
    if used in _JSON_FORMATS:
        return used, _from_document(documents.parse(text), format, text)
    return used, _TEXT_READERS[used](text)


def _recognised(text: str, by_name: str | None) -> str:
    """The format that the opening of the text declares, or else the one that the file's name does."""
    opening = next(_OPENING.finditer(text))
    if opening.lastgroup and (opening.lastgroup, by_name) != ("uai", "lg"):
        return opening.lastgroup
    if coo.VARTYPE.search(opening[0]):
        return "coo"
    if by_name:
        return by_name
    words = len(text[opening.end() : opening.end() + 200].partition("\n")[0].split())
    if words == 2 and text[opening.end()].isdigit():
        raise InputError(
            "a line 'n m' followed by lines 'i j w' has several meanings; give --format maxcut for a graph to cut "
            "(G-set, rudy, Biq Mac), biqmac-quadratic for a 0/1 quadratic problem, or qpbo"
        )
    raise InputError(f"neither the name nor the content tells the format; give --format, one of {', '.join(FORMATS)}")


def _from_document(document: Mapping[str, Any], format: str | None, text: str | None = None) -> Instance:
    foreign = format in (None, "json") and "kind" not in document
    if format == "dimod" or (foreign and "variable_labels" in document):
        return bqm.read_dimod(document)
    if format == "bqpjson" or (foreign and "variable_ids" in document):
        return bqm.read_bqpjson(document)
    return native.read(document, text)


def _with_evidence_beside(instance: Instance, path: FilePath) -> Instance:
    found = evidence_files.beside(path)
    if len(found) > 1:
        raise InputError(f"{path}: both {found[0]} and {found[1]} lie beside it; choose with --evidence")
    if found:
        return _with_evidence(instance, found[0], ", beside the model")
    other = Path(os.path.splitext(os.fspath(path).removesuffix(".gz"))[0] + ".evid")
    if os.path.exists(other):
        return replace(
            instance, notes=(*instance.notes, f"{other.name} is not used; give it with --evidence to use it")
        )
    return instance


def _with_evidence(instance: Instance, evidence: Evidence, how: str) -> Instance:
    observed, origin = evidence_files.read(evidence, instance)
    note = f"no variable is observed in {origin}{how}"
    if observed:
        note = f"evidence from {origin}{how}: only states that agree with it count"
    return replace(instance, evidence=observed, notes=(*instance.notes, note))
