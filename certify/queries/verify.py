"""`certify.verify`: check a certificate. This module and what it imports hold no solver."""

import os
from pathlib import Path
from typing import Any

from certify.checker.budget import GIGABYTE, Budget
from certify.checker.certificate import Certificate
from certify.errors import InputError
from certify.formats.objects import as_instance

MAX_CERTIFICATE_BYTES = 250_000_000


def verify(model: Any, certificate: Certificate | bytes | str | os.PathLike[str], *, memory: float = 2.0) -> Any:
    """What the certificate proves about exactly this model; for log Z, bounds with `lower` and `upper`.

    The certificate is an object, its bytes, or a path. InputError means unreadable, and Rejected means wrong.
    """
    if isinstance(certificate, Certificate):
        certificate = certificate.encode()  # so that only its data counts, whatever objects it was built from
    certificate = Certificate.decode(certificate) if isinstance(certificate, bytes) else read_certificate(certificate)
    return certificate.check(as_instance(model), Budget(memory=memory * GIGABYTE))


def read_certificate(path: str | os.PathLike[str]) -> Certificate:
    try:
        with Path(path).open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_CERTIFICATE_BYTES + 1)
        if len(text) > MAX_CERTIFICATE_BYTES:
            raise InputError(f"the limit on a certificate's size is {MAX_CERTIFICATE_BYTES:,} bytes")
        return Certificate.decode(text)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None
