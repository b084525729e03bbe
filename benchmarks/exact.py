"""`exact` beside cotengra: dense spin glasses, and every file of the corpus that has a reference value.

cotengra is timed in this process on tables that are already in memory, so it is not charged for starting or reading.
"""

import csv
import json
import math
import tempfile
from pathlib import Path

import cotengra
import numpy as np

import certify
from benchmarks.harness import parser, print_table, run_certify, timed
from certify.checker.budget import Budget
from certify.checker.passes.backward import marginals
from certify.checker.proof import check
from certify.solvers.exact import plan

RECONFIGURE_ABOVE = 2**24
SLICE_ABOVE = 2**26
"""Entries in the largest tensor. Reconfiguring a smaller tree costs cotengra more time than it saves."""

HEADER = ["model", "width", "command s", "GB", "in process s", "marginals / log Z", "cotengra s", "cotengra / command"]


def cotengra_log_z(scopes, tables):
    optimizer = cotengra.RandomGreedyOptimizer(max_repeats=128, seed=0, parallel=False)
    tree = cotengra.array_contract_tree(scopes, (), shapes=[table.shape for table in tables], optimize=optimizer)
    if tree.max_size() > RECONFIGURE_ABOVE:
        tree.subtree_reconfigure_()
    if tree.max_size() > SLICE_ABOVE:
        tree.slice_(target_size=SLICE_ABOVE)
    with np.errstate(all="ignore"):
        mantissa, exponent = tree.contract(tables, strip_exponent=True, check_zero=True)
        return float(np.log(mantissa) + exponent * math.log(10))


def peer_seconds(model, log_z):
    graph = model.as_factors
    scopes, tables = [scope for scope, _ in graph.factors], [np.exp(table) for _, table in graph.factors]
    value, seconds = timed(cotengra_log_z, scopes, tables)
    value += graph.offset + np.log(np.delete(graph.states, graph.scopes)).sum()
    assert math.isclose(value, log_z, abs_tol=1e-6), f"cotengra gives {value} where we give {log_z}"
    return seconds


def planned_and_run(model, purpose, run):
    budget = Budget().within(60)
    return run(model, plan(model, budget, purpose)[0], budget)


def compare(path, reference=None, peer=True):
    run, model = run_certify("check", path), certify.load(path).model
    lower, upper, width = (float(run.json[key]) for key in ("lower", "upper", "width"))
    assert width <= 1e-6, f"{path} is not exact"
    assert reference is None or lower - 1e-9 <= reference <= upper + 1e-9, f"{path} misses its reference"
    ours = timed(planned_and_run, model, "log_z", check)[1]
    backward = timed(planned_and_run, model, "marginals", marginals)[1] / ours if upper > -math.inf else ""
    theirs = peer_seconds(model, upper) if peer else math.nan
    return [path.stem, width, run.seconds, run.gigabytes, ours, backward, theirs, theirs / run.seconds]


def dense_rows(sizes, folder):
    for n in sizes:
        path = folder / f"sk_{n}.json"
        path.write_text(json.dumps(certify.generate("sk", n)))
        yield compare(path, peer=n <= 34)


def corpus_rows(corpus, only):
    with open(corpus / "reference.tsv", encoding="utf-8") as table:
        files = [row for row in csv.DictReader(table, delimiter="\t") if row["ln_z"] and only in row["file"]]
    rows = []
    for file in files:
        if "Kac-Ward" not in file["computed_by"]:  # a planar model, far too wide to contract
            rows.append(compare(corpus / file["file"], float(file["ln_z"])))
            yield rows[-1]
    command, ours, theirs = (sum(row[column] for row in rows) for column in (2, 4, 6))
    yield ["total", "", command, "", ours, "", theirs, theirs / command]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--spins", type=int, nargs="*", default=[20, 30, 32, 34, 36])
    arguments.add_argument("--only", default="", help="a part of the names of the corpus files to run")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table(HEADER, dense_rows(options.spins, Path(folder)))
    if options.corpus:
        print_table(HEADER, corpus_rows(options.corpus, options.only))


if __name__ == "__main__":
    main()
