"""Why an answer is wide, and what would help."""

import math
from collections.abc import Iterator

from certify.errors import TooLarge
from certify.kernel.budget import Budget
from certify.scheduler.choice import SIDES, Choice
from certify.solvers.ledger import Ledger, Setbacks

WIDE = 1e-3
"""Nats. A narrower interval needs no excuse, unless a narrower one was asked for."""

LONGEST, MOST_MEMORY = 86_400.0, 500.0
"""To need more seconds than this, or more times the memory, is to be out of reach."""

MARGIN = 1.5
"""Limits are advised this much larger than what is predicted to be just enough."""

UNUSED = 0.25
"""A run that leaves more than this share of its time has not been short of time."""

MOST_REJECTIONS = 3

STILL_GAINING = 0.9
"""The width is worth waiting for if the second half of the time took it below this share."""

DECISIVE = {"exact": "exact", "boundary": "the boundary sweep, which is nearly exact,"}
"""The jobs that would end the doubt, by the first word of their names."""


class Advisor:
    def __init__(self, choice: Choice, time_limit: float, memory: float) -> None:
        self.choice, self.time_limit, self.memory = choice, time_limit, memory

    def on_failures(self, setbacks: Setbacks, ran_out_of_memory: bool) -> list[str]:
        """What went wrong, whatever the width."""
        rejections = [f"the checker rejected a proof by {reason}" for reason in setbacks.rejections[:MOST_REJECTIONS]]
        stopped = ["some work was stopped to keep within the memory: a larger --memory may help"] * ran_out_of_memory
        return setbacks.faults + rejections + stopped

    def on(self, ledger: Ledger, started: float, budget: Budget) -> Iterator[str]:
        if ledger.settled:
            return
        timed_out = budget.remaining < UNUSED * self.time_limit
        yield from self._silent_methods(ledger, timed_out)
        if ledger.bounds.width <= (ledger.width or WIDE):
            return
        remedies = self.remedies(ledger.setbacks)
        yield from remedies
        if not self.choice.methods:
            yield from self._trivial_sides(ledger, timed_out)
            if not remedies and (lacks := self._lacks_of_the_best(ledger)):
                yield from lacks
            elif not remedies:
                yield f"no exact method is in reach, and {self._trend(ledger, (started + budget.now()) / 2, timed_out)}"

    def remedies(self, setbacks: Setbacks) -> list[str]:
        """What the quickest of the methods that would end the doubt was short of."""
        decisive = [(name.split()[0], lack) for name, lack in setbacks.shortfalls.items() if self._remedy(lack)]
        nearest = sorted((found for found in decisive if found[0] in DECISIVE), key=lambda found: found[1].seconds)
        return [f"{DECISIVE[job]} {self._remedy(lack)}" for job, lack in nearest[:1]]

    def _lacks_of_the_best(self, ledger: Ledger) -> list[str]:
        """The method behind a bound may have been short of memory for a better one."""
        lacks = {side: ledger.setbacks.shortfalls.get(f"{getattr(ledger, side).method} ({side})") for side in SIDES}
        remedies = {side: self._remedy(lack) for side, lack in lacks.items() if lack and lack.memory_factor}
        return [f"a better {side} bound {remedy}" for side, remedy in remedies.items() if remedy]

    def _remedy(self, shortfall: TooLarge) -> str | None:
        if 0 < shortfall.seconds < LONGEST:
            limit = _round_up(MARGIN * min(shortfall.time_factor * self.time_limit, LONGEST))
            return f"needs about {_round_up(shortfall.seconds):,.10g} s: try --time-limit {limit:.10g}"
        if 1 < shortfall.memory_factor < MOST_MEMORY:
            return f"needs more memory: try --memory {_round_up(MARGIN * shortfall.memory_factor * self.memory):.10g}"
        return None

    def _silent_methods(self, ledger: Ledger, timed_out: bool) -> Iterator[str]:
        for method in self.choice.methods:
            explained = any(
                setback.startswith(method) for setback in ledger.setbacks.faults + ledger.setbacks.rejections
            )
            if method not in ledger.by_method and not explained:
                yield f"{method} gave no bound: {self._silence_of(method, ledger, timed_out)}"

    def _silence_of(self, method: str, ledger: Ledger, timed_out: bool) -> str:
        from certify.scheduler.catalogue import ANY, MODELS

        if not (models := MODELS.get(method, ANY)).include(ledger.model):
            return f"it is for {models.description}"
        for name, shortfall in ledger.setbacks.shortfalls.items():
            if name.startswith(method):
                return f"it {self._remedy(shortfall) or 'is out of reach for this model'}"
        return "the time ran out first" if timed_out else "it found none for this model"

    def _trivial_sides(self, ledger: Ledger, timed_out: bool) -> Iterator[str]:
        if ledger.bounds.lower == -math.inf:
            yield "no state of positive weight was found, so Z may be 0"
        for side in self.choice.sides:
            if getattr(ledger, side).proof is None and math.isfinite(getattr(ledger.bounds, side)):
                known = [
                    (name, self._remedy(lack)) for name, lack in ledger.setbacks.shortfalls.items() if side in name
                ]
                reasons = [f"{name.split()[0]} {remedy}" for name, remedy in known if remedy]
                reasons.append("the time ran out first" if timed_out else "no method found a better one")
                yield f"the {side} bound is the trivial one: {reasons[0]}"

    def _trend(self, ledger: Ledger, halfway: float, timed_out: bool) -> str:
        earlier = min(width for moment, width in ledger.history if moment <= halfway)
        if not timed_out:
            return "the others have converged: more time will gain little"
        if ledger.bounds.width < STILL_GAINING * earlier:
            return f"the width was {earlier:.3g} at half time: a longer --time-limit is likely to help"
        return "the width fell by less than a tenth after half time: more time may gain little"


def _round_up(x: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(x)) - 1)
    return math.ceil(x / unit) * unit
