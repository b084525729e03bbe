"""Z by a sweep that keeps its boundary as a product of matrices. See proofs/calculus.md."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from certify.arrays import Floats, Ints
from certify.errors import require
from certify.kernel.arguments import indices, require_distinct, require_length
from certify.kernel.arithmetic.elementary import LN2, LN2_NEAREST, exp, exp_near, log
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from certify.kernel.goal import Goal, step
from certify.kernel.steps.basic import on_tables
from certify.kernel.tables.chain import LARGEST_STEP, MOST_SPINS, Chain
from certify.kernel.tables.remainders import Retreat, remainders

SAFETY = 1.05
"""Covers the norms of the chain's matrices, and the rounding of the distances themselves."""


@step
def sweep(goal: Goal, retreat: Retreat, places: Ints, basis: Callable[[Floats, float], Floats]) -> None:
    """The chain keeps its spins sorted by their `places`.

    `basis` proposes orthonormal columns that nearly span those of a matrix. It is told the log of the size that an
    error would need, to matter as much as all of Z.
    """
    goal, graph = on_tables(goal)
    require(np.all(graph.states == 2) and np.all(graph.values > -np.inf), "the step is for spins without zeros")
    require(graph.n <= MOST_SPINS, f"the rule is for at most {MOST_SPINS} spins")
    require_length(places := indices(places, graph.n, "places"), graph.n, "places")
    require_distinct(places, graph.n, "places")
    rest = remainders(goal, retreat)
    require(np.all(np.bincount(rest.due, graph.largest_terms) <= LARGEST_STEP), "the tables of one step are too large")
    due: list[list[tuple[tuple[int, ...], Floats]]] = [[] for _ in range(graph.n)]
    for t, table in zip(rest.due.tolist(), replace(graph, values=exp_near(graph.values)).factors, strict=True):
        due[t].append(table)

    def propose(matrix: Floats) -> Floats:
        columns = np.array(basis(matrix.copy(), norms[0] - norms[t] - LN2_NEAREST * chain.exponent), float)
        goal._note("basis", columns=columns)
        return columns

    chain, norms, record = Chain(places.tolist()), rest.log_norms, []
    for t, spin in enumerate(np.argsort(rest.joins).tolist()):
        goal.budget.poll()
        wanted = {spin}.union(*(scope for scope, _ in due[t]))
        record.append((chain.rescale() + chain.cover(wanted, propose, goal.budget), chain.exponent))
        record.append((chain.insert(spin, due[t], [v for v in wanted if rest.finishes[v] == t]), chain.exponent))
    record.append((chain.rescale(), chain.exponent))
    distances, exponents = np.array(record).T

    require(chain.centre.shape == (1, 1) and chain.centre[0, 0] > 0, "the truncations left nothing of Z")
    estimate = log(float(chain.centre[0, 0])) + LN2 * chain.exponent
    doubt = Interval.of((exp(log(distances) + LN2 * exponents + np.repeat(norms, 2)[1:] - estimate).sum() * SAFETY).hi)
    lower = float((estimate + log(1 - doubt) + graph.offset).lo) if (1 - doubt).lo > 0 else -math.inf
    goal._close(Bounds(lower, float((estimate + log(1 + doubt) + graph.offset).hi)))
