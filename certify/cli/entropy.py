"""`certify entropy`"""

from dataclasses import asdict

import click

from certify.cli.destinations import Output
from certify.cli.options import json_option
from certify.cli.output import say_json, say_rows
from certify.cli.prove import digits_option
from certify.papers.entropy import FORMULAS, entropy
from certify.papers.outcomes import bracket


@click.command("entropy")
@click.option("--beta", required=True, metavar="B", help="A positive number, or an expression such as 1/sqrt(3).")
@digits_option
@click.option("--plot", type=Output(), metavar="FILE", help="Draw all three: .png, .svg or .pdf.")
@json_option
def command(beta: str, digits: int, plot: str | None, as_json: bool) -> None:
    """Enclose three bounds on the entropy of sign(N(0, Sigma + B*I)).

    \b
    In nats per spin, with s = 3^(1/4) sqrt(B):
      printed    (s - 1)^2 / (25 sqrt(3B)), Li and Risteski's formula as transcribed; false for large B
      corrected  (s - 1)^2 / (25 sqrt(3) B), which their proof gives
      sharp      the largest constant that holds for every n and Sigma

    \b
    Example:
      certify entropy --beta 21.8202 --plot entropy.png
    """
    result = entropy(beta, digits=digits, plot=plot)
    if as_json:
        say_json(asdict(result))
        return
    say_rows([("beta", f"{beta} (entropies in nats per spin)")])
    say_rows((name, bracket(getattr(result, name))) for name in FORMULAS)
    say_rows(("note", note) for note in result.notes)
