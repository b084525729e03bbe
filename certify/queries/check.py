"""`certify.check`: prove an interval for log Z."""

import importlib
import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

from certify.certificate import Certificate
from certify.errors import InputError, Unavailable
from certify.formats.claims import Claim, Verdict
from certify.formats.instance import Instance
from certify.kernel.bounds import Bounds
from certify.kernel.questions.log_z import LogZ
from certify.queries.provenance import rules_behind
from certify.queries.session import Session
from certify.queries.stated import certificate_for
from certify.scheduler.choice import Choice, names_of
from certify.solvers.ledger import Ledger


@dataclass(frozen=True)
class Result(Bounds):
    """lower ≤ log Z ≤ upper, as the checker found it."""

    methods: dict[str, str] = field(kw_only=True)  # which method proved the "lower" side and which the "upper"
    rules: dict[str, list[str]] = field(kw_only=True)  # the rules behind each side, outermost first
    claims: list[tuple[Claim, Verdict]] = field(kw_only=True)
    certificate: Certificate = field(kw_only=True, repr=False)
    instance: Instance = field(kw_only=True, repr=False)
    seconds: float = field(kw_only=True)
    notes: tuple[str, ...] = field(kw_only=True)  # why the interval is wide, what would help, and what failed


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
    choice = Choice(names_of(methods), solver, inequalities, level, local)
    if width is not None and not 0 < width < math.inf:
        raise InputError(f"width is {width}; it must be positive and finite")
    with Session(model, time_limit, memory, choice, executor) as session:
        if choice.climbs_hierarchy and session.instance.model.as_ising is None:
            raise InputError("--level and --local are for binary pairwise models without zeros")
        if solver == "scs":
            _require_scs()
        ledger = Ledger(session.instance.model, session.budget, width or 0.0)
        if on_progress is not None:
            ledger.on_progress = lambda current: on_progress(current.bounds.printable(), _methods(current))
        session.improved(ledger, session.remaining)
        session.notes += session.explanation(ledger)
        return session.returned(_result(session, ledger))


def _require_scs() -> None:
    try:
        importlib.import_module("scs")
    except Exception as error:  # one that was built for another NumPy raises all sorts
        raise Unavailable(f"--solver scs: SCS cannot be imported: {error}") from None


def _result(session: Session, ledger: Ledger) -> Result:
    instance, bounds = session.instance, ledger.bounds.printable()
    return Result(
        bounds.lower,
        bounds.upper,
        methods=_methods(ledger),
        rules={"lower": rules_behind(ledger.lower.proof, "lower"), "upper": rules_behind(ledger.upper.proof, "upper")},
        claims=[(claim, claim.verdict(bounds.lower, bounds.upper)) for claim in instance.claims],
        certificate=certificate_for(instance, LogZ(ledger.proofs), bounds),
        instance=instance if instance.anchor is None else replace(instance, anchor=None),
        seconds=session.budget.now() - session.started,
        notes=session.all_notes(),
    )


def _methods(ledger: Ledger) -> dict[str, str]:
    return {"lower": ledger.lower.method, "upper": ledger.upper.method}
