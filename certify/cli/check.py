"""`certify check`."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import click

from certify.checker.bounds import Bounds
from certify.cli import batch, options, parallel, report
from certify.cli.live import live_bounds
from certify.cli.output import BAD_INPUT, ceiling_text, say_json, say_rows
from certify.errors import InputError
from certify.formats.load import load
from certify.queries.check import Interrupted, Result, check
from certify.queries.executors import workers
from certify.queries.many import outcomes
from certify.solvers.methods import INEQUALITIES, METHODS, SOLVERS

THEOREMS_SHARE = 0.4
"""Of the time limit."""


@dataclass(frozen=True)
class Wanted:
    """The options that shape the report and do not reach the solvers."""

    output: str | None
    certificates: str | None
    junit: str | None
    theorems: bool
    log10: bool
    as_json: bool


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
@click.option("--certificates", type=click.Path(), metavar="DIR", help="Write each file's certificate in this folder.")
@click.option("--junit", type=click.Path(dir_okay=False), metavar="XML", help="Write a JUnit report here.")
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
    single = len(files) == 1 and wanted.junit is None and wanted.certificates is None
    if wanted.theorems and not single:
        raise InputError("--theorems is for the report on one file, without --junit or --certificates")
    if wanted.output is not None and (len(files) > 1 or wanted.certificates is not None):
        raise InputError("-o is for one file; --certificates DIR writes a certificate for each of several")
    with workers(jobs if len(files) > 1 else None, scheduler) as (executor, lanes):
        if single:
            return _check_one(files[0], wanted, executor, **settings)
        paths = batch.certificate_paths(files, wanted.certificates) if wanted.certificates else [wanted.output]
        entries = _entries(files, paths, wanted, jobs=lanes, executor=executor, **settings)
        return batch.report_all(files, entries, wanted.junit, wanted.as_json)


def _check_one(file: str, wanted: Wanted, executor: Executor | None, time_limit: float, **settings: Any) -> int:
    instance = load(file, **{name: settings.pop(name) for name in ("format", "beta", "evidence")})
    rows: report.Rows = []
    document: dict[str, Any] = {}
    if wanted.theorems:
        from certify.cli import theorems_report
        from certify.queries.theorems import theorems

        found = theorems(instance, time_limit=THEOREMS_SHARE * options.time_left(time_limit), memory=settings["memory"])
        rows, document = theorems_report.rows(found), theorems_report.as_json(found)
    try:
        with live_bounds() as show:
            seconds = options.time_left(time_limit)
            result = check(instance, time_limit=seconds, executor=executor, on_progress=show, **settings)
    except Interrupted as interrupted:
        result = interrupted.result
    try:
        if wanted.output is not None:
            result.certificate.save(wanted.output)
    finally:  # a certificate that cannot be written does not lose the interval
        if wanted.as_json:
            say_json(_document(result, wanted.log10) | document)
        else:
            say_rows(_rows(result, wanted.log10) + rows)
    return report.status_of(result.claims, too_wide=result.width > (settings["width"] or math.inf))


def _entries(files: tuple[str, ...], paths: list[Any], wanted: Wanted, **settings: Any) -> Iterator[batch.Entry]:
    for number, outcome in enumerate(outcomes(files, **settings)):
        result, error = outcome.result, str(outcome.error)
        try:
            if result is not None and paths != [None]:
                result.certificate.save(paths[number])
        except InputError as unwritten:
            result, error = None, str(unwritten)
        if result is None:
            yield batch.Entry(outcome.name, BAD_INPUT, outcome.seconds, error, [error], [], {"error": error})
            continue
        too_wide = result.width > (settings["width"] or math.inf)
        problems = [f"{claim}: {verdict}" for claim, verdict in result.claims if verdict != "proved"]
        problems += [f"the width is {ceiling_text(result.width, 3)}, more than was asked"] * too_wide
        yield batch.Entry(
            outcome.name,
            report.status_of(result.claims, too_wide),
            outcome.seconds,
            "  ".join(f"{label} {text}" for label, text in _bounds_rows(result, wanted.log10)),
            problems,
            _rows(result, wanted.log10),
            _document(result, wanted.log10),
        )


def _bounds_rows(result: Result, log10: bool) -> report.Rows:
    return report.bounds_rows(result.in_base_10(), "log10 Z") if log10 else report.bounds_rows(result)


def _rows(result: Result, log10: bool) -> report.Rows:
    rows = report.model_rows(result.instance) + _bounds_rows(result, log10)
    rows.append(("proved by", f"{result.methods['lower']} (lower), {result.methods['upper']} (upper)"))
    return rows + report.claim_rows(result.claims) + [("note", note) for note in result.notes]


def _document(result: Result, log10: bool) -> dict[str, Any]:
    bounds: Bounds = result.in_base_10() if log10 else result
    document = report.bounds_json(bounds) | {"base": "10" if log10 else "e", "methods": result.methods}
    document |= {"claims": report.claims_json(result.claims), "model": report.model_json(result.instance)}
    return document | {"notes": result.notes, "seconds": round(result.seconds, 3)}
