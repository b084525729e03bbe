"""Wall time and peak memory against --time-limit and --memory, on awkward models and for every query.

A run keeps its limits if it takes at most 10% and half a second more time, and 10% more memory. The status is 1 if
one does not. The models are generated.
"""

import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import certify
from benchmarks.harness import parser, print_table, run_certify


def tables(states, scopes):
    random, n = np.random.default_rng(0), 1 + max(map(max, scopes))
    factors = [{"scope": s, "log_table": random.normal(0, 1, states**2).round(3).tolist()} for s in scopes]
    return {"kind": "factors", "states": [states] * n, "factors": factors}


def grid_of_tables(side, states):
    return tables(states, [pair[:2] for pair in certify.generate("grid", side)["couplings"]])


def chain(n):
    random = np.random.default_rng(0)
    couplings = [[i, i + 1, w] for i, w in enumerate(random.normal(0, 1, n - 1).round(6).tolist())]
    return {"kind": "ising", "n": n, "couplings": couplings, "fields": random.normal(0, 1, n).round(6).tolist()}


def islands(count, size):
    each = [certify.generate("sk", size, seed=seed)["couplings"] for seed in range(count)]
    couplings = [[i + k * size, j + k * size, w] for k, island in enumerate(each) for i, j, w in island]
    return {"kind": "ising", "n": count * size, "couplings": couplings}


def dense(n):
    upper = np.triu(np.random.default_rng(0).normal(0, n**-0.5, (n, n)), 1)
    return upper + upper.T


def rows_with_gaps(count, n):
    random = np.random.default_rng(0)
    return np.where(random.random((count, n)) < 0.3, np.nan, random.integers(2, size=(count, n)))


def independent_sets(side):
    factors = [{"scope": pair[:2], "table": [1, 1, 1, 0]} for pair in certify.generate("grid", side)["couplings"]]
    return {"kind": "factors", "states": [2] * side**2, "factors": factors}


FILES = {
    "labels_5x5.json": lambda: grid_of_tables(5, 200),
    "labels_12x12.json": lambda: grid_of_tables(12, 200),
    "four_of_1000.json": lambda: tables(1000, list(itertools.combinations(range(4), 2))),
    "free_1e6.json": lambda: {"kind": "ising", "n": 10**6, "couplings": []},
    "chain_1e6.json": lambda: chain(10**6),
    "dense_3000.npy": lambda: dense(3000),
    "dense_1000.npy": lambda: dense(1000),
    "islands_200.json": lambda: islands(200, 22),
    "sk_41.json": lambda: certify.generate("sk", 41),
    "sk_100.json": lambda: certify.generate("sk", 100),
    "critical_64.json": lambda: certify.generate("grid", 64, law="constant", coupling=0.4407),
    "grid_6.json": lambda: certify.generate("grid", 6),
    "grid_32.json": lambda: certify.generate("grid", 32, law="constant"),
    "grid_160.json": lambda: certify.generate("grid", 160, law="uniform", field=0.25),
    "grid_500.json": lambda: certify.generate("grid", 500, law="uniform", field=0.25),
    "lattice_17.json": lambda: certify.generate("lattice", 17, coupling=0.5, periodic=True),
    "regular_5000.json": lambda: certify.generate("regular", 5000, shuffle=True),
    "potts_80.json": lambda: certify.generate("potts", 80, states=5),
    "hard_core_160.json": lambda: independent_sets(160),
    "gaps_20000.npy": lambda: rows_with_gaps(20_000, 36),
    "spins_1000.npy": lambda: np.random.default_rng(0).integers(2, size=(5000, 1000)),
}

RUNS = [
    "check labels_5x5.json --memory 0.5",
    "check labels_12x12.json",
    "check four_of_1000.json",
    "check chain_1e6.json",
    "check dense_3000.npy",
    "check islands_200.json",
    "check sk_41.json",
    "check critical_64.json",
    "marginals free_1e6.json --time-limit 2",
    "sweep grid_32.json --from 0.2 --to 0.8 --points 7",
    "likelihood grid_6.json gaps_20000.npy --time-limit 3",
    "check sk_100.json --time-limit 0.2",
    "check grid_32.json --time-limit 0.5",
    "check dense_1000.npy --time-limit 3 --memory 0.5",
    "check grid_160.json --time-limit 5 --memory 0.5",
    "check grid_500.json --time-limit 5 --memory 1",
    "check lattice_17.json --time-limit 5 --memory 0.5",
    "check regular_5000.json --time-limit 5 --memory 0.5",
    "check potts_80.json --time-limit 5 --memory 0.5",
    "check dense_1000.npy --time-limit 3 --theorems",
    "check sk_100.json --time-limit 3 --solver scs",
    *(f"check dense_1000.npy --time-limit 3 --memory 0.6 --method {m}" for m in ("sdp", "gaussian", "rounding")),
    *(f"check dense_1000.npy --time-limit 3 --memory 0.6 --method {m}" for m in ("mini-bucket", "incomplete")),
    *(f"check grid_160.json --time-limit 3 --memory 0.5 --method {m}" for m in ("trw", "search", "mean-field")),
    "count hard_core_160.json --time-limit 5 --memory 0.5",
    *(
        f"{query} {model} --time-limit 5 --memory 0.6"
        for query in ("marginals", "map", "tail --at-least 300", "sweep")
        for model in ("grid_160.json", "dense_1000.npy")
    ),
    *(f"{query} labels_5x5.json --time-limit 5 --memory 0.5" for query in ("marginals", "map")),
    "fit spins_1000.npy --time-limit 10 --memory 1",
]


def saved(name, folder):
    if not (path := folder / name).exists():
        content = FILES[name]()
        np.save(path, content) if path.suffix == ".npy" else path.write_text(json.dumps(content))
    return path


def summary(answer):
    if "log_z" in answer and "betas" in answer:
        return f"widths up to {np.diff(answer['log_z']).max():.3g}"
    if "marginals" in answer:
        return f"median width {np.median([law[0][1] - law[0][0] for law in answer['marginals']]):.3g}"
    if "log_upper" in answer:
        return f"ln P ≤ {answer['log_upper']:.4g}"
    width = f"width {float(answer.get('log', answer)['width']):.3g}"
    return f"{width}, {' / '.join(answer['methods'].values())}" if "methods" in answer else width


def rows(lines, folder, broken):
    for line in lines:
        words = line.split()
        seconds, memory = (
            float(words[words.index(option) + 1]) if option in words else default
            for option, default in (("--time-limit", 10), ("--memory", 2))
        )
        run = run_certify(*(saved(word, folder) if word in FILES else word for word in words))
        kept = run.status == 0 and run.seconds <= 1.1 * seconds + 0.5 and run.gigabytes <= 1.1 * memory
        broken += [line] * (not kept)
        result = summary(run.json) if run.status == 0 else f"status {run.status}"
        yield f"`{line}`", run.seconds, run.gigabytes, "yes" if kept else "NO", result


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", default=[""], metavar="PART", help="runs that hold one of these")
    arguments.add_argument("--folder", type=Path, help="keep the generated models here")
    options, broken = arguments.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        chosen = [line for line in RUNS if any(part in line for part in options.only)]
        print_table(["run", "seconds", "GB", "kept", "result"], rows(chosen, options.folder or Path(scratch), broken))
    sys.exit(bool(broken))
