"""Incomplete elimination on large grids with couplings in (−1, 1): time against size, and the whole command."""

import json
import tempfile
from pathlib import Path

import numpy as np

import certify
from benchmarks.harness import parser, print_table, run_certify, timed
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.rules.incomplete import Incomplete
from certify.solvers.orders import banded_order, graph_of


def grid(side):
    return certify.generate("grid", side, law="uniform", field=0.25, shuffle=True)


def at_fixed_kept(sides, kept):
    for side in sides:
        model = certify.load(grid(side)).model
        order = np.array(banded_order(graph_of(model)))
        lower = check(model, Incomplete("lower", order, kept), Budget())  # first, so that compiling is not timed
        upper, seconds = timed(check, model, Incomplete("upper", order, kept), Budget())
        yield f"{side} × {side}", kept, seconds, 1e6 * seconds / model.n, (lower & upper).width / model.n


def whole_command(side, seconds):
    with tempfile.TemporaryDirectory() as folder:
        instance, certificate = Path(folder, "grid.json"), Path(folder, "grid.cert")
        instance.write_text(json.dumps(grid(side)))
        runs = {"check": run_certify("check", instance, "-o", certificate, "--time-limit", seconds, "--memory", 2)}
        runs["verify"] = run_certify("verify", instance, certificate)
        for command, run in runs.items():
            width = (run.json["upper"] - run.json["lower"]) / side**2
            yield command, f"{side} × {side}", run.seconds, run.gigabytes, certificate.stat().st_size / 1e6, width


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--side", type=int, default=300)
    arguments.add_argument("--time-limit", type=float, default=60)
    options = arguments.parse_args()
    sides = [options.side // 8, options.side // 4, options.side // 2, options.side]
    print_table(["grid", "spins kept", "seconds a pass", "µs a spin", "width a spin"], at_fixed_kept(sides, 10))
    header = ["command", "grid", "seconds", "GB", "certificate, MB", "width a spin"]
    print_table(header, whole_command(options.side, options.time_limit))


if __name__ == "__main__":
    main()
