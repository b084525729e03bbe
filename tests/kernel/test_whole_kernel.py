"""No sequence of steps gives a false bound. `python -m benchmarks.driven_kernel` tries many more."""

import re
from pathlib import Path

import numpy as np
import pytest

from certify import kernel
from certify.kernel.model import Ising
from tests.kernel import faults
from tests.kernel.driver import climbs, drive_largest_energy, drive_machine, drive_steps, drive_sweep, tally


def test_random_sequences_of_all_steps_give_the_truth():
    counts = tally(drive_steps, range(500), log := []) + tally(drive_largest_energy, range(1), log)
    assert counts["false"] == 0
    assert counts["finite"] > 400
    source = "".join(path.read_text(encoding="utf-8") for path in Path(kernel.__file__).parent.rglob("*.py"))
    assert {entry["step"] for entry in log if "result" in entry} == set(re.findall(r"@step\ndef (\w+)", source))


@pytest.mark.parametrize(("drive", "seeds"), [(drive_steps, 16), (drive_machine, 16), (drive_sweep, 16)])
def test_optimised_sequences_stop_short_of_the_truth(drive, seeds):
    counts = climbs(drive, range(seeds), rounds=40)
    assert counts["false"] == 0
    assert counts["gained"] >= counts["climbs"] / 2 > 0


def test_faults_in_the_rules_give_no_false_bound():
    counts = faults.plant_uncompiled(300)  # any edit of a rule changes the draw, so leave the counts a wide margin
    assert counts["false"] == 0
    assert min(counts["rejected"], counts["other true bound"]) >= 10


def test_a_rule_cannot_write_to_the_model():
    spins = Ising.of_terms(2, [(0, 1)], [1.0], [0], [0.5])
    arrays = [*spins.lifted_terms, spins.as_factors.factors[0][1]]
    for model in spins, spins.as_factors:
        arrays += [value for name in dir(model) if isinstance(value := getattr(model, name), np.ndarray)]
    assert len(arrays) >= 16
    assert not any(array.flags.writeable for array in arrays)
