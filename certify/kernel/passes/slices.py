"""Running the slices of a contraction: here, on threads, or on the user's executor."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar

from certify.kernel.arithmetic.floats import require_ieee
from certify.kernel.budget import Budget
from certify.kernel.passes.network import Tree
from certify.machine.threads import Threads, limit_this_thread

Result = TypeVar("Result")
Task = Callable[[range, Budget], Result]

MAX_TASKS = 256
"""On an executor. Each is sent its own copy of the shared tensors."""


def over_slices(task: Task[Result], tree: Tree, shared: int, each: int, budget: Budget) -> Iterator[Result]:
    """The results of `task` on runs of slice numbers that cover every slice once.

    `shared` bytes are in use throughout, and a running task needs `each` more. The task must be picklable and pure.
    """
    budget.demand(memory=shared + each)
    threads = int(min(budget.machine.cores, tree.slices, (budget.memory - shared) / max(each, 1)))
    if budget.executor is not None and tree.slices > 1:
        remote = partial(_elsewhere, task, time.time() + budget.remaining, budget.memory)
        yield from _gathered(budget.executor, remote, tree.slices, min(tree.slices, MAX_TASKS), budget)
    elif threads > 1:
        with Threads(), ThreadPoolExecutor(threads, "certify: slices", limit_this_thread) as pool:
            yield from _gathered(pool, partial(_checked, task, budget), tree.slices, threads, budget)
    else:
        yield task(range(tree.slices), budget)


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
