"""Mini-buckets alone against the best peer's upper bounds, and one pass side by side with pyGMs."""

import math

import numpy as np
import pygms
from pygms import wmb

import certify
from benchmarks.harness import parser, print_table, run_certify, timed
from certify.kernel.budget import Budget
from certify.solvers.mini_bucket.plans import Classical
from certify.solvers.mini_bucket.tuning import Tuner
from certify.solvers.orders import graph_of, greedy_order

PEERS = {
    "hard/grid_L50_c1.json": 2513.67,
    "hard/grid_L50_c3.json": 6058.20,
    "hard/ea3d_L8_pm0.5.json": 606.43,
    "hard/reg3_n500_pm1.json": 713.31,
    "uai/relational_1.uai": 725.73,
    "uai/relational_4.uai": 8027.47,
}
"""gmlib's weighted mini-buckets in 10 s, with tuned orders and i-bounds."""

FAMILIES = {"grid": 20, "lattice": 6, "regular": 300}
I_BOUNDS = 4, 10, 14, 18
PASSES = 3


def bounds(corpus):
    for name, peer in PEERS.items():
        run = run_certify("check", corpus / name, "--method", "mini-bucket")
        yield name, f"{peer:.2f}", f"{run.json['upper']:.3f}", f"{float(run.json['lower']):.3f}", run.seconds


def passes():
    """One order, and at most i variables in a table. A pass goes both ways, and updates shifts and weights."""
    for family, size in FAMILIES.items():
        model = certify.load(certify.generate(family, size, seed=1, field=0.25)).model.as_factors
        order = greedy_order(graph_of(model), model.states.tolist()).variables
        for i_bound in I_BOUNDS:
            plan = Classical(model, order).plan(math.inf, 2**i_bound, Budget())
            ours, our_seconds = timed(Tuner(model, plan, +1, Budget()).sweep, 1.0, Budget(), repeats=PASSES)
            theirs, their_seconds = timed(peer_pass(model, order, i_bound), repeats=PASSES)
            yield (
                f"{family} {size}",
                i_bound,
                their_seconds,
                our_seconds,
                their_seconds / our_seconds,
                f"{theirs:.2f}",
                f"{ours:.2f}",
            )


def peer_pass(model, order, i_bound):
    variables = [pygms.Var(v, states) for v, states in enumerate(model.states.tolist())]
    factors = [pygms.Factor([variables[v] for v in scope], np.exp(table)) for scope, table in model.factors]
    solver = wmb.WMB(pygms.GraphModel(factors), order, iBound=i_bound, weights="sum+")

    def run():
        bound = solver.msgForward(1.0, 0.1)
        solver.msgBackward(0.0, 0.0)
        return bound + model.offset

    return run


if __name__ == "__main__":
    corpus = parser(__doc__).parse_args().corpus
    print_table(["model", "i-bound", "pyGMs, s", "ours, s", "ratio", "pyGMs' bound", "ours"], passes())
    if corpus:
        print_table(["model", "peer's upper", "our upper", "our lower", "seconds"], bounds(corpus))
