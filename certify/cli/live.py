"""The bounds so far, on a terminal, while the solvers work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from certify.cli.output import ceiling_text, interval_text
from certify.kernel.bounds import Bounds


@contextmanager
def live_bounds() -> Iterator[Callable[[Bounds, dict[str, str]], None] | None]:
    """Gives the `on_progress` for `check`, or None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = progress.add_task("proving (Ctrl-C gives the best interval so far)")

    def show(bounds: Bounds, methods: dict[str, str]) -> None:
        interval, width = interval_text(bounds.lower, bounds.upper), ceiling_text(bounds.width, 3)
        progress.update(task, description=f"{interval}  width {width}  {methods['lower']} / {methods['upper']}")

    progress.start()
    try:
        yield show
    finally:
        with suppress(OSError):  # a terminal that has been closed must not cost the result
            progress.stop()
