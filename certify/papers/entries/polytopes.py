"""The slides on moment polytopes, trees and the two hierarchies."""

import itertools
import math
from fractions import Fraction
from typing import Any

import sympy

from certify.papers.findings import Findings, agree, claim, correction, entry, exactly, special_case, support, tested
from certify.papers.instances import (
    State,
    covariance,
    laws,
    marginal,
    moment,
    monomial,
    pivots,
    semidefinite,
    shannon,
    states,
    subsets,
)
from certify.papers.outcomes import CORRECTED, PROVED, TESTED, Outcome
from certify.papers.symbolic import equal


def _moment_symbol(subset: State) -> Any:
    return sympy.Symbol(f"mu{sorted(subset)}") if subset else sympy.Integer(1)


def _cell(x: State) -> Any:
    """The probability of x that unknown moments imply."""
    return sum(_moment_symbol(subset) * monomial(x, subset) for subset in subsets(len(x))) / 2 ** len(x)


def _top_level(n: int) -> Outcome:
    matrix = sympy.Matrix([[_moment_symbol(tuple({*s} ^ {*t})) for t in subsets(n)] for s in subsets(n)])
    characters = sympy.Matrix([[monomial(x, s) for x in states(n)] for s in subsets(n)])
    scaled = characters * sympy.diag(*(2**n * _cell(x) for x in states(n)))
    return equal(f"the full moment matrix of {n} spins has eigenvalues {2**n}·p(x)", matrix * characters, scaled)


@entry(
    "S11",
    "Slides, Characterization of MARG(T) and Tree-structured factorization",
    "On a tree, consistent edge tables come from one law, which factorises and has entropy ΣH_s − ΣI_st.",
    TESTED,
    "The 2 × 2 table is for values 0 and 1 (S12). An isolated vertex also needs 0 ≤ μ_s ≤ 1.",
)
def trees() -> Findings:
    cases = []
    for (name, n, law), star in itertools.product(laws(), (False, True)):
        nodes = [marginal(law, s) for s in range(n)]
        edges = {(s, t): marginal(law, s, t) for t in range(1, n) for s in [0 if star else t - 1]}
        glued = {
            x: math.prod(nodes[s][x[s],] for s in range(n))
            * math.prod(p[x[s], x[t]] / nodes[s][x[s],] / nodes[t][x[t],] for (s, t), p in edges.items())
            for x in states(n)
        }
        information = sum(shannon(nodes[s]) + shannon(nodes[t]) - shannon(p) for (s, t), p in edges.items())
        matches = all(marginal(glued, *edge) == table for edge, table in edges.items())
        cases.append((name, matches and agree(shannon(glued), sum(map(shannon, nodes)) - information)))
    yield claim(tested("the product has the given edge tables and the stated entropy", cases))


@entry(
    "S12",
    "Slides, Variational problem for trees",
    "Three inequalities make the table of an edge non-negative.",
    CORRECTED,
    "Add μ_t − μ_st ≥ 0, or take each edge in both directions.",
)
def fourth_inequality() -> Findings:
    def table(s: Any, t: Any, both: Any) -> list[Any]:
        return [1 + both - s - t, both, s - both, t - both]

    *printed, fourth = table(Fraction(1, 2), 0, Fraction(1, 2))
    implied = min(printed) < 0 or fourth >= 0
    yield claim(exactly("the three imply the fourth", implied, f"a cell is {fourth}", mu_s="1/2", mu_t=0, mu_st="1/2"))
    s, t, both = sympy.symbols("s t both")
    neither, together, only_s, only_t = table(s, t, both)
    sums = sympy.Matrix([neither + together + only_s + only_t, together + only_s, together + only_t])
    yield correction(equal("the four cells sum to 1 and have means μ_s, μ_t", sums, sympy.Matrix([1, s, t])))


@entry(
    "S14",
    "Slides, Correlation matrices and Covariance matrix",
    "Second moments are ⪰ 0; cov ⪰ 0 is equivalent to M₁ ⪰ 0, and is stronger.",
    TESTED,
    "M₁ is later called a covariance matrix. It holds the second moments of (1, x).",
)
def moment_matrices() -> Findings:
    cases = []
    for name, n, law in laws():
        first = [[moment(law, *s, *t) for t in subsets(n)[: n + 1]] for s in subsets(n)[: n + 1]]
        cases.append((name, semidefinite(first) and pivots(first) == [1, *pivots(covariance(law, n))]))
    yield claim(tested("M₁ ⪰ 0, and its pivots are 1 and those of cov", cases))
    separated = semidefinite([[1, 0], [0, 1]]) and not semidefinite([[1, 1, 1], [1, 1, 0], [1, 0, 1]])
    yield claim(exactly("μ₁ = μ₂ = 1, μ₁₂ = 0 passes only the weaker test", separated))


@entry(
    "S15",
    "Slides, Higher order extensions",
    "The moment matrix of (1, x₁, x₂, x₁x₂) is ⪰ 0.",
    PROVED,
    "As transcribed the sign is ∝, which is read here as ⪰.",
)
def higher_moments() -> Findings:
    yield claim(_top_level(2))


@entry(
    "S16",
    "Slides, Overview of outer bounds",
    "The sets SDEF_k are nested, and SDEF_n = MARG.",
    TESTED,
    "Each level's matrix is a principal submatrix of the next. SDEF₁ exceeds MARG already at n = 2.",
)
def lasserre_levels() -> Findings:
    yield from (claim(special_case(_top_level(n))) for n in (1, 2, 3))
    half = Fraction(-1, 2)
    feasible = semidefinite([[1, half, half], [half, 1, half], [half, half, 1]])
    cell = _cell((1, 1)).subs({_moment_symbol(subset): half for subset in subsets(2)[1:]})
    yield support(exactly("μ₁ = μ₂ = μ₁₂ = −1/2 is in SDEF₁ and has a negative cell", feasible and cell.is_negative))


@entry(
    "S17",
    "Slides, Overview of outer bounds",
    "The sets LOCAL_k are nested, and LOCAL_(n−1) = MARG.",
    TESTED,
    "Level k asks that the cells of every k + 1 spins be non-negative.",
)
def local_levels() -> Findings:
    sums = sympy.Matrix([_cell((*x, -1)) + _cell((*x, 1)) - _cell(x) for n in range(3) for x in states(n)])
    yield claim(special_case(equal("a cell is the sum of two at the next level", sums, 0 * sums)))
    law = {x: _cell(x) for x in states(3)}
    gaps = sympy.Matrix([moment(law, *subset) - _moment_symbol(subset) for subset in subsets(3)])
    yield claim(special_case(equal("the cells of all three spins have the given moments", gaps, 0 * gaps)))
