"""Running the entries of the audit."""

import difflib
from dataclasses import asdict, dataclass

from certify.errors import InputError
from certify.papers.entries import ENTRIES, NOT_DECIDABLE
from certify.papers.findings import CLAIM, Check, Entry, Value, verdict_of
from certify.papers.outcomes import DIGITS, REFUTED, UNDECIDED, Outcome, enclosure, working_precision


@dataclass(frozen=True)
class AuditedClaim:
    id: str
    name: str
    source: str
    statement: str
    verdict: str
    recorded: str
    note: str
    witness: dict[str, str]
    enclosures: dict[str, list[str]]
    checks: list[dict]
    """Each has a role (claim, correction or support) and the fields of an `Outcome`."""


@dataclass(frozen=True)
class Audit:
    claims: list[AuditedClaim]

    @property
    def changed(self) -> list[AuditedClaim]:
        """The claims whose verdict is not the recorded one."""
        return [claim for claim in self.claims if claim.verdict != claim.recorded]


def audit(*names: str, digits: int = DIGITS) -> Audit:
    """Compute the verdict on the named claims of the two papers, or on all of them."""
    entries = list(dict.fromkeys(map(_look_up, names))) or ENTRIES
    with working_precision(digits):
        return Audit([_run(entry, digits) for entry in entries])


def _look_up(name: str) -> Entry:
    known = {key.lower(): entry for entry in ENTRIES for key in (entry.id, entry.name)}
    if name.lower() in known:
        return known[name.lower()]
    if name.upper() in NOT_DECIDABLE:
        raise InputError(f"{name} has no entry: {NOT_DECIDABLE[name.upper()]}")
    close = [key for key in known if name.lower() in key] or difflib.get_close_matches(name.lower(), known)
    raise InputError(
        f"no claim is called {name!r}; " + (f"try {', '.join(close[:6])}" if close else "give no name to see all")
    )


def _run(entry: Entry, digits: int) -> AuditedClaim:
    findings: list[Check | Value] = []
    try:
        findings.extend(entry.find())
    except (ValueError, ArithmeticError) as error:  # such as a root that is no longer where the entry expects it
        findings.append(Check(CLAIM, Outcome("the entry's calculations finish", UNDECIDED, detail=str(error))))
        verdict = UNDECIDED
    else:
        verdict = verdict_of([finding for finding in findings if isinstance(finding, Check)])
    checks: list[dict]
    checks = [{"role": check.role} | asdict(check.outcome) for check in findings if isinstance(check, Check)]
    witness: dict[str, str] = next((check["witness"] for check in checks if check["verdict"] == REFUTED), {})
    values = {item.name: enclosure(item.number, digits) for item in findings if isinstance(item, Value)}
    described = entry.id, entry.name, entry.source, entry.statement
    return AuditedClaim(*described, verdict, entry.recorded, entry.note, witness, values, checks)
