"""What `certify check --theorems` adds to the report."""

from typing import Any

from certify.cli.output import ceiling_text, floor_text
from certify.cli.report import Rows
from certify.queries.theorems import Theorem, Theorems


def rows(result: Theorems) -> Rows:
    return [row for theorem in result.theorems for row in _rows(theorem)] + [("note", note) for note in result.notes]


def as_json(result: Theorems) -> dict[str, Any]:
    """Keys to merge into the report's object."""
    keys = ("name", "statement", "factor", "baseline", "relaxation", "rounding", "ratio", "kept")
    theorems = [{key: getattr(theorem, key) for key in keys} for theorem in result.theorems]
    return {"theorems": theorems, "theorem_notes": result.notes}


def _rows(theorem: Theorem) -> Rows:
    heading, promise = ("theorem", f"{theorem.name} ({theorem.statement})"), f"promised factor {theorem.factor:.6g}"
    if theorem.proof is None:
        return [heading, ("", f"{promise}, no ratio proved")]
    ratio = f"{promise}, proved ratio {ceiling_text(theorem.ratio, 6)}"
    if theorem.baseline:
        ratio += f", measured from the baseline {theorem.baseline:.8g}"
    if not theorem.kept:
        ratio += " (not enough to show the promise)"
    sandwich = f"rounding {floor_text(theorem.rounding, 8)} ≤ log Z ≤ {ceiling_text(theorem.relaxation, 8)} relaxation"
    return [heading, ("", sandwich), ("", ratio)]
