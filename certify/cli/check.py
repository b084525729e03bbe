"""`certify check`."""

from typing import Any

import click

from certify.checker.bounds import Bounds
from certify.cli import options, report
from certify.cli.live import live_bounds
from certify.cli.output import say_json, say_rows
from certify.formats.load import load
from certify.queries.check import Interrupted, Result, check
from certify.solvers.methods import INEQUALITIES, METHODS, SOLVERS


@click.command(epilog=f"Methods: {', '.join(METHODS)}.")
@click.argument("file", type=click.Path())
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
@options.json_option
def command(
    file: str,
    output: str | None,
    time_limit: float,
    beta: float | None,
    evidence: str | None,
    format: str | None,
    log10: bool,
    as_json: bool,
    **settings: Any,
) -> int:
    """Prove an interval that contains log Z, and answer the instance's claims.

    \b
    Example:
      certify check data/sk_100.json --time-limit 3 -o sk_100.cert.json
    """
    instance = load(file, format=format, beta=beta, evidence=evidence)
    try:
        with live_bounds() as show:
            result = check(instance, time_limit=options.time_left(time_limit), on_progress=show, **settings)
    except Interrupted as interrupted:
        result = interrupted.result
    try:
        if output is not None:
            result.certificate.save(output)
    finally:  # a certificate that cannot be written does not lose the interval
        _report(result, log10, as_json)
    return report.status_of(result.claims, too_wide=result.width > (settings["width"] or float("inf")))


def _report(result: Result, log10: bool, as_json: bool) -> None:
    bounds: Bounds = result.in_base_10() if log10 else result
    if as_json:
        document = report.bounds_json(bounds) | {"base": "10" if log10 else "e", "methods": result.methods}
        document |= {"claims": report.claims_json(result.claims), "model": report.model_json(result.instance)}
        say_json(document | {"notes": result.notes, "seconds": round(result.seconds, 3)})
        return
    rows = report.model_rows(result.instance) + report.bounds_rows(bounds, "log10 Z" if log10 else "log Z")
    rows.append(("proved by", f"{result.methods['lower']} (lower), {result.methods['upper']} (upper)"))
    say_rows(rows + report.claim_rows(result.claims) + [("note", note) for note in result.notes])
