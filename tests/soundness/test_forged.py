"""A quick part of `python -m benchmarks.forged_certificates`. `judged` fails on a false answer or a stray exception."""

from collections import Counter
from dataclasses import replace

import pytest

from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.bounds import Bounds
from tests.support import stored
from tests.support.forgery import forged, judged, pushed
from tests.support.verdicts import gaps

PATHS = stored.files("accepted")


def test_no_forgery_gives_a_false_answer():
    paths = PATHS * 30
    outcomes = Counter(judged(path, forged(path, seed))[0] for seed, path in enumerate(paths))
    assert min(outcomes[outcome] for outcome in ("unreadable", "rejected", "true")) > len(paths) / 10


def test_an_optimiser_narrows_the_answers_but_not_past_the_truth():
    searches = [(path, attempts) for path in PATHS if (attempts := list(pushed(path, 0, 15)))]
    assert sum(sum(attempts[-1][1]) < sum(judged(path, None)[1]) for path, attempts in searches) > len(searches) / 3


@pytest.mark.parametrize(
    ("name", "falsified"),
    [
        ("grid.exact-sliced", lambda answer: Bounds(answer.upper, answer.upper)),
        ("grid.exact-sliced", lambda answer: Bounds(upper=float("-inf"))),
        ("void.exact", lambda answer: Bounds(-1e300)),
        ("formula.count", lambda answer: replace(answer, upper=answer.upper - 1, lower=0)),
        ("glass.map-scaled", lambda answer: replace(answer, upper=answer.found.upper)),
        ("glass.likelihood", lambda answer: replace(answer, lower=answer.upper)),
        ("glass.tail-energy", lambda answer: replace(answer, upper=answer.upper / 1000)),
        ("zeros.marginals-tree", lambda answer: replace(answer, marginals=[law[::-1] for law in answer.marginals])),
        ("pieces.sweep", lambda answer: replace(answer, entropy=Interval(answer.entropy.hi, answer.entropy.hi))),
    ],
)
def test_a_false_answer_would_be_noticed(name, falsified):
    path = stored.FOLDER / "accepted" / f"{name}.json"
    instance, statement, answer = stored.verified(path)
    assert gaps(stored.model_of(path), instance, statement, falsified(answer)) is None
