"""Certificates of realistic size that the first release wrote still prove what they proved then, or more."""

import gzip

import pytest

import certify
from tests.support import stored

FOLDER = stored.FOLDER / "released"
INTERVALS = stored.recorded("released")

ROUNDING = 1e-10
"""As a share of the bound."""

TRUNCATION = 0.01
"""As a share of the width. What `boundary` leaves out depends on rounding."""


def test_every_certificate_has_a_record():
    assert {path.name for path in FOLDER.glob("*.*.json.gz")} == {f"{name}.json.gz" for name in INTERVALS}


@pytest.mark.parametrize("name", INTERVALS)
def test_it_gives_the_interval_that_it_gave(name):
    text = gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes())
    found = certify.verify(FOLDER / f"{name.partition('.')[0]}.json.gz", text)
    lower, upper = map(float, INTERVALS[name])
    if name.endswith("boundary"):
        margin = TRUNCATION * (upper - lower)
        assert lower - margin <= found.lower <= upper
        assert lower <= found.upper <= upper + margin
    else:
        assert stored.agree([found.lower, found.upper], [lower, upper], ROUNDING)
