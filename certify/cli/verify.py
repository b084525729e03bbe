"""`certify verify`."""

from dataclasses import replace
from functools import partial
from typing import Any

import click

from certify.cli import options, report
from certify.cli.answers import is_exact, show
from certify.cli.delivery import hand_over
from certify.cli.destinations import STEPS, Output
from certify.cli.output import REFUTED, complain, say_json, say_rows
from certify.errors import Rejected, Unfinished
from certify.files import write_atomically
from certify.formats.instance import Instance
from certify.formats.load import load
from certify.queries.provenance import holds_proof
from certify.queries.verify import TIME_LIMIT, Verified, answer_of, read_certificate, require_steps, steps_of


@click.command("verify")
@click.argument("file", type=click.Path())
@click.argument("cert", type=click.Path())
@click.option(
    "--time-limit",
    type=options.Positive(),
    default=TIME_LIMIT,
    show_default=True,
    metavar="S",
    help="Give up on a certificate that takes more seconds than this to check.",
)
@click.option("--steps", type=Output(STEPS), metavar="OUT", help="Write the kernel's steps here, for another checker.")
@options.memory_option
@options.reading_options
@options.json_option
def command(
    file: str, cert: str, time_limit: float, steps: str | None, memory: float, as_json: bool, **reading: Any
) -> int:
    """Check a certificate against its model, with no solver, and print what it proves.

    FILE and the options given here alone say what the model is: repeat the --beta, --evidence and --format that the
    certificate was made with. The claims of FILE set the exit status, as they do for `check`.

    \b
    Example:
      certify verify data/sk_100.json sk_100.cert.json
    """
    certificate, instance = read_certificate(cert, memory), load(file, **reading)
    if steps is not None:
        require_steps(certificate)
    try:
        answer = answer_of(certificate, instance, memory, time_limit, options.started())
    except Unfinished:
        raise
    except Rejected as reason:
        complain(f"rejected: {reason}")
        return REFUTED
    transcript = b"" if steps is None else steps_of(certificate, instance, memory, time_limit, options.started())
    empty = certificate.proves is None and not (holds_proof(certificate.statement) or is_exact(answer))
    notes = ["the certificate holds no proof: these are the bounds that need none"] * empty
    if isinstance(answer, Verified):
        claims = answer.claims
        files = [(steps, partial(write_atomically, content=transcript))]
        hand_over(files, partial(_show_log_z, answer, instance, notes, as_json))
    else:
        claims = [(claim, "undecided") for claim in instance.claims]
        notes += [f"the claims are about log Z, and this certificate is about {certificate.about}"] * bool(claims)
        show(replace(answer, notes=tuple(notes)), instance, as_json, {"about": certificate.about}, claims)
    return report.status_of(claims, too_wide=empty)


def _show_log_z(answer: Verified, instance: Instance, notes: list[str], as_json: bool) -> None:
    if as_json:
        document = {"about": "log-z"} | report.bounds_json(answer) | {"claims": report.claims_json(answer.claims)}
        say_json(document | {"model": report.model_json(instance), "notes": notes})
    else:
        rows = report.model_rows(instance) + report.bounds_rows(answer) + report.claim_rows(answer.claims)
        say_rows(rows + [("note", note) for note in notes])
