"""`certify count`."""

from typing import Any

import click

from certify.cli import options, questions
from certify.queries.count import count


@click.command("count")
@click.argument("file", type=click.Path())
@questions.shared_options
@options.reading_options
def command(file: str, **settings: Any) -> None:
    """Prove integer bounds on the number of solutions of a CNF formula, or of any tables of 0 and 1.

    \b
    Example:
      certify count formula.cnf -o formula.cert.json
    """
    questions.ask(count, questions.read(file, settings), **settings)
