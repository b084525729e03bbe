"""Families and seeds that nothing was tuned on, numbered at random, beside the classical bounds in one run.

The classical upper bound is the better of pyGMs' weighted mini-buckets, given the same time, and the log-determinant
bound. The classical lower bound is plain mean field from annealed states.
"""

import json
import math
import statistics
import tempfile
import time
from pathlib import Path

import certify
from benchmarks.harness import parser, print_table
from benchmarks.mini_bucket import peer_pass
from benchmarks.widths import proved
from certify.kernel.budget import Budget
from certify.solvers import mean_field
from certify.solvers.ledger import Ledger
from certify.solvers.mini_bucket.ladder import is_dense
from certify.solvers.orders import graph_of, greedy_order

MODELS = {
    "SK 200, β = 1.5": ("sk", 200, {"coupling": 1.5}),
    "SK 150, fields to 2": ("sk", 150, {"field": 2.0}),
    "ferromagnet 200, random weights": ("ferromagnet", 200, {"coupling": 1.5, "law": "normal", "field": 0.05}),
    "RBM 120 × 60": ("rbm", 120, {"coupling": 1.5, "field": 1.0}),
    "grid 40, normal couplings": ("grid", 40, {"field": 0.5}),
    "periodic grid 32, ±1": ("grid", 32, {"law": "plus-minus", "periodic": True}),
    "lattice 9, fields to 2": ("lattice", 9, {"coupling": 0.7, "field": 2.0}),
    "4-regular 400": ("regular", 400, {"degree": 4, "coupling": 0.8}),
    "10-regular 300, fields to 1": ("regular", 300, {"degree": 10, "coupling": 0.3, "field": 1.0}),
    "Potts grid 25, 3 states": ("potts", 25, {"coupling": 1.5, "field": 0.3}),
}
PEER_TABLE = 2**14


def classical_width(instance, seconds):
    ledger, graph = Ledger(instance.model, Budget()), instance.model.as_factors
    mean_field.solve(ledger, Budget().within(seconds))
    upper = certify.check(instance, methods="logdet", time_limit=seconds).upper
    if not is_dense(graph):
        order = greedy_order(graph_of(graph), graph.states.tolist()).variables
        one_pass = peer_pass(graph, order, int(math.log(PEER_TABLE, graph.states.max())))
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            upper = min(upper, one_pass())
    return upper - ledger.bounds.lower


def rows(seed, seconds, ratios):
    for name, (family, size, options) in MODELS.items():
        document = certify.generate(family, size, seed=seed, shuffle=True, **options)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model.json")).write_text(json.dumps(document))
            run, _ = proved(path, "--time-limit", seconds)
        width, theirs = run.json["width"], classical_width(certify.load(document), seconds)
        ratios.append(width / theirs)
        yield name, width, theirs, ratios[-1], " / ".join(run.json["methods"].values()), run.seconds


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=2027)
    arguments.add_argument("--time-limit", type=float, default=10)
    options, found = arguments.parse_args(), []
    header = ["model", "width", "classical", "ratio", "methods", "seconds"]
    print_table(header, rows(options.seed, options.time_limit, found))
    print(f"Worst ratio {max(found):.3f}, geometric mean {statistics.geometric_mean(found):.3g}.")
