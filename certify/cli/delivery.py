"""Handing over finished work, so that no output is lost because another fails or a signal comes."""

from collections.abc import Callable, Iterable
from functools import partial

from certify.cli.interruption import held

File = tuple[str | None, Callable[[str], object]]
"""The path that the user gave, if any, and what writes there."""


def hand_over(files: Iterable[File], print_report: Callable[[], object]) -> None:
    """The files come first, since printing can block. Whatever fails is raised at the end."""
    writes: list[Callable[[], object]] = [partial(write, path) for path, write in files if path is not None]
    failures = []
    with held():
        for step in (*writes, print_report):
            try:
                step()
            except Exception as failure:
                failures.append(failure)
        if failures:
            raise ExceptionGroup("not every output was written", failures)
