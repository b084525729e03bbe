"""The options that spread a command's tasks over processes or a cluster."""

from collections.abc import Callable
from typing import Any

import click


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    jobs = click.option("--jobs", "-j", type=click.IntRange(1, 1024), metavar="N", help="Run so many tasks at a time.")
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
    return jobs(scheduler(command))
