"""The entry point: finds the subcommand, and runs it so that every outcome is a message and an exit status."""

import contextlib
import copy
import importlib
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from certify.cli.destinations import prepare
from certify.cli.failures import reported
from certify.cli.interruption import signals_interrupt
from certify.cli.output import complain, reopen_standard_output
from certify.errors import Unavailable
from certify.machine import here

COMMANDS = (
    *("check", "verify", "generate", "convert", "warm-up"),
    *("marginals", "map", "likelihood", "fit", "tail", "count", "sweep"),
    *("audit", "entropy", "prove", "sample"),
)


class LazyGroup(click.Group):
    """Imports only the subcommand that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = "certify.cli." + cmd_name.replace("-", "_")
        return _guarded(importlib.import_module(module).command) if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _failures_as_exits():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _failures_as_exits():
            return super().invoke(ctx)


def _guarded(command: Any) -> click.Command:
    """The command, with its outputs checked before it starts."""

    def callback(**given: Any) -> int | None:
        prepare(command, given)
        return command.callback(**given)

    guarded = copy.copy(command)
    guarded.callback = callback
    return guarded


@contextlib.contextmanager
def _failures_as_exits() -> Iterator[None]:
    """Left to itself, click gives status 1 for a closed pipe, and takes any EOFError for Ctrl-C."""
    try:
        yield
    except (OSError, EOFError, KeyboardInterrupt) as failure:
        raise click.exceptions.Exit(reported(failure)) from None


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


@contextlib.contextmanager
def _logging_to_standard_error() -> Iterator[None]:
    log, handler = logging.getLogger("certify"), _Complaints()
    level = log.level
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="certify-logz")
def group() -> None:
    """Prove where the log partition function of an Ising model or a discrete Markov random field lies.

    \b
    Example:
      certify generate sk 30 -o model.json
      certify check model.json -o model.cert.json
      certify verify model.json model.cert.json

    Exit status: 0 proved; 1 a claim refuted or a certificate rejected; 2 bad input; 3 undecided; 4 could not finish.
    """


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status. A subcommand returns its status, or None for 0."""
    with signals_interrupt(), _logging_to_standard_error():
        try:
            if sys.stdout is None:
                raise Unavailable("standard output is closed")
            return group.main(arguments, "certify", standalone_mode=False, obj=here().clock.now()) or 0
        except (Exception, KeyboardInterrupt) as failure:
            return reported(failure)


def run() -> NoReturn:
    reopen_standard_output()
    status = main()
    os._exit(status)  # the answer is out, and taking Numba and a large model apart would outlast the time limit
