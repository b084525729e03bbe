"""Knowing less never proves more. An interval is too narrow to show which end was taken, until it is made wider."""

from dataclasses import replace

import numpy as np
import pytest

from certify.arrays import Ragged
from certify.kernel.arithmetic.intervals import Interval
from certify.kernel.budget import Budget
from certify.kernel.proof import check_all
from tests.support import stored

ACCEPTED = stored.files("accepted")
ABOUT_LOG_Z = [path for path in ACCEPTED if '"about":"log-z"' in "".join(path.read_text(encoding="utf-8").split())]
COARSE = 1e-7
"""Far above real rounding, and too small to make a guard refuse."""
ROUNDING = 1e-12


def ceilings(answer):
    """Every upper end of an answer, and minus every lower end."""
    if isinstance(answer, dict):
        answer = list(answer.values())
    if isinstance(answer, list | tuple | Ragged):
        return [number for part in answer for number in ceilings(part)]
    if isinstance(answer, np.ndarray):
        return np.ravel(answer * [-1, 1]).tolist()
    signs = {"lower": -1, "lo": -1, "upper": 1, "hi": 1, "log_upper": 1}
    ends = [sign * x for end, sign in signs.items() for x in stored.numbers(getattr(answer, end, []))]
    parts = "log per_row log_z energy entropy found cut marginals pairs"
    return ends + ceilings([getattr(answer, part) for part in parts.split() if hasattr(answer, part)])


def assert_no_tighter(answer, than, by=0.0):
    found, least = np.array(ceilings(answer), float), np.array(ceilings(than), float) + by
    assert np.all((found >= least) | np.isclose(found, least, rtol=ROUNDING, atol=ROUNDING))


@pytest.mark.parametrize("sides", [(1, 1), (1, 0), (0, 1)], ids=["both", "below", "above"])
@pytest.mark.parametrize("path", ACCEPTED, ids=lambda path: path.stem)
def test_coarser_intervals_give_no_tighter_answer(monkeypatch, path, sides):
    fine, outward = stored.verified(path)[2], Interval.outward

    def coarsely(lo, hi):
        below, above = COARSE * np.array(sides)
        return outward(lo * (1 - below * np.sign(lo)), hi * (1 + above * np.sign(hi)))

    monkeypatch.setattr(Interval, "outward", staticmethod(coarsely))
    assert_no_tighter(stored.verified(path)[2], than=fine)


@pytest.mark.parametrize("path", ABOUT_LOG_Z, ids=lambda path: path.stem)
def test_the_slack_of_a_model_reaches_both_bounds(path):
    instance, statement, _ = stored.verified(path)
    model = instance.model
    sure, unsure = (check_all(replace(model, slack=slack), statement.proofs, Budget()) for slack in (0.0, 1.0))
    assert_no_tighter(unsure, than=sure, by=1.0)
