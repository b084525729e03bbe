"""How long the audit and the sampler take, as whole processes."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import parser, print_table, run_certify


def rows(folder):
    np.save(folder / "sigma.npy", np.corrcoef(np.random.default_rng(0).standard_normal((100, 150))))
    sample = "sample", folder / "sigma.npy", "--beta", 1, "--count", 10**6
    commands = [
        ("`audit`, every entry", "20", ["audit"]),
        ("`entropy --beta 21.8202`", "", ["entropy", "--beta", "21.8202"]),
        ("`prove`, F ≤ h up to β = 353.2576", "", ["prove", "F(b) <= h(b)", "--for", "b=1/sqrt(3)..353.2576"]),
        ("`sample`, 10⁶ samples of 100 spins", "5", sample),
        ("the same, written as .npy", "5", [*sample, "-o", folder / "samples.npy"]),
        ("the same, written as CSV", "", [*sample, "-o", folder / "samples.csv"]),
    ]
    for label, target, arguments in commands:
        run = run_certify(*arguments)
        yield label, run.status, run.seconds, target, run.gigabytes


if __name__ == "__main__":
    parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        print_table(["command", "exit status", "seconds", "target", "GB"], rows(Path(name)))
