"""A line `n m`, then m lines `i j w` numbered from 1: max-cut graphs, Biq Mac's quadratic problems, and .qpbo."""

import numpy as np

from certify.arrays import Floats, Ints
from certify.formats.instance import Instance
from certify.formats.numbers import Numbers
from certify.formats.quadratic import domain, pair_keys, quadratic
from certify.formats.source import MAX_NUMBERS
from certify.formats.words import FROM_ONE, Words, uncommented
from certify.kernel.model.terms import MAX_VARIABLES


def read_max_cut(text: str) -> Instance:
    n, _, _, i, j, w = _edges(text, signed=False)
    edge, notes = i != j, [FROM_ONE]
    i, j, w = i[edge], j[edge], w[edge]
    if not edge.all():
        notes.append(f"loops, which no cut contains, add nothing: the file has {np.count_nonzero(~edge):,}")
    if repeats := np.count_nonzero(np.diff(np.sort(pair_keys(i, j, n))) == 0):
        notes.append(f"the weights of repeated edges are added: the file has {repeats:,}")
    meaning = "the sum of exp(beta·the weight of the cut) over all 2ⁿ ways to give each vertex a side"
    model = quadratic(n, i, j, -w / 2, cut=True)  # (1 − xy)/2 is 1 on an edge that is cut, and 0 on others
    return Instance(model, meaning, notes=tuple(notes), cut_unit=1.0)


def read_quadratic(text: str, signed: bool = False) -> Instance:
    """xᵀQx for a symmetric Q. With `signed`, a negative n means spins and a negative m means to maximise."""
    n, m, lines, i, j, q = _edges(text, signed)
    binary, minimise, n = n >= 0, m >= 0, abs(n)
    lines.require_distinct(pair_keys(i, j, n), "this pair is listed twice; give one triangle of the symmetric matrix")
    lines.require(binary | (i != j), "on spins a diagonal entry could mean a constant or a field; use another format")
    model = quadratic(n, i, j, np.where(i == j, q, 2 * q) * (-1 if minimise else 1), binary=binary)
    sign = "−" if minimise else ""
    meaning = f"the sum of exp({sign}beta·xᵀQx) over {domain(binary)}; off-diagonal lines of Q count twice"
    return Instance(model, meaning, notes=(FROM_ONE,), minimises=minimise)


def _edges(text: str, signed: bool) -> tuple[int, int, Numbers, Ints, Ints, Floats]:
    words = Words(uncommented(text, "[c%]"))
    variables, edges = words.header("n m")
    n = variables.whole("the number of variables", -MAX_VARIABLES * signed, MAX_VARIABLES).item()
    m = edges.whole("the number of lines", -MAX_NUMBERS * signed, MAX_NUMBERS).item()
    first, second, weights = words.rows("i j w", abs(m))
    i, j = (end.whole("vertex", 1, abs(n)) - 1 for end in (first, second))
    return n, m, first, i, j, weights.finite("the weight")
