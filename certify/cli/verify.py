"""`certify verify`."""

import click

from certify.checker.bounds import Bounds
from certify.cli import options, report
from certify.cli.output import complain, say_json, say_rows
from certify.formats.load import load
from certify.queries.verify import TIME_LIMIT, answer_of, read_certificate


@click.command("verify")
@click.argument("file", type=click.Path())
@click.argument("cert", type=click.Path())
@click.option(
    "--time-limit",
    type=options.Positive(),
    default=TIME_LIMIT,
    show_default=True,
    metavar="S",
    help="Reject a certificate that takes more seconds than this to check.",
)
@options.memory_option
@options.reading_options
@options.json_option
def command(
    file: str,
    cert: str,
    time_limit: float,
    memory: float,
    beta: float | None,
    evidence: str | None,
    format: str | None,
    as_json: bool,
) -> int:
    """Check a certificate against its model, with no solver, and print what it proves.

    The file is read with the --beta, --evidence and --format that the certificate was made with, and the report says
    so. Give those options here to insist on values of your own.

    \b
    Example:
      certify verify data/sk_100.json sk_100.cert.json
    """
    certificate = read_certificate(cert, memory)
    given = {"beta": beta, "evidence": evidence, "format": format}
    recorded = {name: getattr(certificate.reading, name) for name, value in given.items() if value is None}
    instance = load(file, **(given | recorded))  # type: ignore[arg-type]
    answer = answer_of(certificate, instance, memory, time_limit)
    if taken := [f"--{name}" for name, value in recorded.items() if value is not None]:
        complain(f"note: the model was read with the certificate's {' and '.join(taken)}")
    about = {"about": certificate.about}
    if not isinstance(answer, Bounds):
        from certify.cli.answers import show

        show(answer, instance, as_json, about)
        return 0
    claims = [(claim, claim.verdict(answer.lower, answer.upper)) for claim in instance.claims]
    if as_json:
        say_json(
            about
            | report.bounds_json(answer)
            | {"claims": report.claims_json(claims), "model": report.model_json(instance)}
        )
    else:
        say_rows(report.model_rows(instance) + report.bounds_rows(answer) + report.claim_rows(claims))
    return 0
