"""Sizing sweeps for the budget and for the width that is wanted. A small one comes first, and sizes the next.

The width is about n·tolerance·eˢ, where s is the excess of incomplete elimination's upper bound over log Z.
Rounding sets a floor to the tolerance, so at strong coupling most of the time goes into making s small.
"""

import math
from contextlib import suppress

from msgspec.structs import replace

from certify.errors import OutOfTime, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.rules.boundary import Boundary
from certify.rules.incomplete import Incomplete
from certify.solvers.boundary.bonds import SMALLEST_BOND, Bonds
from certify.solvers.boundary.layout import Layout
from certify.solvers.boundary.shifts import shifts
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

NORMS_COST = 2.5
"""Bounding the rest of the model at every step takes this many times as long as one pass, unless more is seen."""

PASSES, FIRST_SWEEP, LATER_SWEEP = 0.06, 0.25, 0.75
"""Shares of the time that is left: for passes that find the cost of a small excess, and for a sweep."""

USUAL_BOND = 64
"""It is enough for most lattices of spins."""

RANKS_GROW = 1.5
"""With a smaller tolerance or excess, a sweep uses so much more of the bond that it is allowed."""


def sweep(ledger: Ledger, spins: FactorGraph, layout: Layout, bonds: Bonds, budget: Budget) -> None:
    upper = Incomplete("upper", layout.order[::-1].copy(), CHEAP)
    cruder = ledger.submit("incomplete", replace(upper, kept=CHEAP - 3)).upper
    crude = ledger.submit("incomplete", upper) & ledger.submit("incomplete", replace(upper, side="lower"))
    if ledger.settled or not crude.width < math.inf:
        return
    # In an ordered phase the lower bound is far the worse, and the upper one's own progress says more.
    estimate = crude.upper - min(crude.width / 2, TO_GO * max(cruder - crude.upper, 1.0))
    Sweeps(ledger, spins, layout, bonds, upper, crude.upper, estimate).run(budget)


class Sweeps:
    def __init__(
        self,
        ledger: Ledger,
        spins: FactorGraph,
        layout: Layout,
        bonds: Bonds,
        upper: Incomplete,
        bound: float,
        estimate: float,
    ) -> None:
        """`bound` is what the pass `upper` proves, and `estimate` a guess at log Z."""
        self.ledger, self.spins, self.layout, self.bonds = ledger, spins, layout, bonds
        self.upper, self.bound, self.estimate = upper, bound, estimate
        self.goal = ledger.width or EXACT_WIDTH * max(1.0, abs(estimate))
        self.enough = min(max(math.log(self.goal / (40 * spins.n * FLOOR)), 1.0), 4.0)  # an excess that is harmless
        self.hopeless = -math.log(spins.n * FLOOR)
        self.ladder: Ladder | None = None
        self.norms_cost = NORMS_COST
        self.usage = 1.0  # the time of a sweep, as a share of what its bond allows
        self.caution = 1.0  # the factor by which the tolerance has turned out to be too large

    @property
    def excess(self) -> float:
        return max(self.bound - self.estimate, 0.0)

    def run(self, budget: Budget) -> None:
        """Raises TooLarge, with the time that would do, if the interval stays wide."""
        had = budget.remaining
        with suppress(OutOfTime):
            self._sweep_while_it_pays(budget)
        if self.ledger.bounds.width > max(self.goal, math.exp(-USEFUL)) and had > 0:
            useful_growth = max(self.excess / (self.hopeless - USEFUL), 1.0) ** 3
            needed = max(2 * self._norms_seconds(useful_growth) + self.bonds.seconds(USUAL_BOND), 1.5 * had)
            raise TooLarge(f"a narrow sweep needs about {needed:.3g} s", needed, time_factor=needed / had)

    def _sweep_while_it_pays(self, budget: Budget) -> None:
        if self.excess > self.enough:
            self._climb(budget)
        plain = Boundary(self.layout.order, self.layout.places, *shifts(self.spins, self.layout, budget), 1, 0.0, 0)
        narrowest, least = math.inf, self.bonds.seconds(SMALLEST_BOND)
        if self.excess < self.hopeless:
            narrowest, least = self._sweep(plain, 1.0, max(FIRST_SWEEP * budget.remaining, least), budget)
        while not self.ledger.settled:
            seconds = LATER_SWEEP * budget.remaining
            growth = self._growth(seconds, budget)
            if seconds < 1.3 * least or self._excess_after(growth) > self.hopeless:
                break
            width, least = self._sweep(plain, growth, seconds, budget)
            if not width < narrowest / 3 or (growth == 1 and self._tolerance(1.0) == FLOOR):
                break
            narrowest = width

    def _climb(self, budget: Budget) -> None:
        self.ladder = ladder = Ladder(self.upper, self.spins, budget)
        ladder.climb(self.ledger, budget.within(PASSES * budget.remaining), -self.estimate - self.enough)
        ladder.exponent = max(ladder.exponent, 0.9)
        self.bound = min(self.bound, -ladder.score)

    def _norms_seconds(self, growth: float) -> float:
        return 0.0 if self.ladder is None else self.norms_cost * growth * self.ladder.seconds * self.ladder.slowdown

    def _growth(self, seconds: float, budget: Budget) -> float:
        """How many times as long as the ladder's last pass the next sweep's should take. The sweep needs time too."""
        if self.ladder is None:
            return 1.0
        for_norms = seconds - min(max(self.usage * self.bonds.seconds(USUAL_BOND), 0.25 * seconds), 0.65 * seconds)
        affordable = self.ladder.affordable_growth(for_norms / self.norms_cost, budget.memory / 2)
        return max(min(affordable, (self.excess / self.enough) ** 3), 1.0)

    def _excess_after(self, growth: float) -> float:
        return self.excess / growth ** (1 / 3)

    def _tolerance(self, growth: float) -> float:
        wanted = self.goal / (4 * self.spins.n * math.exp(min(self._excess_after(growth), 700.0))) / self.caution
        return min(max(wanted, FLOOR), 1e-3)

    def _sweep(self, plain: Boundary, growth: float, seconds: float, budget: Budget) -> tuple[float, float]:
        """Submit one that should take at most so many seconds. Returns its width, and the seconds that it took."""
        upper = self.upper if self.ladder is None else self.ladder.grown(growth, budget.memory / 2)
        norms, start = self._norms_seconds(growth), budget.now()
        bond = max(self.bonds.largest((seconds - norms) / self.usage, budget.memory / 2), SMALLEST_BOND)
        proof = replace(plain, bond=bond, tolerance=self._tolerance(growth), kept=upper.kept, price=upper.price)
        bounds = self.ledger.submit("incomplete", proof)
        seconds = budget.now() - start
        if norms and (at_least := seconds - self.bonds.seconds(bond)) > norms:
            self.norms_cost, norms = self.norms_cost * at_least / norms, at_least
        self.usage = RANKS_GROW * max(seconds - norms, seconds / 4, 1e-3) / self.bonds.seconds(bond)
        if bounds.width < 1:
            self.estimate = bounds.upper
        if proof.tolerance > FLOOR and bounds.width > self.goal:
            self.caution *= min(3 * bounds.width / self.goal, 1 / FLOOR)
        return bounds.width, seconds
