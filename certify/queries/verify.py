"""`certify.verify`: check a certificate. This module and what it imports hold no solver."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from certify.certificate import Certificate
from certify.errors import InputError, OutOfTime, Rejected, TooLarge
from certify.files import require_apart, require_writable, write_atomically
from certify.formats.claims import Claim, Verdict
from certify.formats.instance import Instance, Reading
from certify.formats.objects import as_instance
from certify.kernel.bounds import Bounds
from certify.kernel.budget import GIGABYTE, Budget
from certify.kernel.proof import check_all
from certify.machine import here
from certify.queries.limits import bytes_for_work
from certify.queries.stated import require_reached
from certify.queries.transcript import Transcript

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
    steps: str | os.PathLike[str] | None = None,
) -> Any:
    """What the certificate proves about exactly this model; for log Z, a `Verified`.

    The certificate is an object, its bytes, or a path. InputError means unreadable, and Rejected means that nothing is
    proved: the certificate is wrong or, if the error is also an Unfinished, could not be checked. The steps that
    the kernel takes for log Z are written to the file `steps`.
    """
    started = here().clock.now()
    if isinstance(certificate, Certificate):
        certificate = certificate.encode()  # so that only its data counts, whatever objects it was built from
    read = _decoded(certificate, memory) if isinstance(certificate, bytes) else read_certificate(certificate, memory)
    instance = as_instance(model)
    if steps is not None:
        require_apart([steps], [path for path in (model, certificate) if isinstance(path, str | os.PathLike)])
        require_writable(steps)
        require_steps(read)
    answer = answer_of(read, instance, memory, time_limit, started)
    if steps is not None:
        write_atomically(steps, steps_of(read, instance, memory, time_limit, started))
    return answer


def answer_of(certificate: Certificate, instance: Instance, memory: float, time_limit: float, started: float) -> Any:
    """The time limit counts from `started`."""
    if certificate.digest != instance.digest and (changes := _changes(certificate.reading, instance)):
        raise Rejected(
            "the certificate is for another model: it was made with other options. "
            f"If that is the model you mean, {'; and '.join(changes)}"
        )
    with _limited(instance, memory, time_limit, started) as budget:
        answer = certificate.check(instance, budget)
    require_reached(certificate, answer)
    if not isinstance(answer, Bounds):
        return answer
    claims = [(claim, claim.verdict(answer.lower, answer.upper)) for claim in instance.claims]
    return Verified(answer.lower, answer.upper, claims=claims)


def require_steps(certificate: Certificate) -> None:
    if certificate.about != "log-z":
        raise InputError(f"steps are written only for log Z, and this certificate is about {certificate.about}")


def steps_of(certificate: Certificate, instance: Instance, memory: float, time_limit: float, started: float) -> bytes:
    """The proofs of an accepted certificate are checked once more, so that the transcript has no part in the answer."""
    model, proofs = certificate.applied_to(instance).model, cast(Any, certificate.statement).proofs
    with _limited(instance, memory, time_limit, started) as budget:
        check_all(model, proofs, budget, transcript := Transcript())
    return transcript.encode(certificate.digest)


@contextmanager
def _limited(instance: Instance, memory: float, time_limit: float, started: float) -> Iterator[Budget]:
    try:
        yield Budget(started + time_limit, bytes_for_work(memory, instance.whole))
    except OutOfTime:
        raise TooLarge(f"checking the certificate takes more than the --time-limit of {time_limit:g} s") from None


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
