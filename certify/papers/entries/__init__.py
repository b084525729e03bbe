"""The entries of the audit. P numbers a claim of the paper, S one of the slides, and D a result derived from them."""

from certify.papers.entries import (
    entropy_bound,
    exponential_families,
    ferromagnets,
    log_det,
    moments,
    polytopes,
    relaxation,
    roundings,
)
from certify.papers.findings import Entry

HEADLINES = ("P1", "P2", "P5", "P6", "D1", "P28", "P27", "P29", "D2", "P4", "P18", "S20")

_MODULES = moments, entropy_bound, relaxation, ferromagnets, roundings, exponential_families, polytopes, log_det
_BY_ID = {item.id: item for module in _MODULES for item in vars(module).values() if isinstance(item, Entry)}
_IN_ORDER = sorted(_BY_ID, key=lambda id: ("PSD".index(id[0]), int(id[1:])))
ENTRIES = [_BY_ID[id] for id in dict.fromkeys([*HEADLINES, *_IN_ORDER])]

NOT_DECIDABLE = {
    "P11": "a gap in the argument for Theorem 3.2, which no calculation can fill",
    "P35": "hardness results and running times quoted from other papers",
    "S5": "a convex hull of finitely many points is a polytope by definition; its facet count is quoted",
    "S25": "the log-determinant error tables are statistical; run python -m benchmarks.slides",
    "S26": "the sum-product error tables are statistical; run python -m benchmarks.slides",
}
