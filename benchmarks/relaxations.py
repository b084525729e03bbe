"""The dual solver beside CVXPY and SCS, a dense model of 2,000 spins, and the start-up time."""

import math
import tempfile
from pathlib import Path

import numpy as np

import certify
from benchmarks.harness import CERTIFY, parser, print_table, run_certify, run_process, timed


def saved(folder, n, beta):
    path = folder / f"sk_{n}_{beta}.json"
    run_process(CERTIFY, "generate", "sk", n, "--seed", n, "--coupling", beta, "-o", path)
    return path


def in_process(folder):
    from certify.solvers.relaxations.reference import solve_program

    for beta in (0.5, 1.0, 2.0):
        instance = certify.load(saved(folder, 100, beta))
        result, ours = timed(certify.check, instance, methods=["logdet"], repeats=3)
        solution, theirs = timed(solve_program, instance.model, 0.75, np.empty((0, 3), int), 600)
        optimum = solution[0] + 50 * math.log(math.pi * math.e / 2)
        yield f"100 spins, β = {beta}, in process", ours, theirs, theirs / ours, abs(result.upper / optimum - 1)


def whole_command(folder):
    command = "check", saved(folder, 200, 1.0), "--method", "logdet", "--time-limit", 600
    ours, theirs = run_certify(*command), run_certify(*command, "--solver", "scs")
    difference = abs(ours.json["upper"] / theirs.json["upper"] - 1)
    yield "200 spins, β = 1.0, whole command", ours.seconds, theirs.seconds, theirs.seconds / ours.seconds, difference


def sizes(folder):
    large = saved(folder, 2000, 1.0)
    for path, options in (
        (saved(folder, 20, 1.0), ()),
        (large, ("--time-limit", 60, "--method", "gaussian", "--method", "mean-field")),
        (large, ("--time-limit", 60)),
        (large, ()),
    ):
        run = run_certify("check", path, *options, "-o", folder / "c.json")
        again = run_certify("verify", path, folder / "c.json")
        assert math.isclose(again.json["upper"], run.json["upper"], rel_tol=1e-9)
        spins, methods = run.json["model"]["variables"], " / ".join(run.json["methods"].values())
        yield spins, " ".join(map(str, options)), methods, run.json["width"], run.seconds, run.gigabytes, again.seconds


if __name__ == "__main__":
    parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        # These go first, because a child's peak memory is never reported as less than its parent's.
        print_table(["spins", "options", "methods", "width", "seconds", "GB", "verify (s)"], sizes(Path(name)))
        header = ["SK model", "`logdet`, proved (s)", "CVXPY and SCS (s)", "speed-up", "relative difference"]
        print_table(header, (row for rows in (in_process, whole_command) for row in rows(Path(name))))
