"""From a file, or an instance's JSON object, to an `Instance`."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from certify.arrays import starts_of
from certify.model import FactorGraph, Ising
from certify.model.claims import Claim
from certify.model.factors import logs_as_written, logs_of_weights
from certify.model.instance import Instance, Reading
from certify.rigor.floats import rounding_error, sum_up


def load(source: Any, *, format: str | None = None, beta: float | None = None, evidence: Any = None) -> Instance:
    beside = None
    if not isinstance(source, dict):
        text, beside = Path(source).read_text(), Path(f"{source}.evid")
        source = json.loads(text) if text.lstrip().startswith("{") else _uai(text)
    if isinstance(evidence, str | Path):
        evidence = _evidence(Path(evidence))
    pairs = (
        None if evidence is None else list(evidence.items() if isinstance(evidence, Mapping) else map(tuple, evidence))
    )
    held = pairs if pairs is not None else _evidence(beside) if beside and beside.exists() else []
    claims = tuple(
        Claim(kind, Decimal(str(claim[kind])), Decimal(str(claim.get("tolerance", 0))))
        for claim in source.get("claims", [])
        for kind in ("at_most", "at_least", "value")
        if kind in claim
    )
    model = _factors(source) if source["kind"] == "factors" else _spins(source)
    used = float(source.get("beta", 1) if beta is None else beta)
    return Instance(
        model, source["kind"], used, dict(held), source.get("name", ""), claims, (), Reading(format, beta, pairs)
    )


def _spins(d: dict) -> Ising:
    rows = np.array(d.get("couplings", []), float).reshape(-1, 3)
    w, h, constants = rows[:, 2], np.array(d.get("fields", []), float), np.array([d.get("offset", 0.0)], float)
    if d["kind"] == "cut":
        w, constants = -2 * w, np.append(constants, 2 * w)
    slack = sum_up(rounding_error(w), rounding_error(h), rounding_error(constants))
    return Ising.of_terms(d["n"], rows[:, :2], w, np.arange(len(h)), h, constants, slack)


def _factors(d: dict) -> FactorGraph:
    offset = float(d.get("offset", 0))
    factors, slack = [], rounding_error(offset)
    for key in ("table", "log_table"):
        some = [f for f in d["factors"] if key in f]
        starts = starts_of([len(f[key]) for f in some])
        flat = np.array([x for f in some for x in f[key]], float)
        logs, error = logs_of_weights(flat, starts) if key == "table" else (flat, logs_as_written(flat, starts))
        factors += [(f["scope"], logs[a:b]) for f, a, b in zip(some, starts, starts[1:], strict=False)]
        slack = sum_up(slack, error)
    return FactorGraph.of_factors(d["states"], factors, offset, slack)


def _uai(text: str) -> dict:
    words = iter(text.split()[1:])
    states = [int(next(words)) for _ in range(int(next(words)))]
    scopes = [[int(next(words)) for _ in range(int(next(words)))] for _ in range(int(next(words)))]
    factors = [{"scope": s, "table": [float(next(words)) for _ in range(int(next(words)))]} for s in scopes]
    assert all(len(f["table"]) == math.prod(states[v] for v in f["scope"]) for f in factors)
    return {"kind": "factors", "states": states, "factors": factors}


def _evidence(path: Path) -> list[tuple[int, int]]:
    numbers = [int(word) for word in path.read_text().split()]
    numbers = numbers[1 if len(numbers) % 2 else 2 :]
    return list(zip(numbers[::2], numbers[1::2], strict=True))
