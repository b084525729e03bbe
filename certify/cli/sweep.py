"""`certify sweep`."""

import math
from functools import partial
from typing import Any

import click
import numpy as np

from certify.cli import options, parallel, questions
from certify.cli.destinations import TABLE, Output
from certify.errors import InputError
from certify.files import write_atomically
from certify.kernel.questions.sweep import MAX_POINTS, Curves
from certify.machine.executors import workers
from certify.queries.bands import image_format, plot
from certify.queries.sweep import sweep

PLOTTING = 1.5
"""Seconds of the time limit that are kept for Matplotlib, or half of a shorter limit."""


@click.command("sweep")
@click.argument("file", type=click.Path())
@click.option("--from", "first", type=float, default=0.0, show_default=True, metavar="B", help="The first beta.")
@click.option("--to", "last", type=float, metavar="B", help="The last beta. [default: twice the file's]")
@click.option("--points", type=click.IntRange(1, MAX_POINTS), default=11, show_default=True, help="Evenly spaced.")
@click.option("--csv", "table", type=Output(TABLE), metavar="FILE", help="Write the bounds here.")
@click.option("--plot", "image", type=Output(), metavar="FILE", help="Draw them: .png, .svg, .pdf.")
@parallel.options
@questions.shared_options
@options.reading_options
def command(
    file: str, first: float, last: float | None, points: int, table: str | None, image: str | None, **settings: Any
) -> None:
    """Prove intervals for log Z, the mean energy and the entropy over a range of beta.

    A state's weight is exp(beta·energy), or exp(-beta·energy) if the file states a cost to minimise.

    \b
    Example:
      certify sweep data/sk_20.json --to 3 --points 13 --csv sk_20.csv --plot sk_20.png
    """
    instance = questions.read(file, settings)
    last = 2 * instance.beta if last is None else last
    if not math.isfinite(last - first):
        raise InputError("--from and --to must be finite")
    if image is not None:
        image_format(image)
        settings["time_limit"] -= min(PLOTTING, settings["time_limit"] / 2)
    betas = [float(f"{beta:.15g}") for beta in np.linspace(first, last, points)]  # 0.3, not 0.30000000000000004
    files = (table, _write_csv), (image, partial(plot, title=instance.name))
    with workers(settings.pop("jobs"), settings.pop("scheduler")) as (executor, jobs):
        questions.ask(sweep, instance, betas, files=files, executor=executor, jobs=jobs, **settings)


def _write_csv(curves: Curves, path: str) -> None:
    names = ("log_z", "energy", "entropy")
    columns = [curves.betas, *(end for name in names for end in (getattr(curves, name).lo, getattr(curves, name).hi))]
    lines = [",".join(["beta", *(f"{name}_{side}" for name in names for side in ("lower", "upper"))])]
    lines += [",".join(map(repr, row)) for row in np.column_stack(columns).tolist()]
    write_atomically(path, "".join(f"{line}\n" for line in lines).encode())
