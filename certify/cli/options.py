"""Options that several commands share."""

import logging
import math
from collections.abc import Callable
from typing import Any

import click

from certify.cli.destinations import CERTIFICATE, Output
from certify.machine import here

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Positive(click.ParamType):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value!r} is not a positive, finite number", param, ctx)
        return number


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _show_trace(_: click.Context, __: click.Parameter, wanted: bool) -> None:
    if wanted:
        logging.getLogger("certify").setLevel(logging.INFO)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
certificate_option = click.option(
    "-o", "--output", type=Output(CERTIFICATE), metavar="CERT", help="Write the certificate here."
)
memory_option = click.option(
    "--memory", type=Positive(), default=2.0, show_default=True, metavar="GB", help="For the whole process."
)
verbose_option = click.option(
    "--verbose",
    "-v",
    is_flag=True,
    expose_value=False,
    callback=_show_trace,
    help="Show on standard error what ran, and what it gave.",
)
budget_options = _together(
    click.option(
        "--time-limit",
        type=Positive(),
        default=10.0,
        show_default=True,
        metavar="SECONDS",
        help="For the whole process, reading and checking included.",
    ),
    memory_option,
    verbose_option,
)
method_option = click.option(
    "--method", "methods", multiple=True, metavar="NAME", help="Use only the methods named; may be repeated."
)
reading_options = _together(
    click.option("--beta", type=float, metavar="B", help="The inverse temperature, in place of the file's."),
    click.option("--evidence", type=click.Path(), metavar="FILE", help="A UAI evidence file."),
    click.option("--format", "format", metavar="NAME", help="The file's format, where its content does not tell."),
)


def started() -> float:
    """When the command began."""
    return click.get_current_context().obj


def time_left(time_limit: float) -> float:
    """What remains of `--time-limit` now that the command has started up and read its input."""
    return max(1e-3, time_limit - (here().clock.now() - started()))
