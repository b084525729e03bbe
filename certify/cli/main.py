"""The entry point: finds the subcommand, and turns each kind of failure into a message and an exit status."""

import contextlib
import importlib
import os
import sys
import time
from typing import NoReturn

import click

from certify.cli.output import BAD_INPUT, REFUTED, complain
from certify.errors import InputError, Rejected

COMMANDS = (
    *("check", "verify", "generate", "convert", "warm-up"),
    *("marginals", "map", "likelihood", "fit", "tail", "count", "sweep"),
    *("audit", "entropy", "prove", "sample"),
)
INTERRUPTED, PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


class LazyGroup(click.Group):
    """Imports only the subcommand that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = "certify.cli." + cmd_name.replace("-", "_")
        return importlib.import_module(module).command if cmd_name in COMMANDS else None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="certify-logz")
def group() -> None:
    """Prove where the log partition function of an Ising model or a discrete Markov random field lies.

    \b
    Example:
      certify generate sk 30 -o model.json
      certify check model.json -o model.cert.json
      certify verify model.json model.cert.json

    Exit status: 0 proved; 1 a claim refuted or a certificate rejected; 2 bad input; 3 undecided.
    """


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status. A subcommand returns its status, or None for 0."""
    try:
        arguments = sys.argv[1:] if arguments is None else list(arguments)
        with group.make_context("certify", arguments, obj=time.monotonic()) as context:
            status = group.invoke(context) or 0
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except InputError as error:
        complain(f"error: {error}")
        return BAD_INPUT
    except Rejected as error:
        complain(f"rejected: {error}")
        return REFUTED
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except (OSError, MemoryError) as error:
        complain(f"error: {str(error) or 'out of memory'}")
        return BAD_INPUT
    return status


def run() -> NoReturn:
    status = main()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)  # the answer is out: do not wait for a solver that is still inside BLAS or the compiler
