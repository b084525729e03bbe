"""The steps that the kernel took, written for another checker. No bound rests on this. See docs/certificates.md."""

import dataclasses
import inspect
import math
from typing import Any

import msgspec
import numpy as np

from certify.kernel.goal import Goal
from certify.kernel.model import Ising, Model

VERSION = 1


class Transcript(list[dict[str, Any]]):
    """A log for the kernel. It copies a step's arguments as the step starts, since a rule may change them later."""

    def __init__(self) -> None:
        super().__init__()
        self._numbers: dict[Goal, int] = {}
        self._roots: list[Goal] = []
        self._steps: list[dict[str, Any]] = []
        self._running: list[tuple[dict[str, Any], dict[str, Any], list[int]]] = []  # entry, record and cases

    def append(self, entry: dict[str, Any]) -> None:
        self._record_results()
        goal = entry["goal"]
        # Goals with the same root share their bounds. Such a step is part of the one that runs, and not a case of it.
        if self._running and goal.bounds is self._running[-1][0]["goal"].bounds:
            return
        if goal not in self._numbers:
            self._roots.append(goal)
            if self._running:
                self._running[-1][2].append(self._number(goal))
        call = inspect.signature(entry["function"]).bind(goal, *entry["arguments"], **entry["options"])
        call.apply_defaults()
        cases: list[int] = []
        record: dict[str, Any] = {"step": entry["step"], "goal": self._number(goal)}
        record["arguments"] = {name: self._plain(value, cases) for name, value in list(call.arguments.items())[1:]}
        self._steps.append(record)
        self._running.append((entry, record, cases))

    def encode(self, digest: str) -> bytes:
        self._record_results()
        roots = [
            {"goal": self._number(root), "model": self._model(root.model), "bounds": self._plain(root.bounds, [])}
            for root in self._roots
        ]
        return msgspec.json.encode({"transcript": VERSION, "of": digest, "roots": roots, "steps": self._steps}) + b"\n"

    def _record_results(self) -> None:
        while self._running and "result" in self._running[-1][0]:
            entry, record, _ = self._running.pop()
            returned = entry["result"] if isinstance(entry["result"], tuple) else (entry["result"],)
            record["result"] = next((self._number(part) for part in returned if isinstance(part, Goal)), None)

    def _number(self, goal: Goal) -> int:
        return self._numbers.setdefault(goal, len(self._numbers))

    def _model(self, model: Model) -> dict[str, Any]:
        spins = isinstance(model, Ising)
        arrays = ("pairs", "couplings", "fields") if spins else ("states", "arities", "scopes", "values")
        parts = {name: self._plain(getattr(model, name), []) for name in (*arrays, "offset", "slack")}
        return {"kind": "ising" if spins else "factors"} | parts

    def _plain(self, value: Any, cases: list[int]) -> Any:
        """As JSON. A callback becomes `cases`, which is filled while the step runs."""
        match value:
            case np.ndarray():
                data = value.ravel().tolist()
                finite = value.dtype.kind in "biu" or np.isfinite(value).all()
                return {"shape": value.shape, "data": data if finite else self._plain(data, cases)}
            case np.generic():
                return self._plain(value.item(), cases)
            case float() if not math.isfinite(value):
                return str(value)
            case None | int() | float() | str():
                return value
            case Goal():
                return {"goal": self._number(value)}
            case list() | tuple() | range():
                return [self._plain(item, cases) for item in value]
            case dict():
                return {name: self._plain(item, cases) for name, item in value.items()}
            case _ if callable(value):
                return {"cases": cases}
            case msgspec.Struct():
                return self._plain(msgspec.structs.asdict(value), cases)
        return self._plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, cases)
