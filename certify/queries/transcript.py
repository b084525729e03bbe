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


@dataclasses.dataclass
class _Running:
    """A step that has begun, and may not have ended."""

    entry: dict[str, Any]  # the kernel's, which gets a result at the end
    record: dict[str, Any]  # what is written
    cases: list[int]
    machines: dict[Goal, int] = dataclasses.field(default_factory=dict)  # each table machine has a goal of its own


class Transcript(list[dict[str, Any]]):
    """A log for the kernel. It copies a step's arguments as the step starts, since a rule may change them later."""

    def __init__(self) -> None:
        super().__init__()
        self._numbers: dict[Goal, int] = {}
        self._roots: list[Goal] = []
        self._steps: list[dict[str, Any]] = []
        self._running: list[_Running] = []

    def append(self, entry: dict[str, Any]) -> None:
        self._record_results()
        goal = entry["goal"]
        if "function" not in entry:
            self._record_choice(self._running[-1], entry["step"], goal, entry["options"])
        # Goals with the same root share their bounds. Such a step is part of the one that runs, and not a case of it.
        elif not (self._running and goal.bounds is self._running[-1].entry["goal"].bounds):
            self._record_step(entry, goal)

    def _record_step(self, entry: dict[str, Any], goal: Goal) -> None:
        if goal not in self._numbers:
            self._roots.append(goal)
            if self._running:
                self._running[-1].cases.append(self._number(goal))
        call = inspect.signature(entry["function"]).bind(goal, *entry["arguments"], **entry["options"])
        call.apply_defaults()
        cases: list[int] = []
        record: dict[str, Any] = {"step": entry["step"], "goal": self._number(goal)}
        record["arguments"] = {name: self._plain(value, cases) for name, value in list(call.arguments.items())[1:]}
        self._steps.append(record)
        self._running.append(_Running(entry, record, cases))

    def encode(self, digest: str) -> bytes:
        self._record_results()
        roots = [
            {"goal": self._number(root), "model": self._model(root.model), "bounds": self._plain(root.bounds, [])}
            for root in self._roots
        ]
        document = {"transcript": VERSION, "of": digest, "roots": roots, "steps": self._steps}
        return msgspec.json.encode(document, enc_hook=lambda array: self._plain(array, [])) + b"\n"

    def _record_choice(self, step: _Running, name: str, goal: Goal, options: dict[str, Any]) -> None:
        """Batches of instructions that follow each other with the same numbers are joined, so those stand once."""
        choices, choice = step.record.setdefault("choices", []), dict[str, Any](choice=name)
        if name != "basis":
            choice["machine"] = step.machines.setdefault(goal, len(step.machines))
        if name != "perform":
            choices.append(choice | self._plain(options, []))
            return
        numbers = np.empty(0) if options["numbers"] is None else options["numbers"]
        if not (choices and choice.items() <= choices[-1].items() and np.array_equal(choices[-1]["numbers"], numbers)):
            choices.append(choice | {"code": [], "numbers": numbers.copy()})
        choices[-1]["code"] += options["code"].tolist()

    def _record_results(self) -> None:
        while self._running and "result" in self._running[-1].entry:
            step = self._running.pop()
            returned = result if isinstance(result := step.entry["result"], tuple) else (result,)
            step.record["result"] = next((self._number(part) for part in returned if isinstance(part, Goal)), None)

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
            case tuple() if names := getattr(value, "_fields", None):
                return self._plain(dict(zip(names, value, strict=True)), cases)
            case list() | tuple() | range():
                return [self._plain(item, cases) for item in value]
            case dict():
                return {name: self._plain(item, cases) for name, item in value.items()}
            case _ if callable(value):
                return {"cases": cases}
            case msgspec.Struct():
                return self._plain(msgspec.structs.asdict(value), cases)
        return self._plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, cases)
