"""`certify.check_many`: `check` on many models, where one that fails does not stop the rest."""

import os
from collections.abc import Generator, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from certify.errors import InputError, Unfinished
from certify.formats.load import load, with_options
from certify.formats.objects import as_instance
from certify.machine import here
from certify.machine.executors import workers
from certify.queries.check import Result, check
from certify.queries.session import Interrupted

IN_FLIGHT = 32
"""Models on an executor at one time, unless `jobs` says otherwise."""


@dataclass(frozen=True)
class FileOutcome:
    """Either `result` or `error` is set."""

    name: str
    result: Result | None
    error: str | None
    seconds: float
    number: int  # the model's place in the list
    bad_input: bool = False  # whether the error lies in the model, and not in a limit, the machine or our code


def check_many(models: Iterable[Any], **options: Any) -> list[FileOutcome]:
    """One outcome for each model, in order. The options are those of `outcomes`."""
    found: dict[int, FileOutcome] = {}
    try:
        for outcome in outcomes(models, **options):
            found[outcome.number] = outcome
    except KeyboardInterrupt:
        raise Interrupted([found[number] for number in sorted(found)]) from None
    return [found[number] for number in sorted(found)]


def outcomes(
    models: Iterable[Any],
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    format: str | None = None,
    beta: float | None = None,
    evidence: Any = None,
    **settings: Any,
) -> Generator[FileOutcome, None, None]:
    """Check `jobs` models at a time: in processes, or on `executor`. The settings of `check` hold for each model.

    Outcomes come as they are finished. After Ctrl-C those at hand still come, and then it is raised again.
    Files are read here, so workers need no shared file system.
    """
    if isinstance(models, str | os.PathLike | dict):
        raise InputError("expected a list of models; `check` takes a single one")
    check({"kind": "ising", "n": 0}, **settings)  # bad settings are the caller's error, and not each model's
    with workers(jobs) if executor is None else nullcontext((executor, jobs or IN_FLIGHT)) as (remote, lanes):
        one = partial(_outcome, remote, {"format": format, "beta": beta, "evidence": evidence}, settings)
        if remote is None:
            for numbered in enumerate(models):
                try:
                    yield one(*numbered)
                except Interrupted as interrupted:
                    yield interrupted.result
                    raise
            return
        readers, waiting = ThreadPoolExecutor(lanes), set()
        try:
            for numbered in enumerate(models):
                waiting.add(readers.submit(one, *numbered))
            for task in as_completed(waiting):
                waiting.remove(task)
                yield task.result()
        except KeyboardInterrupt:
            yield from [task.result() for task in waiting if task.done()]
            raise
        finally:
            readers.shutdown(wait=not waiting, cancel_futures=True)


def _outcome(
    executor: Executor | None, reading: dict[str, Any], settings: dict[str, Any], number: int, model: Any
) -> FileOutcome:
    start, is_file = here().clock.now(), isinstance(model, str | os.PathLike)
    name = str(model) if is_file else f"model {number}"
    try:
        instance = load(model, **reading) if is_file else as_instance(model)
        if not is_file:
            instance = with_options(instance, reading["beta"], reading["evidence"])
        left = max(settings.get("time_limit", 10.0) - (here().clock.now() - start), 1e-3)
        task = partial(partial(check, instance, **settings), time_limit=left)
        result = task() if executor is None else executor.submit(task).result()
    except Interrupted as interrupted:
        raise Interrupted(FileOutcome(name, interrupted.result, None, here().clock.now() - start, number)) from None
    except Exception as error:
        bad_input = isinstance(error, InputError) and not isinstance(error, Unfinished)
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return FileOutcome(name, None, cause.removeprefix(f"{name}: "), here().clock.now() - start, number, bad_input)
    return FileOutcome(name, result, None, here().clock.now() - start, number)
