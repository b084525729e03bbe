import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import certify
from certify import testing
from certify.kernel.budget import Budget
from certify.kernel.questions.marginals import Marginals
from certify.solvers.estimates import sum_product
from tests.support.machines import run_pretended

FERROMAGNET = certify.load(certify.generate("grid", 4, law="constant", coupling=0.4, field=0.1))


def test_belief_propagation_is_refuted_as_an_upper_bound():
    bethe = sum_product(FERROMAGNET.model, Budget())
    assert bethe.converged
    with pytest.raises(testing.Refuted, match=r"(?s)log Z ≤ .*below that interval.*exact") as failure:
        testing.assert_upper_bound(FERROMAGNET, bethe.log_z)
    assert certify.verify(FERROMAGNET, failure.value.result.certificate).lower > bethe.log_z
    testing.assert_lower_bound(FERROMAGNET, bethe.log_z)

    laws = bethe.marginals.reshape(-1, 2)
    with pytest.raises(testing.Refuted, match=r"P\(x\d+ = \d\) is in"):
        testing.assert_marginals(FERROMAGNET, laws, tolerance=1e-3)
    testing.assert_marginals(FERROMAGNET, laws, tolerance=0.5)


def test_a_wide_interval_passes_only_what_need_not_be_proved():
    wide = certify.check(FERROMAGNET, methods="rounding", time_limit=0.2)
    middle = (wide.lower + wide.upper) / 2
    testing.assert_estimate(wide, middle, proved=False)
    testing.assert_upper_bound(wide, middle, proved=False)
    with pytest.raises(testing.Undecided):
        testing.assert_upper_bound(wide, middle)
    with pytest.raises(testing.Undecided):
        testing.assert_estimate(wide, middle, 0.01)
    with pytest.raises(testing.Refuted, match="above that interval"):
        testing.assert_lower_bound(wide, wide.upper + 1, proved=False)


def test_wide_marginals_pass_only_what_need_not_be_proved():
    wide = Marginals(np.empty(0, np.int64)).check(FERROMAGNET, Budget())
    poor = [[0.99, 0.01]] * 16
    with pytest.raises(testing.Undecided, match=r"(?s)may be more than 0.05 off: 32.*P\(x0 = 0\)") as failure:
        testing.assert_marginals(wide, poor, 0.05)
    assert failure.value.result is wide
    testing.assert_marginals(wide, poor, 0.05, proved=False)
    with pytest.raises(testing.Refuted):
        testing.assert_marginals(wide, [[1.5, 0.5], *poor[1:]], 0.05)


def test_the_default_tolerance_allows_for_rounding_and_no_more():
    spin, log_z, up = {"kind": "ising", "n": 1, "fields": [1]}, math.log(2 * math.cosh(1)), 1 / (1 + math.exp(-2))
    testing.assert_estimate(spin, log_z)
    testing.assert_marginals(spin, [[1 - up, up]])
    with pytest.raises(testing.Refuted):
        testing.assert_estimate(spin, log_z + 1e-8)
    with pytest.raises(testing.Refuted):
        testing.assert_marginals(spin, [[1 - up, up + 1e-8]])


@pytest.mark.parametrize("estimate", [math.nan, math.inf, -math.inf])
def test_an_estimate_that_is_no_number_fails(estimate):
    with pytest.raises(testing.Refuted):
        testing.assert_estimate(FERROMAGNET, estimate, tolerance=1e9)
    with pytest.raises(testing.Refuted):
        testing.assert_marginals(FERROMAGNET, [[estimate, 0.5]] * 16, tolerance=1e9)


def test_the_assertions_do_not_need_hypothesis():
    program = "import sys, certify.testing; sys.exit('hypothesis' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("example", "lines"),
    [
        ("rbm_annealing", ["2 steps: refuted", "passes"]),
        ("spin_glass", ["1.000  [-1.1876"]),
        ("decoding", ["codewords: 16", "which is what was sent"]),
    ],
)
def test_example(example, lines):
    script = Path(__file__).parents[2] / "examples" / f"{example}.py"
    printed = run_pretended(script)
    assert all(line in printed for line in lines)
