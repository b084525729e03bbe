"""Spending the time: planners compete on small plans, and the winner gets the largest that there is time for."""

import math
import statistics
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph
from certify.solvers.mini_bucket.influence import DEPTH, STYLES, BucketStyle, Rehearsal
from certify.solvers.mini_bucket.plans import BucketPlanner, Classical, Windows
from certify.solvers.mini_bucket.tuning import Tuner
from certify.solvers.orders import graph_of, greedy_order

SWEEPS, MOST_SWEEPS = 12, 48
FIRST_SOFTNESS, LAST_SOFTNESS = 0.15, 2e-4
COOLING = 4
"""For the largest weight: the temperature, as a multiple of the softness."""

GROWTH = 8
TRIAL_SHARE = 0.12
"""Of the time, for the competition on each rung."""

BYTES_PER_ENTRY = 48


def planning_bytes(model: FactorGraph) -> float:
    """For the sets and lists of one planner and one plan."""
    return 6000.0 * model.n + 200.0 * float(model.arities @ model.arities)


def is_dense(model: FactorGraph) -> bool:
    return int(model.arities @ (model.arities - 1)) > 4 * DEPTH * model.n


class Planners:
    """Made when first wanted, and shared by both sides. The style None stands for classical mini-buckets."""

    def __init__(self, model: FactorGraph) -> None:
        self.model, self._lock = model, threading.Lock()
        self._made: dict[BucketStyle | None, BucketPlanner] = {}
        self._rehearsals: dict[BucketStyle, Rehearsal] = {}

    def get(self, style: BucketStyle | None, budget: Budget) -> BucketPlanner:
        with self._lock:
            if style not in self._made:
                self._made[style] = self._make(style, budget)
            return self._made[style]

    def _make(self, style: BucketStyle | None, budget: Budget) -> BucketPlanner:
        model = self.model
        budget.demand(memory=planning_bytes(model))
        if style is None:
            order = greedy_order(
                graph_of(model), model.states.tolist(), not is_dense(model), max_width=64, budget=budget
            )
            return Classical(model, order.variables)
        if style not in self._rehearsals:
            self._rehearsals[style] = Rehearsal(model, style)
        self._rehearsals[style].finish(budget)
        return Windows(model, self._rehearsals.pop(style))


@dataclass
class Run:
    entries: float
    score: float  # lower is better
    fixed_seconds: float
    seconds_per_entry: float
    is_largest: bool


class BucketLadder:
    """`side` is +1 or −1. With `cooling` the target is the largest log weight, not log Z."""

    def __init__(self, planners: Planners, side: int, limit: float = math.inf, cooling: bool = False) -> None:
        self.planners, self.side, self.limit, self.cooling = planners, side, limit, cooling
        model = planners.model
        self.styles: list[BucketStyle | None] = list(STYLES)
        if side > 0:  # classical mini-buckets do best where pair couplings say little, or are too many to keep
            self.styles.insert(0 if model.as_ising is None or is_dense(model) else len(STYLES), None)
        self.bottom = max(1e5, 64 * model.n, 2 * len(model.values))
        self.runs: dict[BucketStyle | None, dict[float, Run]] = {style: {} for style in self.styles}
        self.finished = False

    def climb(self, budget: Budget) -> Iterator[Tuner]:
        """Yields each tuned plan, with time left to check it. A later call carries on."""
        allowance, entries, field = TRIAL_SHARE * budget.remaining, min(self.bottom, self._room(budget)), self.styles
        while not self.finished:
            end = budget.now() + allowance
            for place, style in enumerate(field):
                cost = self._seconds(field[0], entries) if place else 0.0
                if entries not in self.runs[style] and (place == 0 or budget.now() + cost < end):
                    yield from self._run(style, entries, budget)
                    if self.finished:
                        return
            field = sorted((s for s in field if entries in self.runs[s]), key=lambda s: self.runs[s][entries].score)
            field, best = field[: (len(field) + 1) // 2], self.runs[field[0]][entries]
            self.finished = best.is_largest or best.score == math.inf
            most = min(self._room(budget), (0.9 * budget.remaining - best.fixed_seconds) / best.seconds_per_entry)
            entries *= GROWTH
            if most < 3 * entries:
                if not self.finished and most > 1.5 * max(self.runs[field[0]]):
                    yield from self._run(field[0], most, budget, MOST_SWEEPS)
                return

    def _room(self, budget: Budget) -> float:
        return max(budget.memory - 2 * planning_bytes(self.planners.model), budget.memory / 8) / BYTES_PER_ENTRY

    def _seconds(self, style: BucketStyle | None, entries: float) -> float:
        run = self.runs[style][entries]
        return run.fixed_seconds + run.seconds_per_entry * entries

    def _run(self, style: BucketStyle | None, entries: float, budget: Budget, sweeps: int = SWEEPS) -> Iterator[Tuner]:
        planner = self.planners.get(style, budget)
        start = budget.now()
        plan = planner.plan(entries, self.limit, budget)
        planning = budget.now() - start
        if self.side < 0 and not plan.has_whole_buckets:
            self.runs[style][entries] = Run(entries, math.inf, planning, math.inf, False)
            return
        tuner = Tuner(self.planners.model, plan, self.side, budget)
        value, seconds = anneal(tuner, budget, sweeps, self.cooling)
        per_entry = max(seconds, 1e-6) * (SWEEPS + 2) / entries
        self.runs[style][entries] = Run(entries, self.side * value, 1.5 * planning, per_entry, plan.is_largest)
        self.finished = len(tuner.shifts) == 0
        yield tuner


def anneal(tuner: Tuner, budget: Budget, sweeps: int, cooling: bool = False) -> tuple[float, float]:
    """Sweep with falling softness, faster if time is short. Returns the last value and the seconds a sweep took."""
    sweeps, seconds = sweeps if len(tuner.shifts) else 1, []
    log_softness = math.log(FIRST_SOFTNESS if sweeps > 1 else LAST_SOFTNESS)
    while True:
        start, softness = budget.now(), math.exp(log_softness)
        value = tuner.sweep(softness, budget, min(1.0, COOLING * softness) if cooling else 1.0)
        seconds.append(budget.now() - start)
        usual = statistics.median_low(seconds)
        left = min(sweeps - len(seconds), 0.95 * budget.remaining / max(usual, 1e-9) - 2)  # checking takes one or two
        if left < 1:
            return value, usual
        log_softness += (math.log(LAST_SOFTNESS) - log_softness) / int(left)
