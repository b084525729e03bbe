"""Running the slices of a contraction: here, on threads, or on the user's executor."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import TypeVar

from certify.kernel.arithmetic.floats import require_ieee
from certify.kernel.budget import Budget
from certify.machine.threads import Threads, limit_this_thread

Result = TypeVar("Result")
Task = Callable[[range, Budget], Result]

MAX_TASKS = 256
"""On an executor. Each is sent its own copy of the shared tensors."""


def over_slices(task: Task[Result], slices: int, threads: int, budget: Budget) -> Iterator[Result]:
    """The results of `task`, which must be picklable and pure, on runs of numbers that cover every slice once."""
    if budget.executor is not None and slices > 1:
        remote = partial(_elsewhere, task, time.time() + budget.remaining, budget.memory)
        yield from _gathered(budget.executor, remote, slices, min(slices, MAX_TASKS), budget)
    elif (threads := int(min(threads, slices, budget.machine.cores))) > 1:
        each = partial(_checked, task, replace(budget, memory=budget.memory / threads))
        with Threads(), ThreadPoolExecutor(threads, "certify: slices", limit_this_thread) as pool:
            yield from _gathered(pool, each, slices, threads, budget)
    else:
        yield task(range(slices), budget)


def _gathered(
    executor: Executor, task: Callable[[range], Result], slices: int, count: int, budget: Budget
) -> Iterator[Result]:
    futures: deque[Future[Result]] = deque()
    try:
        futures.extend(executor.submit(task, range(first, slices, count)) for first in range(count))
        while futures:
            while not wait([futures[0]], timeout=0.05).done:
                budget.poll()
            yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()


def _checked(task: Task[Result], budget: Budget, numbers: range) -> Result:
    require_ieee()  # the rounding mode belongs to the thread
    return task(numbers, budget)


def _elsewhere(task: Task[Result], deadline: float, memory: float, numbers: range) -> Result:
    """A Budget cannot be pickled, and its clock means nothing on another machine, so the time of day is sent."""
    return _checked(task, Budget(memory=memory).within(deadline - time.time()), numbers)
