"""Where a command will write, checked before it does any work.

A parameter of type `Output` is written, and any other `click.Path` is read. The entry point does the rest.
"""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from certify.errors import InputError
from certify.files import is_replaced, require_apart, require_writable, writing

STANDARD_OUTPUT = "/dev/stdout"


@dataclass(frozen=True)
class Content:
    """What an output holds."""

    name: str
    ending: str
    mark: bytes  # is found near the start


CERTIFICATE = Content("a certificate", ".json", b'"digest"')
STEPS = Content("the steps of a proof", ".json", b'"transcript"')
JUNIT = Content("a JUnit report", ".xml", b"<testsuite")
TABLE = Content("a table", ".csv", b"beta,log_z")
FITTED = Content("a fitted model", ".json", b'"kind"')


class Output(click.Path):
    def __init__(self, content: Content | None = None) -> None:
        super().__init__(readable=False)
        self.content = content

    def files(self, value: str, given: dict[str, Any]) -> list[str]:
        return [value]

    def make_room(self, value: str) -> None:
        """A file's folder has to exist already."""


class CertificateFolder(Output):
    """Holds a certificate for each of the command's `files`."""

    def __init__(self) -> None:
        super().__init__(CERTIFICATE)

    def files(self, value: str, given: dict[str, Any]) -> list[str]:
        paths = [certificate_in(value, file) for file in given["files"]]
        path, count = Counter(paths).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} files have the same name, and would all write their certificate to {path}")
        return paths

    def make_room(self, value: str) -> None:
        with writing(value):
            os.makedirs(value, exist_ok=True)


def certificate_in(folder: str, file: str) -> str:
    return os.path.join(folder, f"{Path(file).name}.cert.json")


def prepare(command: click.Command, given: dict[str, Any]) -> None:
    """Refuse the command unless every output can be written, and none would destroy anything."""
    from certify.formats.evidence import beside  # loads NumPy, which the time limit has to count

    paths = [
        (parameter.type, value)
        for parameter in command.params
        if isinstance(parameter.type, click.Path) and (values := given[str(parameter.name)]) is not None
        for value in (values if isinstance(values, tuple) else [values])
    ]
    inputs = [path for kind, path in paths if not isinstance(kind, Output)]
    named = [(kind, value) for kind, value in paths if isinstance(kind, Output)]
    outputs = [(file, kind.content) for kind, value in named for file in kind.files(value, given)]
    evidence = [found for path in inputs for found in beside(path)]
    require_apart([*(file for file, _ in outputs), STANDARD_OUTPUT], inputs + evidence)
    for kind, value in named:
        kind.make_room(value)
    for file, content in outputs:
        require_writable(file)
        if content is not None and _is_stray_input(file, content, inputs, given.get("format")):
            raise InputError(
                f"{file} looks like an input, and would be replaced by {content.name}; name another file to write, "
                "or remove this one first"
            )


def _is_stray_input(file: str, content: Content, inputs: list[str], format: str | None) -> bool:
    """In `--junit *.json` the shell makes the first model the option's value, so it is not among the inputs."""
    if not (is_replaced(file) and os.access(file, os.R_OK)):
        return False
    with open(file, "rb") as stream:
        if content.mark in stream.read(200):
            return False
    foreign_endings = {Path(path).suffix for path in inputs} - {content.ending, ""}
    return Path(file).suffix in foreign_endings or any(_is_model(file, name) for name in {None, format})


def _is_model(file: str, format: str | None) -> bool:
    from certify.formats.load import load

    try:
        load(file, format=format, evidence={})
    except InputError:
        return False
    return True
