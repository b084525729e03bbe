"""qbsolv's .qubo: a line `p qubo topology maxNodes nNodes nCouplers`, then lines `i j w` numbered from 0."""

import re
from typing import Literal

import numpy as np

from certify.errors import InputError
from certify.formats.instance import Instance
from certify.formats.numbers import numbered
from certify.formats.quadratic import minimising, pair_keys, quadratic
from certify.formats.words import after_keyword, line_of, uncommented
from certify.kernel.model.terms import MAX_VARIABLES


def read(text: str, nodes: Literal["listed", "all"] | None = None) -> Instance:
    _, words = after_keyword(uncommented(text, "c"), r"p[ \t]+qubo[ \t]+\S+", "'p qubo topology'")
    most, diagonal, couplers = words.header("maxNodes nNodes nCouplers")
    n = most.whole("maxNodes", 0, MAX_VARIABLES).item()
    first, second, weights = words.rows("i j w", diagonal.whole("nNodes").item() + couplers.whole("nCouplers").item())
    i, j = (end.whole("node", 0, n - 1) for end in (first, second))
    first.require_distinct(pair_keys(i, j, n), "this node or coupler is listed twice")
    found = np.count_nonzero(i == j)
    diagonal.require(diagonal.values == found, f"nNodes is {{}}, but {found:,} lines have i = j")
    listed, ranks, notes = numbered(np.append(i, j))
    if nodes is None and len(listed) < n:
        raise InputError(
            f"{most.place(0)}: only {len(listed):,} of the {n:,} nodes occur, and each other one would double Z; "
            "give --format qubo-listed to leave them out, or qubo-all to count them"
        )
    if nodes == "listed":
        n, i, j = len(listed), ranks[: len(i)], ranks[len(i) :]
    else:
        notes = ()
    if comment := re.search(r"^c (scale|offset) :", text, re.MULTILINE):  # as bqpjson exports them
        notes += (f"a scale or offset in a comment, as on {line_of(comment)}, is not part of E",)
    model = quadratic(n, i, j, -weights.finite("the weight"), binary=True)
    return minimising(model, True, notes, listed if nodes == "listed" else None)
