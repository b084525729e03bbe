"""The parts of a report that several commands share: the model as read, an interval, the claims."""

from typing import Any

from certify.cli.output import PROVED, REFUTED, UNDECIDED, ceiling_text, interval_text
from certify.formats.claims import Claim, Verdict
from certify.formats.instance import Instance
from certify.kernel.bounds import Bounds
from certify.kernel.model import Ising

Rows = list[tuple[str, str]]


def model_rows(instance: Instance) -> Rows:
    base = instance.base
    if isinstance(base, Ising):
        fields = "with fields" if base.fields.any() else "no fields"
        size = f"{_counted(base.n, 'spin')}, {_counted(len(base.pairs), 'coupling')}, {fields}"
    else:
        states = f"of up to {_counted(int(instance.states.max(initial=1)), 'state')}"
        size = f"{_counted(instance.n, 'variable')} {states}, {_counted(len(base.arities), 'factor')}"
    if instance.evidence:
        size += f", {len(instance.evidence):,} observed"
    rows = [("model", f"{instance.name}: {size}" if instance.name else size), ("Z", instance.meaning)]
    return [*rows, ("beta", f"{instance.beta!r}".removesuffix(".0")), *(("note", note) for note in instance.notes)]


def model_json(instance: Instance) -> dict[str, Any]:
    return {
        "name": instance.name,
        "variables": instance.n,
        "factors": len(instance.base.pairs if isinstance(instance.base, Ising) else instance.base.arities),
        "meaning": instance.meaning,
        "beta": instance.beta,
        "evidence": sorted(instance.evidence.items()),
        "notes": instance.notes,
        "digest": instance.digest,
    }


def bounds_rows(bounds: Bounds, label: str = "log Z") -> Rows:
    if bounds.upper == -float("inf"):
        return [(label, "−∞ (no state has positive weight)")]
    return [(label, interval_text(bounds.lower, bounds.upper)), ("width", ceiling_text(bounds.width, 3))]


def bounds_json(bounds: Bounds) -> dict[str, Any]:
    return {"lower": bounds.lower, "upper": bounds.upper, "width": bounds.width}


def claim_rows(claims: list[tuple[Claim, Verdict]]) -> Rows:
    return [("claim", f"{claim}: {verdict}") for claim, verdict in claims]


def claims_json(claims: list[tuple[Claim, Verdict]]) -> list[dict[str, str]]:
    return [{"claim": str(claim), "verdict": verdict} for claim, verdict in claims]


def status_of(claims: list[tuple[Claim, Verdict]], too_wide: bool = False) -> int:
    verdicts = {verdict for _, verdict in claims}
    return REFUTED if "refuted" in verdicts else UNDECIDED if "undecided" in verdicts or too_wide else PROVED


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
