"""The scheduler on a pretended machine, where each job does what a script says and no real time passes."""

import math
import threading
from collections import Counter
from dataclasses import dataclass, replace
from types import SimpleNamespace

import certify
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.machine.speeds import Speeds
from certify.scheduler.choice import Choice
from certify.scheduler.lanes import TICK, Job
from certify.scheduler.policy import Scheduler
from certify.solvers.ledger import Checked, Ledger


@dataclass(frozen=True)
class Step:
    """A job that ends after so many seconds in all, unless its time is up first.

    `gap` is how far its bound is from log Z after it has had some seconds, and `result` what it returns if it ends.
    """

    seconds: float = math.inf
    gap: object = None
    result: object = None
    stubborn: bool = False  # it cannot stop early, as a contraction cannot


def improving(first, last):
    """A solver whose gap goes from one value towards another, and is half way there after a second."""
    return Step(gap=lambda seconds: last + (first - last) / (1 + seconds))


def converging(gap, seconds):
    return Step(seconds, lambda _: gap)


@dataclass
class Turn:
    name: str
    start: float
    end: float
    portion: float
    job: Job


class Simulation:
    """It stands in for `Lanes`."""

    def __init__(self, document, script, seconds=10.0, cores=2, speed=1.0, loading=0.0, width=0.0, **choice):
        self.time, self.script, self.turns, self.blas = 0.0, script, [], []
        speeds, clock = Speeds(3e7, 1e9, 3e10).times(speed), SimpleNamespace(now=lambda: self.time)
        machine = SimpleNamespace(clock=clock, cores=cores, speeds=speeds, seconds_to_load_kernels=loading)
        self.budget, self.threads = Budget(seconds, machine=machine), SimpleNamespace(allow=self.blas.append)
        self.ledger = Ledger(certify.load(document).model, self.budget, width)
        self.log_z = (self.ledger.bounds.lower + self.ledger.bounds.upper) / 2
        Scheduler(self.ledger, seconds, Choice(**choice), self).prove()

    def start(self, name, work, setbacks, until, cutoff, portion, fills=True):
        step, budget = self.script.get(name, Step(0.0)), replace(self.budget, cancelled=threading.Event())
        end = self.time + max(step.seconds - self.seconds[name], 0)
        job = Job(name, replace(budget, deadline=until), replace(budget, deadline=cutoff), 0.0)
        self.turns.append(
            Turn(name, self.time, end if step.stubborn else min(end, max(until, self.time)), portion, job)
        )
        return job

    def wait(self):
        self.time = min([self.time + TICK, *(turn.end for turn in self.turns if not turn.job.done)])
        for turn in self.turns:
            if not turn.job.done and turn.end <= self.time:
                self._finish(turn)

    def stop(self, jobs):
        for turn in self.turns:
            if turn.job in jobs and not turn.job.done:
                turn.end, turn.job.done = self.time, True

    def _finish(self, turn):
        step, turn.job.done = self.script.get(turn.name, Step(0.0)), True
        turn.job.result = step.result
        if step.gap is not None:
            gap = step.gap(self.seconds[turn.name])
            lower = -math.inf if "upper" in turn.name else self.log_z - gap
            upper = math.inf if "lower" in turn.name else self.log_z + gap
            self.ledger.enter(Checked(turn.name.split()[0], object(), Bounds(lower, upper)))

    @property
    def seconds(self):
        """That each job has had."""
        total = Counter()
        for turn in self.turns:
            total[turn.name] += turn.end - turn.start
        return total

    @property
    def names(self):
        return [turn.name for turn in self.turns]

    def first(self, name):
        return next(turn for turn in self.turns if turn.name == name)

    def running_at(self, moment):
        return [turn for turn in self.turns if turn.start <= moment < turn.end]
