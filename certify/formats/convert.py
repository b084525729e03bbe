"""Writing an instance as our JSON or as UAI, with the same log Z up to a stated rounding."""

import gzip
import json
import math
import os
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.errors import InputError
from certify.files import require_apart, require_writable, write_atomically
from certify.formats.evidence import Evidence, beside
from certify.formats.instance import Instance
from certify.formats.load import load, suffix_of, with_options
from certify.formats.objects import as_instance
from certify.formats.source import FilePath, require_few, unknown
from certify.kernel.arithmetic.elementary import EXP_ERROR, exp_near
from certify.kernel.arithmetic.floats import UNIT, rounding_error, sum_up, up
from certify.kernel.model import FactorGraph, Ising

TARGETS = ("json", "uai", "lg")

_LARGEST_LOG = 600.0  # its exponential, and that of its negative, are far inside the range of doubles
_MOST_OFFSET_TABLES = 10_000
_ENCODER = msgspec.json.Encoder(decimal_format="number")


@dataclass(frozen=True)
class Conversion:
    format: str
    error: float  # the log Z of the written file is within this of the source's
    notes: tuple[str, ...]  # what took another form, and what was left out


def convert(
    source: Any,
    target: FilePath,
    *,
    to: str | None = None,
    format: str | None = None,
    beta: float | None = None,
    evidence: Evidence | None = None,
) -> Conversion:
    """Write a model to `target`, in the format `to` or else the one that its name ends in."""
    to = to or suffix_of(target)
    if to not in TARGETS:
        raise InputError(f"{target}: {unknown('format to write', to, TARGETS)} (by the file's ending or by --to)")
    if to != "json" and beside(target):
        raise InputError(f"{target}: {beside(target)[0]} would be read as its evidence; remove it or use another name")
    inputs = [path for path in (source, evidence) if isinstance(path, str | os.PathLike)]
    require_apart([target], inputs + [found for path in inputs for found in beside(path)])
    require_writable(target)
    if isinstance(source, str | os.PathLike | dict):
        instance = load(source, format=format, beta=beta, evidence=evidence)
    elif format is not None:
        raise InputError(f"format={format!r} is for reading a file; to choose the format to write, give to=")
    else:
        instance = with_options(as_instance(source), beta, evidence)
    notes = list(instance.notes)
    if instance.evidence:
        notes.append("the evidence is built in: each observed variable keeps its number and has one state left")
    if len(instance.auxiliary):
        notes.append(
            f"variables {instance.n} to {instance.base.n - 1} were added to split long clauses: the others determine "
            "them, so Z is the same, but questions about the new file will see them"
        )
    if instance.minimises:
        notes.append("in the new file a state's weight is exp(+beta·energy), so its energy is minus the source's cost")
    if to == "json":
        content, error = _as_json(instance)
    else:
        content, error = _as_uai(instance, logarithms=to == "lg")
        changes = {
            f"beta = {instance.beta} is built into the tables": instance.beta != 1,
            "the offset is written as constant tables": instance.model.offset != 0,
            "the claims are left out, since UAI has no place for them": instance.claims,
            "the entries are logarithms: read the file with --format lg": to == "lg" and suffix_of(target) != "lg",
            "the entries are not logarithms: read the file with --format uai": to == "uai"
            and suffix_of(target) == "lg",
        }
        notes += [note for note, applies in changes.items() if applies]
    write_atomically(target, packed(content, target))
    return Conversion(to, error, tuple(notes))


def packed(content: bytes, target: FilePath) -> bytes:
    return gzip.compress(content, 6, mtime=0) if str(target).lower().endswith(".gz") else content


def json_bytes(document: dict[str, Any]) -> bytes:
    """An instance's JSON object, with a line for each key, coupling and factor."""
    lines = []
    for key, value in document.items():
        # The standard encoder is slower, but it can escape a name that is not valid Unicode.
        text = json.dumps(value).encode() if isinstance(value, str) else _ENCODER.encode(value)
        if key in ("couplings", "factors"):
            text = text.replace(b"],[", b"],\n  [").replace(b"},{", b"},\n  {")
        lines.append(b'"%s": %s' % (key.encode(), text))
    return b"{" + b",\n ".join(lines) + b"}\n"


def _as_json(instance: Instance) -> tuple[bytes, float]:
    base = instance.base
    if isinstance(base, Ising) and not instance.evidence:
        couplings = list(zip(*base.pairs.T.tolist(), base.couplings.tolist(), strict=True))
        document = {"kind": "ising", "n": base.n, "couplings": couplings, "fields": base.fields.tolist()}
        document["offset"] = base.offset
        written: Ising | FactorGraph = base
        decimals = rounding_error(np.concatenate((base.couplings, base.fields, [base.offset])))
    else:
        written = graph = _with_evidence_built_in(replace(instance, beta=1.0))
        tables = zip(_split(graph.scopes, graph.scope_starts), _split(graph.values, graph.table_starts), strict=True)
        factors = [_json_factor(scope, logs) for scope, logs in tables]
        document = {"kind": "factors", "states": graph.states.tolist(), "factors": factors}
        if graph.offset == -math.inf:
            factors.append({"scope": [], "table": [0]})
        else:
            document["offset"] = graph.offset
        decimals = _writing_error(graph, len(factors))
    claims = [{c.kind: c.number} | ({"tolerance": c.tolerance} if c.kind == "value" else {}) for c in instance.claims]
    document |= {"beta": instance.beta} | {key: x for key, x in (("name", instance.name), ("claims", claims)) if x}
    # Both files' energies are within this slack of the stored one.
    return json_bytes(document), 2 * replace(written, slack=sum_up(written.slack, decimals)).scaled(instance.beta).slack


def _json_factor(scope: list[int], logs: list[float]) -> dict[str, Any]:
    """JSON has no −∞, so a table with zeros is better written as weights."""
    if -math.inf in logs and all(abs(x) <= _LARGEST_LOG or x == -math.inf for x in logs):
        return {"scope": scope, "table": exp_near(np.array(logs)).tolist()}
    return {"scope": scope, "log_table": [x if x > -math.inf else "-inf" for x in logs]}


def _as_uai(instance: Instance, logarithms: bool) -> tuple[bytes, float]:
    graph = _with_evidence_built_in(instance)
    pieces = 1 if logarithms or graph.offset == -math.inf else math.ceil(abs(graph.offset) / _LARGEST_LOG)
    if not logarithms and (graph.largest_terms.max(initial=0) > _LARGEST_LOG or pieces > _MOST_OFFSET_TABLES):
        raise InputError(
            "the weights are too large or too small for doubles; write logarithms, to a file ending in .LG"
        )
    scopes, values, sizes = _split(graph.scopes, graph.scope_starts), graph.values, graph.sizes
    if graph.offset != 0:  # on one variable if there is any, since few programs take an empty scope
        pieces, scope = max(pieces, 1), np.argsort(graph.states)[:1].tolist()
        size = int(graph.states[scope].prod())
        require_few(len(values) + pieces * size, "table entries, with those that hold the offset,")
        scopes += [scope] * pieces
        values, sizes = (
            np.append(values, np.full(pieces * size, graph.offset / pieces)),
            np.append(sizes, [size] * pieces),
        )
    tables = _split(values if logarithms else exp_near(values), starts_of(sizes))
    lines = ["MARKOV", str(graph.n), " ".join(map(str, graph.states.tolist())), str(len(scopes))]
    lines += [" ".join(map(str, (len(scope), *scope))) for scope in scopes]
    lines += [f"\n{len(table)}\n {' '.join(map(repr, table))}" for table in tables]
    return "\n".join([*lines, ""]).encode(), sum_up(graph.slack, _writing_error(graph, len(scopes)))


def _with_evidence_built_in(instance: Instance) -> FactorGraph:
    """The instance's model under the numbering of its base, in which each held variable has one state."""
    graph, free = instance.model.as_factors, instance.held < 0
    return replace(graph, states=np.where(free, instance.base.states, 1), scopes=np.flatnonzero(free)[graph.scopes])


def _writing_error(graph: FactorGraph, tables: int) -> float:
    """How far exponentials, the sharing out of the offset, and decimal digits can move the energy."""
    terms = np.append(graph.largest_terms, graph.offset if graph.offset > -math.inf else 0.0)
    return sum_up(rounding_error(terms, 2), up(tables * 2 * (EXP_ERROR + 2 * UNIT)))


def _split(flat: Floats | Ints, starts: Ints) -> list[list[Any]]:
    values = flat.tolist()
    return [values[start:end] for start, end in pairwise(starts.tolist())]
