"""Proved intervals for log partition functions. docs/api.md describes these names.

They are imported on first use, so that `verify` loads no solver and small jobs start at once.
"""

import importlib
from typing import Any

_HOMES = {
    "InputError": "errors",
    "Rejected": "errors",
    "Unfinished": "errors",
    "Certificate": "certificate",
    "Instance": "formats.instance",
    "load": "formats.load",
    "convert": "formats.convert",
    "from_matrix": "formats.objects",
    "from_networkx": "formats.objects",
    "from_dimod": "formats.objects",
    "from_pgmpy": "formats.objects",
    "from_rbm": "formats.objects",
    "generate": "families",
    "check": "queries.check",
    "verify": "queries.verify",
    "theorems": "queries.theorems",
    "marginals": "queries.marginals",
    "map": "queries.map",
    "likelihood": "queries.likelihood",
    "fit": "queries.fit",
    "tail": "queries.tail",
    "count": "queries.count",
    "sweep": "queries.sweep",
    "warm_up": "exercises",
    "check_many": "queries.many",
    "audit": "papers.audit",
    "entropy": "papers.entropy",
    "prove": "papers.prover",
    "sample": "papers.sampling",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'certify' has no attribute {name!r}")
    return getattr(importlib.import_module(f"certify.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
