"""`certify check` on many files: a table as the results arrive, or JSON, and JUnit XML."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from certify.cli.delivery import hand_over
from certify.cli.interruption import held
from certify.cli.output import BAD_INPUT, PROVED, REFUTED, UNDECIDED, UNFINISHED, plain, say, say_json
from certify.files import write_atomically
from certify.queries.many import FileOutcome

VERDICTS = {BAD_INPUT: "error", UNFINISHED: "error", REFUTED: "refuted", UNDECIDED: "undecided", PROVED: "proved"}
"""The worst first. It is the exit status of the whole run."""


@dataclass(frozen=True)
class FileReport:
    """What is kept of one file's result."""

    file: str
    status: int
    seconds: float
    summary: str  # the interval, or the error
    problems: list[str]
    details: list[tuple[str, str]]
    document: dict[str, Any]

    @staticmethod
    def without_result(file: str, status: int, seconds: float, why: str) -> "FileReport":
        return FileReport(file, status, seconds, why, [why], [], {"error": why})


class Batch:
    """The report on some files, in their order, however their outcomes arrive."""

    def __init__(self, files: Sequence[str], junit: str | None, as_json: bool, writes_files: bool) -> None:
        self.files, self.junit, self.as_json, self.writes_files = files, junit, as_json, writes_files
        self.entries: dict[int, FileReport] = {}
        self.column = max(len("file"), *(len(plain(file)) for file in files))
        self.printed = 0
        self.printing_failure: OSError | None = None

    def run(self, arriving: Generator[FileOutcome, None, None], keep: Callable[[FileOutcome], FileReport]) -> int:
        """`keep` writes an outcome's certificate. After Ctrl-C, the files without an outcome are undecided."""
        with suppress(KeyboardInterrupt, StopIteration):
            self._print(f"{'file':<{self.column}}  {'verdict':<9}  seconds  result")
            outcome = next(arriving)
            while True:
                try:
                    with held():
                        self.entries[outcome.number] = keep(outcome)
                        self._print_rows()
                except KeyboardInterrupt as interrupt:
                    outcome = arriving.throw(interrupt)  # so that it hands over the outcomes that it holds
                else:
                    outcome = next(arriving)
        why = "interrupted before it was finished"
        entries = [
            self.entries.setdefault(number, FileReport.without_result(file, UNDECIDED, 0.0, why))
            for number, file in enumerate(self.files)
        ]
        hand_over([(self.junit, lambda path: write_junit(path, entries))], lambda: self._conclude(entries))
        return min((entry.status for entry in entries), key=list(VERDICTS).index)

    def _print_rows(self) -> None:
        while (entry := self.entries.get(self.printed)) is not None:
            self.printed += 1
            text = "; ".join(dict.fromkeys([entry.summary, *entry.problems]))
            self._print(
                f"{plain(entry.file):<{self.column}}  {VERDICTS[entry.status]:<9}  {entry.seconds:7.2f}  {text}"
            )

    def _print(self, line: str) -> None:
        """If nobody reads the table any more, the work goes on for the sake of the files that it writes."""
        if self.as_json or self.printing_failure is not None:
            return
        try:
            say(line)
        except OSError as failure:
            if not self.writes_files:
                raise
            self.printing_failure = failure

    def _conclude(self, entries: list[FileReport]) -> None:
        if self.as_json:
            say_json({"files": [{"file": e.file, "verdict": VERDICTS[e.status]} | e.document for e in entries]})
            return
        self._print_rows()
        counts = Counter(VERDICTS[entry.status] for entry in entries)
        best_first = dict.fromkeys(reversed(VERDICTS.values()))
        self._print(", ".join(f"{counts[verdict]} {verdict}" for verdict in best_first if counts[verdict]))
        if self.printing_failure is not None:
            raise self.printing_failure


def write_junit(path: str, entries: list[FileReport]) -> None:
    """A test case for each file. A claim or a width that is undecided fails, as it does in the exit status."""
    tags = [{"error": "error", "proved": None}.get(VERDICTS[entry.status], "failure") for entry in entries]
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
