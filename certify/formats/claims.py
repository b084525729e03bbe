"""Statements about log Z that a user wants decided. Their numbers are exact decimals."""

from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Literal

Verdict = Literal["proved", "refuted", "undecided"]

_DOWN, _UP = (Context(1000, rounding, MIN_EMIN, MAX_EMAX, traps=[]) for rounding in (ROUND_FLOOR, ROUND_CEILING))


@dataclass(frozen=True)
class Claim:
    """One of: log Z ≤ at_most; log Z ≥ at_least; |log Z − value| ≤ tolerance."""

    kind: Literal["at_most", "at_least", "value"]
    number: Decimal
    tolerance: Decimal = Decimal(0)

    def verdict(self, lower: float, upper: float) -> Verdict:
        """Decide the claim, given that lower ≤ log Z ≤ upper."""
        low, high = Decimal(lower), Decimal(upper)
        if self._least(_UP) <= low and high <= self._most(_DOWN):
            return "proved"
        if high < self._least(_DOWN) or low > self._most(_UP):
            return "refuted"
        return "undecided"

    def _least(self, rounding: Context) -> Decimal:
        return Decimal("-inf") if self.kind == "at_most" else rounding.subtract(self.number, self.tolerance)

    def _most(self, rounding: Context) -> Decimal:
        return Decimal("inf") if self.kind == "at_least" else rounding.add(self.number, self.tolerance)

    def __str__(self) -> str:
        if self.kind == "value":
            return f"log Z = {self.number} ± {self.tolerance}"
        return f"log Z {'≤' if self.kind == 'at_most' else '≥'} {self.number}"
