"""`certify.check_many`: `check` on many models, where one that fails does not stop the rest."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from certify.errors import InputError
from certify.formats.load import load, with_options
from certify.formats.objects import as_instance
from certify.queries.check import Result, check
from certify.queries.executors import workers

IN_FLIGHT = 32
"""Models on an executor at one time, unless `jobs` says otherwise."""


@dataclass(frozen=True)
class Outcome:
    """Either `result` or `error` is set."""

    name: str
    result: Result | None
    error: str | None
    seconds: float


def check_many(models: Iterable[Any], **options: Any) -> list[Outcome]:
    """One outcome for each model, in order. The options are those of `outcomes`."""
    return list(outcomes(models, **options))


def outcomes(
    models: Iterable[Any],
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    format: str | None = None,
    beta: float | None = None,
    evidence: Any = None,
    **settings: Any,
) -> Iterator[Outcome]:
    """Check `jobs` models at a time: in processes, or on `executor`. The settings of `check` hold for each model.

    Files are read here, so workers need no shared file system.
    """
    if isinstance(models, str | os.PathLike | dict):
        raise InputError("expected a list of models; `check` takes a single one")
    check({"kind": "ising", "n": 0}, **settings)  # bad settings are the caller's error, and not each model's
    with workers(jobs) if executor is None else nullcontext((executor, jobs or IN_FLIGHT)) as (remote, lanes):
        one = partial(_outcome, remote, {"format": format, "beta": beta, "evidence": evidence}, settings)
        if remote is None:
            yield from (one(*numbered) for numbered in enumerate(models))
            return
        readers = ThreadPoolExecutor(lanes)
        try:
            waiting: deque[Future[Outcome]] = deque(readers.submit(one, *numbered) for numbered in enumerate(models))
            while waiting:
                yield waiting.popleft().result()
        finally:
            readers.shutdown(wait=False, cancel_futures=True)


def _outcome(
    executor: Executor | None, reading: dict[str, Any], settings: dict[str, Any], number: int, model: Any
) -> Outcome:
    start, is_file = time.monotonic(), isinstance(model, str | os.PathLike)
    name = str(model) if is_file else f"model {number}"
    try:
        instance = load(model, **reading) if is_file else as_instance(model)
        if not is_file:
            instance = with_options(instance, reading["beta"], reading["evidence"])
        left = max(settings.get("time_limit", 10.0) - (time.monotonic() - start), 1e-3)
        task = partial(partial(check, instance, **settings), time_limit=left)
        result = task() if executor is None else executor.submit(task).result()
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Outcome(name, None, cause.removeprefix(f"{name}: "), time.monotonic() - start)
    return Outcome(name, result, None, time.monotonic() - start)
