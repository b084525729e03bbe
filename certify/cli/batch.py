"""`certify check` on many files: a table as the results arrive, or JSON, and JUnit XML."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from certify.cli.output import BAD_INPUT, PROVED, REFUTED, UNDECIDED, plain, say, say_json
from certify.errors import InputError
from certify.files import write_atomically

VERDICTS = {BAD_INPUT: "error", REFUTED: "refuted", UNDECIDED: "undecided", PROVED: "proved"}
"""The worst first. It is the exit status of the whole run."""


@dataclass(frozen=True)
class Entry:
    """What is kept of one file's result."""

    file: str
    status: int
    seconds: float
    summary: str  # the interval, or the error
    problems: list[str]
    details: list[tuple[str, str]]
    document: dict[str, Any]


def certificate_paths(files: Sequence[str], folder: str) -> list[Path]:
    paths = [Path(folder, f"{Path(file).name}.cert.json") for file in files]
    path, count = Counter(paths).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} files have the same name, and would all write their certificate to {path}")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder: {error.strerror}") from None
    return paths


def report_all(files: Sequence[str], arriving: Iterator[Entry], junit: str | None, as_json: bool) -> int:
    entries: list[Entry] = []
    column = max(len("file"), *(len(plain(file)) for file in files))
    if not as_json:
        say(f"{'file':<{column}}  {'verdict':<9}  seconds  result")
    try:
        for entry in arriving:
            entries.append(entry)
            if not as_json:
                text = "; ".join(dict.fromkeys([entry.summary, *entry.problems]))
                say(f"{plain(entry.file):<{column}}  {VERDICTS[entry.status]:<9}  {entry.seconds:7.2f}  {text}")
    except KeyboardInterrupt:
        why = "interrupted before it was finished"
        entries += [Entry(file, UNDECIDED, 0.0, why, [why], [], {"error": why}) for file in files[len(entries) :]]
    counts = Counter(entry.status for entry in entries)
    if as_json:
        say_json({"files": [{"file": e.file, "verdict": VERDICTS[e.status]} | e.document for e in entries]})
    else:
        say(
            ", ".join(f"{counts[status]} {verdict}" for status, verdict in reversed(VERDICTS.items()) if counts[status])
        )
    if junit is not None:
        write_junit(junit, entries)
    return next(status for status in VERDICTS if counts[status])


def write_junit(path: str, entries: list[Entry]) -> None:
    """A test case for each file. A claim or a width that is undecided fails, as it does in the exit status."""
    tags = [{BAD_INPUT: "error", PROVED: None}.get(entry.status, "failure") for entry in entries]
    totals = {"tests": len(entries), "failures": tags.count("failure"), "errors": tags.count("error"), "skipped": 0}
    attributes = {key: str(count) for key, count in totals.items()} | {"time": f"{sum(e.seconds for e in entries):.3f}"}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", attributes, name="certify")
    for entry, tag in zip(entries, tags, strict=True):
        names = {"classname": "certify.check", "name": plain(entry.file), "time": f"{entry.seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", names)
        if tag is not None:
            ElementTree.SubElement(case, tag, message=plain("; ".join(entry.problems)), type=VERDICTS[entry.status])
        evidence = "\n".join(plain(f"{label:<9} {text}") for label, text in entry.details)
        ElementTree.SubElement(case, "system-out").text = evidence
    ElementTree.indent(root)
    write_atomically(path, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")
