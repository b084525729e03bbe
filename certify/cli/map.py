"""`certify map`."""

from typing import Any

import click

from certify.cli import options, questions
from certify.queries.map import map as best


@click.command("map")
@click.argument("file", type=click.Path())
@questions.shared_options
@options.reading_options
def command(file: str, **settings: Any) -> None:
    """Find a state of large weight, or a large cut, and prove a bound on the largest.

    \b
    Example:
      certify map data/sk_100.json --time-limit 3
    """
    questions.ask(best, questions.read(file, settings), **settings)
