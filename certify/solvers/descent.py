"""Limited-memory BFGS for what SciPy's cannot take: a preconditioner, and values that are infinite outside a domain."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from certify.arrays import Floats
from certify.kernel.budget import Budget

Preconditioner = Callable[[Floats], Floats]

MEMORY = 8
STEPS_PER_PRECONDITIONER = 8
SUFFICIENT_DECREASE = 1e-4


@dataclass(frozen=True)
class Point:
    at: Floats
    value: float
    gradient: Floats
    preconditioner: Callable[[], Preconditioner]  # builds an approximate inverse Hessian, which is dear


def minimise(
    evaluate: Callable[[Floats], Point | None],
    point: Point,
    budget: Budget,
    tolerance: float,
    steps: int = 1000,
    signed: int | None = None,
) -> Point:
    """Descend until steps gain less than `tolerance`. Only the first `signed` variables may go below zero."""
    floor = np.zeros(len(point.at))
    floor[:signed] = -np.inf
    history: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    idle = 0
    for step in range(steps):
        if idle == 3 or budget.remaining == 0:
            break
        if step % STEPS_PER_PRECONDITIONER == 0:
            precondition = point.preconditioner()
        free = (point.at > floor) | (point.gradient < 0)
        moves = history if free.all() else deque((s * free, y * free) for s, y in history)
        direction = _direction(point.gradient * free, moves, precondition) * free
        better = _line_search(evaluate, point, direction, floor, budget)
        if better is None:
            if not history:
                break
            history.clear()
            continue
        history.append((better.at - point.at, better.gradient - point.gradient))
        idle = idle + 1 if point.value - better.value < tolerance else 0
        point = better
    return point


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats]], precondition: Preconditioner) -> Floats:
    moves = [(s, y, curvature) for s, y in history if (curvature := s @ y) > 0]
    direction, shares = -gradient, []
    for s, y, curvature in reversed(moves):
        shares.append(s @ direction / curvature)
        direction -= shares[-1] * y
    direction = precondition(direction)
    if moves:
        _, y, curvature = moves[-1]
        direction *= curvature / (y @ precondition(y))
    for s, y, curvature in moves:
        direction += (shares.pop() - y @ direction / curvature) * s
    return direction


def _line_search(
    evaluate: Callable[[Floats], Point | None], point: Point, direction: Floats, floor: Floats, budget: Budget
) -> Point | None:
    length = 1.0
    while length > 1e-8 and budget.remaining > 0 and point.gradient @ direction < 0:
        trial = np.maximum(point.at + length * direction, floor)
        promised = point.gradient @ (trial - point.at)
        found = evaluate(trial) if promised < 0 else None
        if found is not None and found.value < point.value + SUFFICIENT_DECREASE * promised:
            return found
        length /= 3
    return None
