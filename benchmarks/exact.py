"""`exact` beside cotengra: dense spin glasses, and every file of the corpus that has a reference value.

cotengra is timed on tables that are already in memory, so it is not charged for starting or reading. Install
cotengrust, which makes its search several times faster.
"""

import csv
import importlib.util
import json
import math
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np

import certify
from benchmarks.harness import parser, print_table, run_certify, timed
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.kernel.questions.backward import marginals
from certify.solvers.exact import plan

RECONFIGURE_ABOVE = 2**24
SLICE_ABOVE = 2**26
"""Entries in the largest tensor of cotengra's tree."""

PEER_LIMIT = 30.0
"""Seconds after which cotengra is stopped, and counted as if it had finished."""

HEADER = [
    "model",
    "width",
    "command s",
    "GB",
    "in process s",
    "marginals s",
    "cotengra s",
    "cotengra / command",
    "note",
]


def cotengra_log_z(cotengra, scopes, tables):
    optimizer = cotengra.RandomGreedyOptimizer(max_repeats=128, seed=0, parallel=False)
    tree = cotengra.array_contract_tree(scopes, (), shapes=[table.shape for table in tables], optimize=optimizer)
    if tree.max_size() > RECONFIGURE_ABOVE:
        tree.subtree_reconfigure_()
    if tree.max_size() > SLICE_ABOVE:
        tree.slice_(target_size=SLICE_ABOVE)
    with np.errstate(all="ignore"):
        mantissa, exponent = tree.contract(tables, strip_exponent=True, check_zero=True)
        return float(np.log(mantissa) + exponent * math.log(10))


def timed_peer(path):
    import cotengra

    graph = certify.load(path).model.as_factors
    scopes, tables = [scope for scope, _ in graph.factors], [np.exp(table) for _, table in graph.factors]
    value, seconds = timed(cotengra_log_z, cotengra, scopes, tables)
    return value + graph.offset + np.log(np.delete(graph.states, graph.scopes)).sum(), seconds


def peer(path, log_z):
    """cotengra's seconds, and what went wrong."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            value, seconds = pool.apply_async(timed_peer, (path,)).get(PEER_LIMIT + 3)
        except multiprocessing.TimeoutError:
            return PEER_LIMIT, "cotengra stopped"
    return seconds, "" if math.isclose(value, log_z, abs_tol=1e-6) else f"cotengra gives {value}"


def planned_and_run(model, purpose, run):
    budget = Budget().within(60)
    return run(model, plan(model, budget, purpose)[0], budget)


def compared(path, run, reference):
    lower, upper, width = (float(run.json[key]) for key in ("lower", "upper", "width"))
    assert width <= 1e-6, f"{path} is not exact"
    assert reference is None or lower - 1e-9 <= reference <= upper + 1e-9, f"{path} misses its reference"
    model = certify.load(path).model
    ours = timed(planned_and_run, model, "log_z", check, repeats=2)[1]
    backward = timed(planned_and_run, model, "marginals", marginals)[1] if upper > -math.inf else ""
    theirs, note = peer(path, upper)
    return [path.stem, width, run.seconds, run.gigabytes, ours, backward, theirs, theirs / run.seconds, note]


def rows_with_total(references, runs):
    rows = []
    for path, reference in references.items():
        rows.append(compared(path, runs[path], reference))
        yield rows[-1]
    command, ours, theirs = (sum(row[column] for row in rows) for column in (2, 4, 6))
    yield ["total", "", command, "", ours, "", theirs, theirs / command, ""]


def corpus_references(corpus, only):
    with open(corpus / "reference.tsv", encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["ln_z"] and only in row["file"]]
    # A value from the Kac-Ward determinant belongs to a planar model that is far too wide to contract.
    return {corpus / row["file"]: float(row["ln_z"]) for row in rows if "Kac-Ward" not in row["computed_by"]}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--spins", type=int, nargs="*", default=[20, 30, 32, 34, 36])
    arguments.add_argument("--only", default="", help="a part of the names of the corpus files to run")
    options = arguments.parse_args()
    print(f"cotengrust is {'' if importlib.util.find_spec('cotengrust') else 'not '}installed.\n")
    with tempfile.TemporaryDirectory() as folder:
        dense = [Path(folder, f"sk_{n}.json") for n in options.spins]
        for path, n in zip(dense, options.spins, strict=True):
            path.write_text(json.dumps(certify.generate("sk", n)))
        corpus = corpus_references(options.corpus, options.only) if options.corpus else {}
        # The commands go first, because a child's peak memory is never reported as less than its parent's.
        runs = {path: run_certify("check", path) for path in [*dense, *corpus]}
        for references in filter(None, (dict.fromkeys(dense), corpus)):
            print_table(HEADER, rows_with_total(references, runs))


if __name__ == "__main__":
    main()
