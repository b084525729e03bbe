"""The answer to each kind of question, as text and as JSON. The queries and `verify` print through this."""

from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cache, singledispatch
from typing import Any

import numpy as np

from certify.arrays import Floats
from certify.cli import laws, report
from certify.cli.delivery import File, hand_over
from certify.cli.output import ceiling_text, floor_text, interval_text, say_json, say_rows
from certify.cli.report import Rows
from certify.formats.claims import Claim, Verdict
from certify.formats.instance import Instance
from certify.kernel.bounds import Bounds
from certify.kernel.questions.count import Solutions
from certify.kernel.questions.likelihood import LogLikelihood
from certify.kernel.questions.map import Best
from certify.kernel.questions.marginals import Probabilities
from certify.kernel.questions.question import Answer
from certify.kernel.questions.sweep import Curves
from certify.kernel.questions.tail import Chance

Document = dict[str, Any]

TEXT_BITS, JSON_BITS = 100, 10_000
"""Longer counts are written with an exponent. Python's own JSON reader stops at 4,300 digits."""

EXACT_WIDTH = 1e-9
"""Relative to max(1, the size of the value)."""


def show(
    answer: Answer, instance: Instance, as_json: bool, extra: Document, claims: Sequence[tuple[Claim, Verdict]] = ()
) -> None:
    if as_json:
        extra = extra | ({"claims": report.claims_json(list(claims))} if claims else {})
        say_json(document(answer) | {"model": report.model_json(instance), "notes": answer.notes} | extra)
        return
    about = [row for row in report.model_rows(instance) if row[0] != "beta" or not isinstance(answer, Curves)]
    say_rows(about + rows(answer) + report.claim_rows(list(claims)) + [("note", note) for note in answer.notes])


def answer_to(query: Callable[[], Any]) -> Any:
    """After Ctrl-C, what had been proved by then."""
    from certify.queries.session import Interrupted

    try:
        return query()
    except Interrupted as interrupted:
        return interrupted.result


def deliver(answer: Any, instance: Instance, output: str | None, as_json: bool, *files: File, **extra: Any) -> None:
    """The certificate, any other files, and the report."""
    hand_over(
        [(output, answer.certificate.save), *files],
        lambda: show(answer, instance, as_json, {"about": answer.certificate.about} | extra),
    )


def is_exact(answer: Any) -> bool:
    """Whether nothing but rounding is left between the bounds of an answer, or of a `Bounds`."""
    match answer:
        case Solutions():
            return answer.lower == answer.upper or is_exact(answer.log)
        case Probabilities():
            return all(np.all(np.diff(law) <= EXACT_WIDTH) for law in (answer.marginals.rows, *answer.pairs.values()))
        case Curves():
            return all(is_exact(Bounds(*ends)) for ends in zip(answer.log_z.lo, answer.log_z.hi, strict=True))
    return Bounds(answer.lower, answer.upper).width <= EXACT_WIDTH * max(1.0, min(abs(answer.lower), abs(answer.upper)))


@singledispatch
def rows(answer: Answer) -> Rows:
    raise NotImplementedError


@singledispatch
def document(answer: Answer) -> Document:
    raise NotImplementedError


@rows.register
def _marginals_rows(answer: Probabilities) -> Rows:
    listed: Rows = [("", lines) for lines in laws.as_text(answer.marginals, answer.estimates)]
    listed += [(f"x{i},x{j}", _law_text(law)) for (i, j), law in answer.pairs.items()]
    if len(answer.widths):
        median, widest = (ceiling_text(float(x), 3) for x in (np.median(answer.widths), answer.widths.max()))
        listed.append(("width", f"median {median}, largest {widest}"))
    return listed


@document.register
def _marginals_document(answer: Probabilities) -> Document:
    pairs = [{"variables": pair, "marginals": law.tolist()} for pair, law in answer.pairs.items()]
    estimates = {} if answer.estimates is None else {"estimates": [law.tolist() for law in answer.estimates]}
    return {"marginals": laws.as_json(answer.marginals), "pairs": pairs} | estimates


def _law_text(law: Floats) -> str:
    outcomes = zip(_outcome_names(law.shape[:-1]), law.reshape(-1, 2).tolist(), strict=True)
    return "  ".join(f"{name}: [{floor_text(lower, 6)}, {ceiling_text(upper, 6)}]" for name, (lower, upper) in outcomes)


@cache
def _outcome_names(shape: tuple[int, ...]) -> list[str]:
    return [",".join(map(str, outcome)) for outcome in np.ndindex(shape)]


@rows.register
def _map_rows(answer: Best) -> Rows:
    if answer.upper == -np.inf:
        return [("state", "none has positive weight")]
    state = "none of positive weight was found" if answer.state is None else " ".join(map(str, answer.state))
    listed = [("state", state)]
    for what, best in ("log weight", answer), ("cut", answer.cut):
        if best is not None:
            listed += [("found", f"{what} {_point_text(best.found)}")] * (best.state is not None)
            listed.append(("proved", f"no {what} above {ceiling_text(best.upper)}"))
    return listed


@document.register
def _map_document(answer: Best) -> Document:
    cut = {} if answer.cut is None else {"cut": report.bounds_json(Bounds(answer.cut.lower, answer.cut.upper))}
    return {"state": answer.state} | report.bounds_json(Bounds(answer.lower, answer.upper)) | cut


def _point_text(bounds: Bounds) -> str:
    """A narrow interval as a short number and a radius, so that a whole number looks like one."""
    if bounds.lower == -np.inf:
        return "−∞"
    point = 0.0 if bounds.lower <= 0 <= bounds.upper else float(f"{bounds.lower / 2 + bounds.upper / 2:.10g}")
    radius = (Bounds(min(bounds.lower, point), max(bounds.upper, point)).printable()).width
    return f"{point:.10g} ± {ceiling_text(radius, 1)}"


@rows.register
def _likelihood_rows(answer: LogLikelihood) -> Rows:
    hidden = np.count_nonzero(answer.data < 0)
    data = ("data", f"rows: {len(answer.data):,}, hidden values: {hidden:,}, {answer.data_digest}")
    if answer.upper == -np.inf:
        return [data, ("log L", "−∞ (some row has probability 0)")]
    return [
        data,
        *report.bounds_rows(Bounds(answer.lower, answer.upper), "log L"),
        ("per row", interval_text(answer.per_row.lower, answer.per_row.upper)),
        ("log Z", interval_text(answer.log_z.lower, answer.log_z.upper)),
    ]


@document.register
def _likelihood_document(answer: LogLikelihood) -> Document:
    parts = {"per_row": report.bounds_json(answer.per_row), "log_z": report.bounds_json(answer.log_z)}
    data = {"rows": len(answer.data), "hidden": int(np.count_nonzero(answer.data < 0)), "digest": answer.data_digest}
    return report.bounds_json(Bounds(answer.lower, answer.upper)) | parts | {"data": data}


@rows.register
def _tail_rows(answer: Chance) -> Rows:
    weights = [] if answer.weights is None else [("a", " ".join(map(repr, answer.weights.tolist())))]
    chance = f"[{floor_text(answer.lower, 6)}, {ceiling_text(answer.upper, 6)}]"
    return [("event", answer.event), *weights, ("P", chance), ("ln P", f"at most {ceiling_text(answer.log_upper, 8)}")]


@document.register
def _tail_document(answer: Chance) -> Document:
    weights = {} if answer.weights is None else {"weights": answer.weights.tolist()}
    bounds = {"lower": answer.lower, "upper": answer.upper, "log_upper": answer.log_upper}
    return bounds | {"event": answer.event} | weights


@rows.register
def _count_rows(answer: Solutions) -> Rows:
    lower, upper = _counts(answer, TEXT_BITS)
    return [
        ("count", f"{lower}" if lower == upper else f"[{lower}, {upper}]"),
        *report.bounds_rows(answer.log, "ln")[:1],
    ]


@document.register
def _count_document(answer: Solutions) -> Document:
    lower, upper = _counts(answer, JSON_BITS)
    return {"lower": lower, "upper": upper, "log": report.bounds_json(answer.log)}


def _counts(answer: Solutions, bits: int) -> tuple[int | str, int | str]:
    def written(count: int, rounding: str) -> int | str:
        if count.bit_length() <= bits:
            return count
        # Only the leading digits are converted: all of them would take time that grows as their square.
        dropped = int(0.3 * (count.bit_length() - 64))
        head = count // 10**dropped + (rounding == ROUND_CEILING)
        context = Context(12, rounding, Emax=10**9)
        return f"{context.scaleb(Decimal(head), dropped):e}"

    return written(answer.lower, ROUND_FLOOR), written(answer.upper, ROUND_CEILING)


@rows.register
def _sweep_rows(answer: Curves) -> Rows:
    columns = [
        [heading, *(f"[{floor_text(lo, 7)}, {ceiling_text(hi, 7)}]" for lo, hi in zip(x.lo, x.hi, strict=True))]
        for heading, x in (("log Z", answer.log_z), ("energy", answer.energy), ("entropy", answer.entropy))
    ]
    columns.insert(0, ["beta", *map(repr, answer.betas.tolist())])
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return [(beta, "  ".join(cells).rstrip()) for beta, *cells in zip(*padded, strict=True)]


@document.register
def _sweep_document(answer: Curves) -> Document:
    curves = {"log_z": answer.log_z, "energy": answer.energy, "entropy": answer.entropy}
    return {"betas": answer.betas.tolist()} | {key: np.column_stack((x.lo, x.hi)).tolist() for key, x in curves.items()}
