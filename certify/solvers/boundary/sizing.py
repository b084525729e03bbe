"""Sizing a sweep for the budget and for the width that is wanted.

The width is about n·tolerance·eˢ, where s is the excess of incomplete elimination's upper bound over log Z.
Rounding sets a floor to the tolerance, so at strong coupling most of the time goes into making s small.
"""

import math

from msgspec.structs import replace

from certify.checker.budget import Budget
from certify.checker.rules.boundary import Boundary
from certify.checker.rules.incomplete import Incomplete
from certify.model import FactorGraph
from certify.solvers.boundary.bonds import SMALLEST_BOND, Bonds
from certify.solvers.boundary.layout import Layout
from certify.solvers.boundary.loans import loans
from certify.solvers.incomplete.ladder import Ladder
from certify.solvers.ledger import EXACT_WIDTH, Ledger

CHEAP = 8
"""Spins kept by the first passes."""

TO_GO = 3.0
"""The upper bound is at most about so many times as far from log Z as it has come with its last three spins."""

FLOOR = 1e-13
"""The tolerance below which rounding errors outweigh truncation."""

USEFUL = 7.0
"""An excess this far below the hopeless one gives a width of about a thousandth."""

NORMS_COST = 3.0
"""Bounding the rest of the model at every step takes this many times as long as one pass."""


def sweep(ledger: Ledger, spins: FactorGraph, layout: Layout, bonds: Bonds, budget: Budget) -> None:
    n, upper = spins.n, Incomplete("upper", layout.order[::-1].copy(), CHEAP)
    cruder = ledger.submit("incomplete", replace(upper, kept=CHEAP - 3)).upper
    crude = ledger.submit("incomplete", upper) & ledger.submit("incomplete", replace(upper, side="lower"))
    if ledger.settled or not crude.width < math.inf:
        return
    # In an ordered phase the lower bound is far the worse, and the upper one's own progress says more.
    excess = min(crude.width / 2, TO_GO * max(cruder - crude.upper, 1.0))
    estimate = crude.upper - excess
    goal = ledger.width or EXACT_WIDTH * max(1.0, abs(estimate))
    harmless, hopeless = max(math.log(goal / (40 * n * FLOOR)), 1.0), -math.log(n * FLOOR)
    pass_seconds, enough = 0.0, min(harmless, 4.0)
    if excess > enough:
        ladder = Ladder(upper, spins, budget)
        ladder.climb(ledger, budget.within(0.06 * budget.remaining), -estimate - enough)
        excess, ladder.exponent = max(ledger.bounds.upper - estimate, enough), max(ladder.exponent, 0.9)
        affordable = ladder.affordable_growth(0.5 * budget.remaining / NORMS_COST, budget.memory / 2)
        growth = max(min(affordable, (excess / enough) ** 3), 1.0)  # the excess falls like the cube root of the time
        upper, excess, pass_seconds = (
            ladder.grown(growth, budget.memory / 2),
            excess / growth ** (1 / 3),
            growth * ladder.seconds,
        )
    if ledger.settled:
        return
    if excess > hopeless:
        budget.expect(2 * NORMS_COST * pass_seconds * (excess / (hopeless - USEFUL)) ** 3)
        return

    tolerance = min(max(goal / (4 * n * math.exp(excess)), FLOOR), 1e-3)
    proof = Boundary(layout.order, layout.places, *loans(spins, layout, budget), 1, tolerance, upper.kept, upper.price)
    seconds, narrowest, norms = 0.0, math.inf, NORMS_COST * pass_seconds
    while not ledger.settled and budget.remaining > 2 * seconds:
        start, bond = budget.now(), bonds.largest(0.6 * (budget.remaining - norms), budget.memory)
        if bond < SMALLEST_BOND:
            return
        width = ledger.submit("incomplete", replace(proof, bond=bond)).width
        if not width < narrowest / 3 or proof.tolerance == FLOOR:
            return
        seconds, narrowest = budget.now() - start, width
        proof = replace(proof, tolerance=max(proof.tolerance * min(goal / width / 3, 1.0), FLOOR))
