"""The certificates of tests/certificates/. See the README there."""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np

import certify
from certify.arrays import Ragged
from certify.certificate import Certificate
from certify.errors import InputError, Rejected
from certify.kernel.budget import Budget

FOLDER = Path(__file__).parents[1] / "certificates"


def files(kind):
    return sorted((FOLDER / kind).glob("*.json"))


def recorded(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def model_of(path):
    return FOLDER / "models" / f"{path.name.partition('.')[0]}.json"


@cache
def instance_of(model, format, beta, evidence):
    return certify.load(model, format=format, beta=beta, evidence=None if evidence is None else list(evidence))


def verified(path, text=None, budget=None):
    """The instance, the statement and its answer, as `certify verify` finds them. `text` stands in for the file's."""
    certificate = Certificate.decode(path.read_bytes() if text is None else text)
    reading = certificate.reading
    evidence = None if reading.evidence is None else tuple(reading.evidence)
    instance = instance_of(model_of(path), reading.format, reading.beta, evidence)
    answer = certificate.check(instance, budget or Budget())
    return certificate.applied_to(instance), certificate.statement, answer


def refusal(path):
    """Why the certificate is refused, after "rejected: " or "unreadable: "."""
    try:
        verified(path)
    except (InputError, Rejected) as reason:
        return f"{'rejected' if isinstance(reason, Rejected) else 'unreadable'}: {reason}"
    return "accepted"


def numbers(answer):
    """Every end of every interval of an answer, in one list."""
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple | Ragged):
        return [number for part in answer for number in numbers(part)]
    if isinstance(answer, np.ndarray | np.number | int | float):
        return np.ravel(answer).astype(float).tolist()
    names = "lower upper lo hi log log_upper per_row log_z energy entropy found cut marginals pairs"
    return numbers([getattr(answer, name) for name in names.split() if hasattr(answer, name)])


def agree(found, expected, tolerance):
    expected = [float(number) for number in expected]
    return len(found) == len(expected) and all(
        math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance) for a, b in zip(found, expected, strict=True)
    )


def answers():
    return {path.stem: numbers(verified(path)[2]) for path in files("accepted")}
