"""Time and memory of each reader at a usual size and at ten times that, and of each refusal at a limit."""

import gzip
import io
import json
import sys
import tempfile
import zipfile
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

import numpy as np

import certify
from benchmarks.harness import parser, print_table, run_process
from certify.formats.convert import json_bytes
from certify.formats.source import MAX_BYTES, MAX_NUMBERS
from tests.formats.samples import FILES, Graph, sample

USUAL_EDGES = 68_000  # 4 MB as UAI
DENSE = ("mtx_array", "npz", "npy")

# The peak comes from /proc, since the one that wait4 reports can be inherited from this larger process.
LOADER = """
import json, re, sys, time
from certify import InputError, load
start, outcome = time.process_time(), "read"
try:
    load(sys.argv[1], format=sys.argv[2] or None).model
except InputError as error:
    outcome = str(error).partition(": ")[2]
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e9
print(json.dumps([seconds, peak, outcome + " (loaded Numba)" * ("numba" in sys.modules)]))
"""


def measure(path, content, format=None):
    """The size in MB, then the CPU seconds, peak GB and outcome of loading it in a new process."""
    path.write_bytes(content)
    seconds, peak, outcome = run_process(sys.executable, "-c", LOADER, path, format or "").json
    path.unlink()
    return len(content) / 1e6, seconds, peak, outcome


@lru_cache(maxsize=2)
def graph_of(edges, dense):
    """A graph with about so many edges: all pairs, or each vertex joined to the next two."""
    n = round((2 * edges) ** 0.5) if dense else round(edges / 2)
    pairs = [(i, j) for i in range(n) for j in range(i + 1, n if dense else min(n, i + 3))]
    weights = np.random.default_rng(0).normal(size=len(pairs)).tolist()
    return Graph(n, [(i, j, Decimal(repr(w))) for (i, j), w in zip(pairs, weights, strict=True)])


def readers(folder, writers):
    for writer in writers:
        name, format, _ = FILES[writer]
        graphs = (graph_of(times * USUAL_EDGES, writer in DENSE) for times in (1, 10))
        usual, large = (measure(folder / name, sample(writer, graph), format) for graph in graphs)
        assert usual[-1] == large[-1] == "read", (usual, large)
        yield writer, *usual[:-1], *large[:-1]


def zipped(size):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("J.npy", bytes(size))
    return stream.getvalue()


def too_large():
    yield "gzip of 3 GB", "a.uai.gz", gzip.compress(bytes(MAX_BYTES // 10)) * 100
    yield "npz past the limit on bytes", "a.npz", zipped(MAX_BYTES + 1)
    yield "text of too many numbers", "a.uai.gz", gzip.compress(b"MARKOV" + b" 1" * (MAX_NUMBERS + 1))
    yield (
        "the most numbers that fit in the bytes",
        "a.uai.gz",
        gzip.compress(b"MARKOV" + b" 1" * (MAX_BYTES // 2 - 3), 1),
    )
    yield "JSON of too many numbers", "a.json.gz", gzip.compress(b'{"fields": [' + b"0," * (MAX_NUMBERS + 1) + b"0]}")
    yield "JSON of too many lists", "a.json.gz", gzip.compress(b'{"name": [' + b"[[[[]]]]," * (MAX_NUMBERS // 4), 1)
    yield "JSON nested a million deep", "a.json", b'{"name": ' + b"[" * 10**6
    yield "a million-digit index", "a.json", b'{"n": ' + b"9" * 10**6 + b"}"
    yield "10¹² spins", "a.json", json.dumps({"kind": "ising", "n": 10**12}).encode()
    yield "10¹² UAI variables", "a.uai", b"MARKOV 1000000000000 2 2"
    yield "a sparse table of 10¹² entries", "a.fg", b"1\n2\n0 1\n1000000 1000000\n1\n0 1\n"
    yield (
        "a clause of a million literals",
        "a.cnf",
        f"p cnf {10**6} 1\n{' '.join(map(str, range(10**6, -1, -1)))}".encode(),
    )
    yield "a dense matrix of order 10⁷", "a.mtx", b"%%MatrixMarket matrix array real general\n10000000 10000000\n0\n"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="*", choices=list(FILES), default=list(FILES), help="these readers")
    options = arguments.parse_args()
    costs = ["MB", "CPU s", "peak GB"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(["reader", *costs, *(f"ten times: {cost}" for cost in costs)], readers(folder, options.only))
        models = [("dense JSON, 2,000 spins", "a.json", json_bytes(certify.generate("sk", 2000)))]
        if options.corpus:
            models.append(("relational_1.uai", "a.uai", (options.corpus / "uai/relational_1.uai").read_bytes()))
        for cases in models, too_large():
            print_table(["file", *costs, "outcome"], ((what, *measure(folder / n, data)) for what, n, data in cases))


if __name__ == "__main__":
    main()
