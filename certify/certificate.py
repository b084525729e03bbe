"""The certificate format. docs/certificates.md is its specification."""

import importlib
import os
import pkgutil
from dataclasses import replace
from functools import cache
from typing import Any, Literal, Protocol, cast, get_args, runtime_checkable

import msgspec
import numpy as np

from certify.errors import InputError, require
from certify.files import write_atomically
from certify.formats.instance import Instance, Reading
from certify.kernel.budget import MAX_DEPTH, Budget
from certify.kernel.model.penalties import Anchor
from certify.kernel.proof import Proof, Witness

VERSIONS = (1, 2)

End = float | Literal["-inf", "inf"]


@runtime_checkable
class AnyStatement(Protocol):
    def check(self, instance: Instance, budget: Budget) -> Any: ...


class Certificate(Witness, frozen=True):
    version: int
    digest: str
    statement: AnyStatement
    reading: Reading = Reading()
    anchor: Anchor | None = None
    proves: dict[str, list[End]] | None = None  # what `verify` must reach: the ends of intervals, two by two

    @staticmethod
    def of(instance: Instance, statement: AnyStatement, proves: dict[str, list[End]] | None = None) -> "Certificate":
        """One that states nothing is in format 1."""
        version = 1 if proves is None else 2
        return Certificate(version, instance.digest, statement, instance.reading, instance.anchor, proves)

    @property
    def about(self) -> str:
        """The name of the statement, such as "log-z"."""
        return cast(Any, self.statement).__struct_config__.tag

    def check(self, instance: Instance, budget: Budget) -> Any:
        """The statement's answer: `Bounds` for log Z. Raises Rejected."""
        require(self.digest == instance.digest, "the certificate is for another model: the digests differ")
        return self.statement.check(self.applied_to(instance), budget)

    def applied_to(self, instance: Instance) -> Instance:
        """The instance with this certificate's anchor, whose `model` is what the proofs are about."""
        return instance if self.anchor is instance.anchor else replace(instance, anchor=self.anchor)

    def encode(self) -> bytes:
        return msgspec.json.encode(self, enc_hook=lambda array: array.tolist()) + b"\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.encode())

    @staticmethod
    def decode(text: str | bytes) -> "Certificate":
        """Raises InputError."""
        try:
            document = msgspec.json.decode(text)
            _require_known_format(document)
            return msgspec.convert(document, Certificate, dec_hook=_convert)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"not a readable certificate: {error}") from None
        except RecursionError:
            raise InputError(f"the certificate is nested too deeply; the limit on nesting is {MAX_DEPTH}") from None


def _require_known_format(document: Any) -> None:
    version = document.get("version") if isinstance(document, dict) else None
    if version is None:
        raise InputError("this is not a certificate: it has no `version`")
    if version not in VERSIONS:
        raise InputError(f"the certificate has format version {version!r:.40}; this release reads 1 and 2")
    if version == 1 and (newer := sorted(document.keys() & {"anchor", "proves"})):
        raise InputError(f"the certificate has format version 1, which has no `{newer[0]}`")
    if version == 2 and document.get("proves") is None:
        raise InputError("the certificate has format version 2, and lacks `proves`")


def _convert(wanted: Any, value: Any) -> Any:
    """Build the fields that msgspec does not know: nested proofs, statements and arrays."""
    if wanted is Proof or wanted is AnyStatement:
        package, key = ("rules", "rule") if wanted is Proof else ("kernel.questions", "about")
        name = value.get(key) if isinstance(value, dict) else None
        if not isinstance(name, str):
            raise ValueError(f"expected an object with a name under `{key}`")
        return msgspec.convert(value, _class_named(package, name), dec_hook=_convert)
    whole = get_args(get_args(wanted)[1]) == (np.int64,)
    try:
        return np.array(msgspec.convert(value, list[int] if whole else list[float]), np.int64 if whole else np.float64)
    except OverflowError:
        raise ValueError("a number is out of range") from None


@cache
def _class_named(package: str, name: str) -> type[Witness]:
    """Only the modules that this package ships can be named, and only those in use are imported."""
    parent = importlib.import_module(f"certify.{package}")
    for module in pkgutil.iter_modules(parent.__path__):
        if module.name.replace("_", "-") == name:
            found = vars(importlib.import_module(f"{parent.__name__}.{module.name}"))
            named = found.get(name.title().replace("-", ""))
            if getattr(getattr(named, "__struct_config__", None), "tag", None) == name:
                return cast(type[Witness], named)
    raise ValueError(f"there is no {'rule' if package == 'rules' else 'statement'} called {name!r:.40}")
