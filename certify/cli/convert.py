"""`certify convert`"""

from typing import Any

import click

from certify.cli.destinations import Output
from certify.cli.options import json_option, reading_options
from certify.cli.output import ceiling_text, say_json, say_rows
from certify.formats.convert import TARGETS, convert


@click.command("convert")
@click.argument("source", type=click.Path())
@click.argument("target", type=Output(), required=False)
@click.option("-o", "--output", type=Output(), help="Another way to give TARGET.")
@click.option("--to", type=click.Choice(TARGETS), help="The format to write. [default: by the ending of TARGET]")
@reading_options
@json_option
def command(source: str, target: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Write a model as our JSON, as UAI, or as UAI with logarithms (.LG).

    The new file has the same log Z, up to the rounding that is reported: evidence, beta and the offset go into it.
    A TARGET ending in .gz is gzipped.

    \b
    Example:
      certify convert G14.txt g14.json --format maxcut --beta 0.5
    """
    given = [name for name in (target, output) if name is not None]
    if len(given) != 1:
        raise click.UsageError("Name one file to write, as TARGET or with -o.")
    done = convert(source, given[0], **options)
    if as_json:
        say_json({"output": given[0], "format": done.format, "error": done.error, "notes": done.notes})
    else:
        rows = [("wrote", f"{given[0]} ({done.format})"), ("log Z", f"moved by at most {ceiling_text(done.error, 2)}")]
        say_rows(rows + [("note", note) for note in done.notes])
