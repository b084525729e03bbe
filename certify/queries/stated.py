"""The intervals that a certificate states. docs/certificates.md lists them, and explains the margin."""

import math
from typing import Any

from certify.certificate import AnyStatement, Certificate, End
from certify.errors import Rejected, require
from certify.formats.instance import Instance
from certify.kernel.bounds import Bounds
from certify.queries.provenance import rules_in

ROUNDING = 1e-9
"""The margin for rounding, as a share of the size of an end."""

CANCELLATION = 1e-6
"""Where large terms cancel, the size says nothing about the rounding. The width does, if it is as small as this."""

TRUNCATION = 0.05
"""The margin for `boundary`, as a share of the width. What it leaves out depends on rounding."""


def certificate_for(instance: Instance, statement: AnyStatement, answer: Any) -> Certificate:
    """It states the answer, less a margin, so that the checker reaches it on other machines too."""
    certificate = Certificate.of(instance, statement, proves := dict[str, list[End]]())
    truncated = "boundary" in rules_in(statement)
    for name, intervals in _intervals(certificate.about, answer).items():
        proves[name] = [_written(end) for interval in intervals for end in _with_margin(interval, truncated)]
    return certificate


def require_reached(certificate: Certificate, answer: Any) -> None:
    """Each interval of the checker's answer must lie in the one that is stated. Format 1 states none."""
    if certificate.proves is None:
        return
    reached = _intervals(certificate.about, answer)
    require(certificate.proves.keys() == reached.keys(), f"`proves` must hold {' and '.join(reached)}, and no more")
    for name, intervals in reached.items():
        ends = [float(end) for end in certificate.proves[name]]
        require(len(ends) == 2 * len(intervals), f"`{name}` in `proves` must hold {2 * len(intervals)} numbers")
        for place, (lower, upper, found) in enumerate(zip(ends[::2], ends[1::2], intervals, strict=True)):
            if not lower <= found.lower <= found.upper <= upper:
                raise Rejected(
                    f"the certificate states that {name}{f'[{place}]' * (len(intervals) > 1)} is in "
                    f"[{lower!r}, {upper!r}], but its proofs reach only [{found.lower!r}, {found.upper!r}]"
                )


def _intervals(about: str, answer: Any) -> dict[str, list[Bounds]]:
    match about:
        case "marginals":
            return {"total_width": [Bounds(0.0, (answer.ends[:, 1] - answer.ends[:, 0]).sum())]}
        case "sweep":
            return {"log_z": list(map(Bounds, answer.knots.log_z.lo, answer.knots.log_z.hi))}
        case "count":
            return {"log_count": [answer.log]}
        case "tail":
            chance = Bounds(answer.lower, answer.upper)
            return {"probability": [chance], "log_probability": [Bounds(upper=answer.log_upper)]}
    name = {"log-z": "log_z", "map": "largest_log_weight", "likelihood": "log_likelihood"}[about]
    return {name: [Bounds(answer.lower, answer.upper)]}


def _with_margin(interval: Bounds, truncated: bool) -> tuple[float, float]:
    def margin(end: float) -> float:
        if end == 0 or math.isinf(end):  # no rounding went into these
            return 0.0
        size = max(1.0, abs(end))
        width = interval.width if math.isfinite(interval.width) else size
        return ROUNDING * size + min(width, CANCELLATION) + TRUNCATION * width * truncated

    return interval.lower - margin(interval.lower), interval.upper + margin(interval.upper)


def _written(end: float) -> End:
    return end if math.isfinite(end) else "inf" if end > 0 else "-inf"
