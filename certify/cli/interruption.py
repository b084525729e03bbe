"""Ctrl-C, SIGTERM and SIGHUP all raise KeyboardInterrupt, but not while finished work is being written."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]

PATIENCE = 2.0
"""Seconds in which more signals count as echoes of the first: `timeout` and a closing terminal each send two.
A later one ends even a write that hangs."""


@dataclass
class _State:
    first: float | None = None  # when the first signal came
    holding: bool = False


_state = _State()


@contextmanager
def signals_interrupt() -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under `nohup`, stays so."""
    heeded = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, _on_signal) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        _state.first = None


@contextmanager
def held() -> Iterator[None]:
    """A first signal that comes during this block takes effect at its end."""
    first, _state.holding = _state.first, True
    try:
        yield
    finally:
        _state.holding = False
    if _state.first != first:
        raise KeyboardInterrupt


def _on_signal(*_: object) -> None:
    if _state.first is None:
        _state.first = time.monotonic()
        if not _state.holding:
            raise KeyboardInterrupt
    elif time.monotonic() - _state.first > PATIENCE:
        raise KeyboardInterrupt
