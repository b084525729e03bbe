"""`certify tail`."""

from pathlib import Path
from typing import Any

import click

from certify.cli import options, questions
from certify.errors import InputError
from certify.queries.tail import STATISTICS, tail


@click.command("tail")
@click.argument("file", type=click.Path())
@click.option("--statistic", type=click.Choice(STATISTICS), help="[default: magnetisation, the sum of the spins]")
@click.option("--weights", type=click.Path(), metavar="FILE", help="CSV or .npy: the a of the statistic Σ a·x.")
@click.option("--at-least", type=float, metavar="T", help="The event is that the statistic is at least this.")
@click.option("--at-most", type=float, metavar="T", help="The event is that the statistic is at most this.")
@questions.shared_options
@options.reading_options
def command(file: str, statistic: str | None, weights: str | None, **settings: Any) -> None:
    """Prove a Chernoff bound on the probability that a statistic passes a threshold.

    \b
    Example:
      certify tail data/sk_20.json --at-least 14
    """
    if statistic is not None and weights is not None:
        raise InputError("give --statistic or --weights, not both")
    chosen = statistic or STATISTICS[0] if weights is None else Path(weights)
    questions.ask(tail, questions.read(file, settings), chosen, **settings)
