"""`certify.verify`: check a certificate. This module and what it imports hold no solver."""

import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from certify.certificate import Certificate
from certify.errors import InputError, OutOfTime, Rejected, TooLarge
from certify.formats.objects import as_instance
from certify.kernel.bounds import Bounds
from certify.kernel.budget import GIGABYTE, Budget
from certify.kernel.model.claims import Claim, Verdict
from certify.kernel.model.instance import Instance, Reading
from certify.machine import here
from certify.queries.limits import bytes_for_work

MAX_CERTIFICATE_BYTES = 250_000_000
TIME_LIMIT = 3600.0
"""Seconds, for all the proofs of a certificate together. The limit on work is for each rule alone."""

MOST_PAIRS_SHOWN = 100


@dataclass(frozen=True)
class Verified(Bounds):
    """lower ≤ log Z ≤ upper, and what that makes of the model's claims."""

    claims: list[tuple[Claim, Verdict]] = field(kw_only=True)


def verify(
    model: Any,
    certificate: Certificate | bytes | str | os.PathLike[str],
    *,
    memory: float = 2.0,
    time_limit: float = TIME_LIMIT,
) -> Any:
    """What the certificate proves about exactly this model; for log Z, a `Verified`.

    The certificate is an object, its bytes, or a path. InputError means unreadable, and Rejected means that nothing is
    proved: the certificate is wrong or, if the error is also an Unfinished, could not be checked.
    """
    started = here().clock.now()
    if isinstance(certificate, Certificate):
        certificate = certificate.encode()  # so that only its data counts, whatever objects it was built from
    read = _decoded(certificate, memory) if isinstance(certificate, bytes) else read_certificate(certificate, memory)
    return answer_of(read, as_instance(model), memory, time_limit, started)


def answer_of(certificate: Certificate, instance: Instance, memory: float, time_limit: float, started: float) -> Any:
    """The time limit counts from `started`."""
    if certificate.digest != instance.digest and (changes := _changes(certificate.reading, instance)):
        raise Rejected(
            "the certificate is for another model: it was made with other options. "
            f"If that is the model you mean, {'; and '.join(changes)}"
        )
    try:
        answer = certificate.check(instance, Budget(started + time_limit, bytes_for_work(memory, instance.whole)))
    except OutOfTime:
        raise TooLarge(f"checking the certificate takes more than the --time-limit of {time_limit:g} s") from None
    if not isinstance(answer, Bounds):
        return answer
    claims = [(claim, claim.verdict(answer.lower, answer.upper)) for claim in instance.claims]
    return Verified(answer.lower, answer.upper, claims=claims)


def _changes(made_with: Reading, instance: Instance) -> list[str]:
    """How to read the file as the certificate says that it was read. It is only advice: nothing here is applied."""
    words = []
    if made_with.format not in (None, instance.reading.format):
        words += ["--format", repr(str(made_with.format)[:40])[1:-1]]  # repr spells out control characters
    if made_with.beta not in (None, instance.beta):
        words += ["--beta", repr(made_with.beta).removesuffix(".0")]
    passing = shlex.join(words)
    if made_with.evidence is not None and dict(made_with.evidence) != instance.evidence:
        passing += f" --evidence FILE, where FILE holds {_evidence_text(made_with.evidence)}"
    unused = [
        f"--{name}"
        for name in ("format", "beta", "evidence")
        if getattr(made_with, name) is None and getattr(instance.reading, name) is not None
    ]
    return [f"leave out {' and '.join(unused)}"] * bool(unused) + [f"pass {passing.strip()}"] * bool(passing)


def _evidence_text(pairs: list[tuple[int, int]]) -> str:
    if len(pairs) > MOST_PAIRS_SHOWN:
        return f"the number {len(pairs)} and then the pairs that the certificate lists under reading.evidence"
    numbers = " ".join([str(len(pairs)), *(f"{variable} {state}" for variable, state in pairs)])
    return f"'{numbers}' (a count, then each variable and its state)"


def read_certificate(path: str | os.PathLike[str], memory: float) -> Certificate:
    try:
        with Path(path).open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_CERTIFICATE_BYTES + 1)
        if len(text) > MAX_CERTIFICATE_BYTES:
            raise InputError(f"the limit on a certificate's size is {MAX_CERTIFICATE_BYTES:,} bytes")
        return _decoded(text.encode(), memory)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None


def _decoded(text: bytes, memory: float) -> Certificate:
    """Parsed JSON can be fifty times the size of its text. Numbers of one or two digits share their objects."""
    items, containers = text.count(b","), text.count(b"[") + text.count(b"{")
    Budget(memory=memory * GIGABYTE).demand(memory=24 * items + 32 * min(items, len(text) // 4) + 256 * containers)
    return Certificate.decode(text)
