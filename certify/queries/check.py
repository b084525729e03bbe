"""`certify.check`: prove an interval for log Z."""

import math
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

from certify.checker.bounds import Bounds
from certify.checker.budget import Budget
from certify.checker.certificate import Certificate
from certify.checker.statements.log_z import LogZ
from certify.errors import InputError
from certify.formats.objects import as_instance
from certify.model.claims import Claim, Verdict
from certify.model.instance import Instance
from certify.queries.provenance import rules_in
from certify.queries.running import budget_for, footprint, run_until_deadline
from certify.solvers import schedule
from certify.solvers.anchor import anchored
from certify.solvers.ledger import Ledger
from certify.solvers.methods import Choice, names_of

LOADING = 0.7
"""Seconds that Numba takes to load. They are given back if that has left a side with nothing but the trivial bound."""


@dataclass(frozen=True)
class Result(Bounds):
    """lower ≤ log Z ≤ upper, as the checker found it."""

    methods: dict[str, str] = field(kw_only=True)  # which method proved the "lower" side and which the "upper"
    rules: dict[str, list[str]] = field(kw_only=True)  # the rules behind each side, outermost first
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
    choice = Choice(names_of(methods), solver, inequalities, level, local)
    if width is not None and not 0 < width < math.inf:
        raise InputError(f"width is {width}; it must be positive and finite")
    instance = as_instance(model)
    if choice.climbs_hierarchy and instance.model.as_ising is None:
        raise InputError("--level and --local are for binary pairwise models without zeros")
    budget = budget_for(time_limit, memory, executor, footprint(instance.model))
    budget = budget.within(max(budget.remaining - (time.monotonic() - start), 0.0))
    instance = anchored(instance, budget, choice.allows("exact"))
    ledger, had_kernels = Ledger(instance.model, budget, width or 0.0), "numba" in sys.modules
    if on_progress is not None:
        ledger.on_progress = lambda current: on_progress(current.bounds.printable(), _methods(current))
    try:
        _run(ledger, choice)
        unbounded = "trivial" in _methods(ledger).values() and not ledger.settled
        if unbounded and budget.deadline < budget.now() and not had_kernels and "numba" in sys.modules:
            ledger = ledger.continued(Budget(budget.now() + LOADING, budget.memory, executor))
            _run(ledger, choice)
    except KeyboardInterrupt:
        raise Interrupted(_result(instance, ledger.closed(), choice, start)) from None
    return _result(instance, ledger.closed(), choice, start)


def _run(ledger: Ledger, choice: Choice) -> None:
    run_until_deadline(lambda: schedule.solve(ledger, ledger.budget, choice), ledger.budget, lambda: ledger.settled)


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
        rules={"lower": rules_in(ledger.lower.proof, "lower"), "upper": rules_in(ledger.upper.proof, "upper")},
        claims=[(claim, claim.verdict(bounds.lower, bounds.upper)) for claim in instance.claims],
        certificate=Certificate.of(instance, LogZ(ledger.proofs)),
        instance=instance if instance.anchor is None else replace(instance, anchor=None),
        seconds=time.monotonic() - start,
        notes=tuple(dict.fromkeys(notes + ledger.faults)),
    )


def _methods(ledger: Ledger) -> dict[str, str]:
    return {"lower": ledger.lower.method, "upper": ledger.upper.method}
