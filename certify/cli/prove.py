"""`certify prove`"""

from dataclasses import asdict

import click

from certify.cli import output
from certify.cli.options import Positive, json_option, time_left
from certify.papers.outcomes import DIGITS, MOST_DIGITS, PROVED, REFUTED
from certify.papers.prover import prove

digits_option = click.option(
    "--digits", type=click.IntRange(1, MOST_DIGITS), default=DIGITS, show_default=True, metavar="N", help="Precision."
)


def point_text(point: dict[str, str]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items())


# A statement may begin with a minus. Click would find -h inside "-tanh(1) > 5", print the help, and exit as if proved.
@click.command("prove", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("statement")
@click.option("--for", "ranges", multiple=True, metavar="RANGE", help="b=1..30, b=1..inf or b=2; may be repeated.")
@digits_option
@click.option("--time-limit", type=Positive(), default=10.0, show_default=True, metavar="SECONDS")
@json_option
def command(statement: str, ranges: tuple[str, ...], digits: int, time_limit: float, as_json: bool) -> int:
    """Prove an inequality over ranges, or refute it with a point.

    \b
    STATEMENT is parsed, never executed. It may use
      + - * / ^ ( ) < <= > >= == pi e
      abs min max sqrt exp log log2 sin cos tan asin atan sinh cosh tanh atanh erf
      phi Phi (the normal density and distribution), H (the entropy of a spin, from its mean)
      G b0 F Fc h (the paper's constants and entropy formulas)

    \b
    Example:
      certify prove "2/pi/(1+b) >= 0.02" --for b=1..30

    Exit status: 0 proved; 1 refuted; 2 bad input; 3 undecided.
    """
    if statement == "-h":
        click.echo(click.get_current_context().get_help())
        return 0
    outcome = prove(statement, *ranges, digits=digits, time_limit=time_left(time_limit))
    if as_json:
        output.say_json(asdict(outcome))
    else:
        rows = (
            (outcome.verdict, outcome.statement),
            ("witness", point_text(outcome.witness)),
            ("because", outcome.detail),
        )
        output.say_rows(row for row in rows if row[1])
    return {PROVED: output.PROVED, REFUTED: output.REFUTED}.get(outcome.verdict, output.UNDECIDED)
