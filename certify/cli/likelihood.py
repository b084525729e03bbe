"""`certify likelihood`."""

import re
from typing import Any

import click

from certify.cli import options, questions
from certify.errors import InputError
from certify.queries.likelihood import likelihood


@click.command("likelihood")
@click.argument("model", type=click.Path())
@click.argument("data", type=click.Path())
@click.option("--columns", metavar="LIST", help="The variables that the columns hold, as in 0-9,12. Others are hidden.")
@questions.header_option
@questions.shared_options
@options.reading_options
def command(model: str, data: str, columns: str | None, **settings: Any) -> None:
    """Prove an interval for the log-likelihood of the rows of DATA, a CSV or .npy file.

    A value is the number of a state; spins may also be -1 and 1. An empty cell, ? or NaN is summed out.

    \b
    Example:
      certify likelihood rbm.json digits.npy --columns 0-783
    """
    instance = questions.read(model, settings)
    variables = None if columns is None else _variables(columns, instance.n)
    questions.ask(likelihood, instance, data, columns=variables, **settings)


def _variables(text: str, n: int) -> list[int]:
    variables: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", part)
        if not (match and int(match[1]) <= int(match[2] or match[1]) < n):
            raise InputError(f"--columns: {part!r} is not a variable from 0 to {n - 1}, or an ascending range of them")
        variables += range(int(match[1]), int(match[2] or match[1]) + 1)
    return variables
