"""`certify marginals`."""

from typing import Any

import click

from certify.cli import options, questions
from certify.queries.marginals import ESTIMATES, marginals


@click.command("marginals")
@click.argument("file", type=click.Path())
@click.option("--pair", "pairs", type=(int, int), multiple=True, metavar="I J", help="Also this pair; may be repeated.")
@click.option("--estimate", is_flag=True, help="Add point estimates, which are not proved.")
@click.option("--estimator", type=click.Choice(ESTIMATES), help="Implies --estimate. [default: sum-product]")
@questions.shared_options
@options.reading_options
def command(file: str, estimate: bool, estimator: str | None, **settings: Any) -> None:
    """Prove an interval for the probability of each state of each variable, given the evidence.

    \b
    Example:
      certify marginals data/potts_4.json --pair 0 1 --estimate
    """
    chosen = estimator or (ESTIMATES[0] if estimate else None)
    questions.ask(marginals, questions.read(file, settings), estimate=chosen, **settings)
