"""`certify.check`: prove an interval for log Z."""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

from certify.checker.bounds import Bounds
from certify.checker.certificate import Certificate
from certify.checker.statements.log_z import LogZ
from certify.errors import InputError
from certify.formats.objects import as_instance
from certify.model.claims import Claim, Verdict
from certify.model.instance import Instance
from certify.queries.running import budget_for, footprint, run_until_deadline
from certify.solvers import schedule
from certify.solvers.ledger import Ledger
from certify.solvers.methods import Choice


@dataclass(frozen=True)
class Result(Bounds):
    """lower ≤ log Z ≤ upper, as the checker found it."""

    methods: dict[str, str] = field(kw_only=True)  # which method proved the "lower" side and which the "upper"
    claims: list[tuple[Claim, Verdict]] = field(kw_only=True)
    certificate: Certificate = field(kw_only=True, repr=False)
    instance: Instance = field(kw_only=True, repr=False)
    seconds: float = field(kw_only=True)
    notes: tuple[str, ...] = field(kw_only=True)  # methods that were named and gave nothing, or that failed


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a query. It carries the best answer proved so far."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


def check(
    model: Any,
    *,
    time_limit: float = 10.0,
    width: float | None = None,
    memory: float = 2.0,
    methods: str | Iterable[str] = (),
    solver: str = "dual",
    inequalities: str | None = None,
    level: int = 1,
    local: int = 0,
    executor: Executor | None = None,
    on_progress: Callable[[Bounds, dict[str, str]], None] | None = None,
) -> Result:
    """The narrowest interval that can be proved in `time_limit` seconds and `memory` GB, or one of at most `width`.

    `model` is an instance, a path, an instance's JSON object, or a dimod, pgmpy or networkx object.
    """
    start = time.monotonic()
    choice = Choice((methods,) if isinstance(methods, str) else tuple(methods), solver, inequalities, level, local)
    if width is not None and not 0 < width < math.inf:
        raise InputError(f"width is {width}; it must be positive and finite")
    instance = as_instance(model)
    if choice.climbs_hierarchy and instance.model.as_ising is None:
        raise InputError("--level and --local are for binary pairwise models without zeros")
    in_use = footprint(instance.model)
    budget = budget_for(time_limit, memory, executor, in_use)
    budget = budget.within(max(budget.remaining - (time.monotonic() - start), 0.0))
    ledger = Ledger(instance.model, budget, width or 0.0)
    if on_progress is not None:
        ledger.on_progress = lambda _: on_progress(ledger.bounds.printable(), _methods(ledger))
    try:
        run_until_deadline(lambda: schedule.solve(ledger, budget, choice), budget, enough=lambda: ledger.settled)
    except KeyboardInterrupt:
        raise Interrupted(_result(instance, ledger.closed(), choice, start)) from None
    return _result(instance, ledger.closed(), choice, start)


def _result(instance: Instance, ledger: Ledger, choice: Choice, start: float) -> Result:
    bounds = ledger.bounds.printable()
    silent = [] if ledger.settled else [method for method in choice.methods if method not in ledger.by_method]
    notes = [
        f"{method} gave no bound: it does not apply to this model, or not in this time and memory" for method in silent
    ]
    return Result(
        bounds.lower,
        bounds.upper,
        methods=_methods(ledger),
        claims=[(claim, claim.verdict(bounds.lower, bounds.upper)) for claim in instance.claims],
        certificate=Certificate.of(instance, LogZ(ledger.proofs)),
        instance=instance,
        seconds=time.monotonic() - start,
        notes=tuple(dict.fromkeys(notes + ledger.faults)),
    )


def _methods(ledger: Ledger) -> dict[str, str]:
    return {"lower": ledger.lower.method, "upper": ledger.upper.method}
