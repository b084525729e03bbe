"""`certify.verify`: check a certificate. This module and what it imports hold no solver."""

import os
from pathlib import Path
from typing import Any

from certify.checker.budget import GIGABYTE, Budget
from certify.checker.certificate import Certificate
from certify.errors import InputError, OutOfTime, TooLarge
from certify.formats.objects import as_instance
from certify.model.instance import Instance

MAX_CERTIFICATE_BYTES = 250_000_000
TIME_LIMIT = 3600.0
"""Seconds, for all the proofs of a certificate together. The limit on work is for each rule alone."""


def verify(
    model: Any,
    certificate: Certificate | bytes | str | os.PathLike[str],
    *,
    memory: float = 2.0,
    time_limit: float = TIME_LIMIT,
) -> Any:
    """What the certificate proves about exactly this model; for log Z, bounds with `lower` and `upper`.

    The certificate is an object, its bytes, or a path. InputError means unreadable, and Rejected means wrong.
    """
    if isinstance(certificate, Certificate):
        certificate = certificate.encode()  # so that only its data counts, whatever objects it was built from
    read = _decoded(certificate, memory) if isinstance(certificate, bytes) else read_certificate(certificate, memory)
    return answer_of(read, as_instance(model), memory, time_limit)


def answer_of(certificate: Certificate, instance: Instance, memory: float, time_limit: float) -> Any:
    try:
        return certificate.check(instance, Budget(memory=memory * GIGABYTE).within(time_limit))
    except OutOfTime:
        raise TooLarge(f"checking the certificate takes more than the --time-limit of {time_limit:g} s") from None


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
