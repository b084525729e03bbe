"""What the commands that ask a question about one model share: their options, and the path from file to report."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click

from certify.cli import options
from certify.cli.answers import answer_to, deliver
from certify.formats.instance import Instance
from certify.formats.load import load

header_option = click.option("--header/--no-header", default=None, help="Whether a CSV file's first row holds names.")


def shared_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for decorator in (options.json_option, options.method_option, options.budget_options, options.certificate_option):
        command = decorator(command)
    return command


def read(file: str, settings: dict[str, Any]) -> Instance:
    """Takes the reading options out of `settings`."""
    return load(file, **{name: settings.pop(name) for name in ("format", "beta", "evidence")})


def ask(
    query: Callable[..., Any],
    instance: Instance,
    *arguments: Any,
    files: Iterable[tuple[str | None, Callable[[Any, str], object]]] = (),
    **settings: Any,
) -> None:
    """Run the query with the shared options and any others, write its answer to the `files`, and print it."""
    output, as_json, time_limit = (settings.pop(name) for name in ("output", "as_json", "time_limit"))
    answer = answer_to(lambda: query(instance, *arguments, time_limit=options.time_left(time_limit), **settings))
    deliver(answer, instance, output, as_json, *((path, partial(write, answer)) for path, write in files))
