"""`certify check`."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from certify.cli import options, parallel, report
from certify.cli.batch import Batch, FileReport
from certify.cli.delivery import hand_over
from certify.cli.destinations import JUNIT, CertificateFolder, Output, certificate_in
from certify.cli.live import live_bounds
from certify.cli.output import BAD_INPUT, UNFINISHED, ceiling_text, say_json, say_rows
from certify.errors import InputError
from certify.formats.load import load
from certify.kernel.bounds import Bounds
from certify.machine.executors import workers
from certify.queries.check import Result, check
from certify.queries.many import FileOutcome, outcomes
from certify.queries.session import Interrupted
from certify.scheduler.choice import INEQUALITIES, METHODS, SOLVERS

THEOREMS_SHARE = 0.4
"""Of the time limit."""


@dataclass(frozen=True)
class Wanted:
    """The options that shape the report. Only `width` also reaches the solvers."""

    output: str | None
    certificates: str | None
    junit: str | None
    theorems: bool
    log10: bool
    as_json: bool
    width: float | None


@click.command("check", epilog=f"Methods: {', '.join(METHODS)}.")
@click.argument("files", type=click.Path(), nargs=-1, required=True, metavar="FILE...")
@options.certificate_option
@options.budget_options
@click.option("--width", type=options.Positive(), metavar="W", help="Stop once the interval is this narrow, in nats.")
@options.method_option
@options.reading_options
@click.option("--solver", type=click.Choice(SOLVERS), default="dual", help="For sdp, logdet and gaussian.")
@click.option("--inequalities", type=click.Choice(INEQUALITIES), help="Add these to sdp, logdet and gaussian.")
@click.option("--level", type=click.IntRange(1), default=1, metavar="K", help="Lasserre level of sdp and logdet.")
@click.option("--local", type=click.IntRange(0), default=0, metavar="K", help="Make any K + 1 spins consistent.")
@click.option("--log10", is_flag=True, help="Report the interval in base 10, as the UAI competition does.")
@click.option("--theorems", is_flag=True, help="Also carry out the approximation theorems that apply to the model.")
@parallel.options
@click.option("--certificates", type=CertificateFolder(), metavar="DIR", help="Write each file's certificate here.")
@click.option("--junit", type=Output(JUNIT), metavar="XML", help="Write a JUnit report here.")
@options.json_option
def command(files: tuple[str, ...], jobs: int | None, scheduler: str | None, **settings: Any) -> int:
    """Prove an interval that contains log Z, and answer the instance's claims.

    With several files, or with --junit or --certificates, the report has a line for each file, and the limits on
    time and memory hold for each.

    \b
    Example:
      certify check data/sk_100.json --time-limit 3 -o sk_100.cert.json
      certify check data/*.json --time-limit 2 --jobs 2 --junit report.xml
    """
    wanted = Wanted(**{name: settings.pop(name) for name in Wanted.__annotations__})
    settings["width"] = wanted.width
    single = len(files) == 1 and wanted.junit is None and wanted.certificates is None
    if wanted.theorems and not single:
        raise InputError("--theorems is for the report on one file, without --junit or --certificates")
    if wanted.output is not None and (len(files) > 1 or wanted.certificates is not None):
        raise InputError("-o is for one file; --certificates DIR writes a certificate for each of several")
    with workers(jobs if len(files) > 1 else None, scheduler) as (executor, lanes):
        if single:
            return _check_one(files[0], wanted, executor, **settings)
        writes_files = wanted.junit is not None or wanted.certificates is not None
        return Batch(files, wanted.junit, wanted.as_json, writes_files).run(
            outcomes(files, jobs=lanes, executor=executor, **settings), partial(_kept, wanted)
        )


def _check_one(file: str, wanted: Wanted, executor: Executor | None, time_limit: float, **settings: Any) -> int:
    instance = load(file, **{name: settings.pop(name) for name in ("format", "beta", "evidence")})
    rows: report.Rows = []
    document: dict[str, Any] = {}
    if wanted.theorems:
        from certify.cli import theorems_report
        from certify.queries.theorems import theorems

        try:
            seconds = THEOREMS_SHARE * options.time_left(time_limit)
            found = theorems(instance, time_limit=seconds, memory=settings["memory"])
        except Interrupted as interrupted:
            found, time_limit = interrupted.result, 0.0
        rows, document = theorems_report.rows(found), theorems_report.as_json(found)
    with live_bounds() as show:
        try:
            seconds = options.time_left(time_limit)
            result = check(instance, time_limit=seconds, executor=executor, on_progress=show, **settings)
        except Interrupted as interrupted:
            result = interrupted.result

    def print_report() -> None:
        if wanted.as_json:
            say_json(_document(result, wanted) | document)
        else:
            say_rows(_rows(result, wanted) + rows)

    hand_over([(wanted.output, result.certificate.save)], print_report)
    return _status(result, wanted)


def _kept(wanted: Wanted, outcome: FileOutcome) -> FileReport:
    """Write the certificate of one file of several, and keep what the report needs."""
    file, result = outcome.name, outcome.result
    if result is None:
        status = BAD_INPUT if outcome.bad_input else UNFINISHED
        return FileReport.without_result(file, status, outcome.seconds, str(outcome.error))
    status, document = _status(result, wanted), _document(result, wanted)
    problems = [f"{claim}: {verdict}" for claim, verdict in result.claims if verdict != "proved"]
    problems += _missed_width(result, wanted)
    path = wanted.output if wanted.certificates is None else certificate_in(wanted.certificates, file)
    try:
        if path is not None:
            result.certificate.save(path)
    except (InputError, OSError) as failure:
        status, document["error"] = UNFINISHED, str(failure)
        problems.append(str(failure))
    summary = "  ".join(f"{label} {text}" for label, text in _bounds_rows(result, wanted.log10))
    return FileReport(file, status, outcome.seconds, summary, problems, _rows(result, wanted), document)


def _missed_width(result: Result, wanted: Wanted) -> list[str]:
    """A sentence, if there is one to say."""
    if wanted.width is None or result.width <= wanted.width:
        return []
    return [f"the width is {ceiling_text(result.width, 3)} nats, more than the {wanted.width!r} that was asked for"]


def _status(result: Result, wanted: Wanted) -> int:
    return report.status_of(result.claims, too_wide=bool(_missed_width(result, wanted)))


def _bounds_rows(result: Result, log10: bool) -> report.Rows:
    return report.bounds_rows(result.in_base_10(), "log10 Z") if log10 else report.bounds_rows(result)


def _rows(result: Result, wanted: Wanted) -> report.Rows:
    rows = report.model_rows(result.instance) + _bounds_rows(result, wanted.log10)
    rows.append(("proved by", f"{result.methods['lower']} (lower), {result.methods['upper']} (upper)"))
    rows += _rule_rows(result)
    rows += report.claim_rows(result.claims) + [("not met", text) for text in _missed_width(result, wanted)]
    return rows + [("note", note) for note in result.notes]


def _rule_rows(result: Result) -> report.Rows:
    """Only where the names of the methods do not say it already."""
    sides = {side: rules for side, rules in result.rules.items() if rules}
    if all(rules == [result.methods[side]] for side, rules in sides.items()):
        return []
    return [("rules", "; ".join(f"{', '.join(rules)} ({side})" for side, rules in sides.items()))]


def _document(result: Result, wanted: Wanted) -> dict[str, Any]:
    bounds: Bounds = result.in_base_10() if wanted.log10 else result
    document = report.bounds_json(bounds)
    if wanted.width is not None:
        document["width_met"] = not _missed_width(result, wanted)
    document |= {"base": "10" if wanted.log10 else "e", "methods": result.methods, "rules": result.rules}
    document |= {"claims": report.claims_json(result.claims), "model": report.model_json(result.instance)}
    return document | {"notes": result.notes, "seconds": round(result.seconds, 3)}
