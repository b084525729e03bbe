"""A comment that changes what a CNF file asks is honoured or refused. Others are skipped."""

import math

import pytest
from flint import arb

import certify
from certify.errors import InputError
from tests.formats.values import assert_log_z, log_z

EXACT = {"methods": ["exact"], "time_limit": 600}


@pytest.fixture
def formula(write):
    """Three solutions, with a comment on line 3."""
    return lambda comment: write("a.cnf", f"p cnf 2 1\n1 2 0\n{comment}\n")


@pytest.mark.parametrize(
    ("comment", "factor"),
    [
        ("c MUST MULTIPLY BY 1024 0", 1024),
        ("c MUST MULTIPLY BY 1024", 1024),
        ("c MUST MULTIPLY BY 2**10", 1024),
        ("c MUST MUTIPLY BY 2**10", 1024),
        ("c\tmust  multiply by 1 0 ", 1),
        ("c\u00a0MUST\u00a0MULTIPLY BY\u00a02", 2),
        ("c MUST MULTIPLY BY 0 0", 0),
        ("c MUST MULTIPLY BY 6/2 0", 3),
        ("c MUST MULTIPLY BY 2**5000", 2**5000),
        (f"c MUST MULTIPLY BY {7**900} 0", 7**900),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_multiplier_multiplies_the_count_exactly(formula, comment, factor):
    path = formula(comment)
    asked = certify.count(path, **EXACT)
    for answer in asked, certify.verify(path, asked.certificate):
        assert answer.lower == answer.upper == 3 * factor
    if factor:
        assert_log_z(certify.load(path), arb(3 * factor).log(), radius=1e-11)


@pytest.mark.parametrize(("factor", "z"), [("0.1", "0.3"), ("1/4", "0.75"), ("1e-400", "3e-400")])
def test_a_fractional_multiplier_is_a_weight(formula, factor, z):
    path = formula(f"c MUST MULTIPLY BY {factor} 0")
    assert_log_z(certify.load(path), arb(z).log(), radius=1e-11)
    with pytest.raises(InputError, match="weighted count"):
        certify.count(path)


def test_a_multiplier_goes_with_weights_and_with_no_solutions(formula, write):
    weighted = formula("c t wmc\nc\u00a0p\u00a0weight 1 0.5 0\nc p weight -1 2 0\nc MUST MULTIPLY BY 10 0")
    assert_log_z(certify.load(weighted), arb(30).log())
    with pytest.raises(InputError, match="weighted count"):
        certify.count(weighted)
    false = write("b.cnf", "p cnf 1 1\n0\nc MUST MULTIPLY BY 8 0\n")
    assert log_z(certify.load(false)) == -math.inf
    assert certify.count(false, **EXACT).upper == 0


@pytest.mark.parametrize(
    ("comment", "cause"),
    [
        *((f"c t {kind}", "projection") for kind in ("pmc", "pwmc", "wpmc")),
        *((f"c {word} 1 0", "projection") for word in ("p show", "p optshow", "p exist", "ind", "show", "vp")),
        ("cp show 1 0", "projection"),
        ("c p show", "projection"),
        ("c\u00a0ind\u00a01 0", "projection"),
        ("c ind 0", "projection"),
        ("c weights .2 .8 .3 .7", "weights in a form"),
        ("c w 1 0.3", "weights in a form"),
        ("cp weight 1 0.3 0", "weights in a form"),
        ("c t mc\nc p weight 1 2 0\nc p weight -1 3 0", "without weights, but line 4"),
        *((line, "parity") for line in ("x1 2 0", "x -1 2 0", "c x 1 2 0", "c xor 1 -2 0")),
        *((line, "other than a count") for line in ("c t amc-complex", "c max 1 0", "c p unheard-of 1 2 0")),
        *((f"c MUST MULTIPLY BY {text}", "expected a multiplier") for text in ("", "-2 0", "1/0", "3**4", "2 3", "n")),
    ],
)
def test_what_cannot_be_honoured_is_refused(formula, comment, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        certify.load(formula(comment))


def test_two_multipliers_are_refused(formula):
    with pytest.raises(InputError, match="line 4: line 3 gives a multiplier already"):
        certify.load(formula("c MUST MULTIPLY BY 2\nc MUST MULTIPLY BY 2"))


@pytest.mark.parametrize(
    "comment",
    [
        *("c t mc", "c t wmc", "c red 1 2 0", "c p cnf 2 0", "c t 5", "c t is the time", "c p = 0", "c seed 0"),
        *("c max 3 literals", "c x is variable 1", "c independent of the weights", "# c p show 1 0", "c"),
    ],
)
def test_other_comments_change_nothing(formula, comment):
    assert_log_z(certify.load(formula(comment)), arb(3).log())
