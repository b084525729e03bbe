"""The message and the exit status for each kind of failure."""

import traceback
from contextlib import suppress
from pathlib import Path

import click

from certify.cli.output import BAD_INPUT, INTERRUPTED, PIPE_CLOSED, UNFINISHED, complain
from certify.errors import InputError, Unfinished


def reported(failure: BaseException) -> int:
    """Say what went wrong, and return the status. That is never 1, which only a command's own verdict gives."""
    match failure:
        case BaseExceptionGroup():
            return min(reported(each) for each in failure.exceptions)  # a lost file matters more than a closed pipe
        case BrokenPipeError():
            return PIPE_CLOSED
        case KeyboardInterrupt() | click.Abort():
            complain("interrupted")
            return INTERRUPTED
        case click.ClickException():
            with suppress(OSError):
                failure.show()
            return BAD_INPUT
        case InputError() if not isinstance(failure, Unfinished):
            complain(f"error: {failure}")
            return BAD_INPUT
    complain(f"could not finish: {_cause(failure)}")
    return UNFINISHED


def _cause(failure: BaseException) -> str:
    match failure:
        case Unfinished() | OSError():
            return str(failure) or "the time ran out"
        case MemoryError():
            return "out of memory"
        case ImportError():
            return f"a library cannot be loaded: {failure}"
    place = traceback.extract_tb(failure.__traceback__)[-1]
    where = f"{'/'.join(Path(place.filename).parts[-2:])}, line {place.lineno}"
    return f"a fault in certify, please report it: {type(failure).__name__}: {failure} ({where})"
