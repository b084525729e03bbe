"""Each query through the command and through Python, on a small and a large input, and the targets for two of them."""

import json
import tempfile
from pathlib import Path

import numpy as np

import certify
from benchmarks.harness import parser, print_table, run_certify, timed


def inputs(folder):
    """For each query: a name, the words of the command, and the arguments and keywords of the function."""

    def saved(name, document):
        (folder / f"{name}.json").write_text(json.dumps(document))
        return folder / f"{name}.json"

    def spins(rows, n):
        random = np.random.default_rng(0)
        np.save(folder / f"{n}.npy", random.normal(size=(rows, n)) + 0.5 * random.normal(size=(rows, 1)) > 0)
        return folder / f"{n}.npy"

    def independent_sets(side):
        edges = [row[:2] for row in certify.generate("grid", side)["couplings"]]
        factors = [{"scope": edge, "table": [1, 1, 1, 0]} for edge in edges]
        return saved(f"sets_{side}", {"kind": "factors", "states": [2] * side**2, "factors": factors})

    for size, side, n, rows in ("small", 6, 16, 200), ("large", 50, 200, 5000):
        grid = saved(f"grid_{side}", certify.generate("grid", side, law="uniform", coupling=0.5, field=0.1))
        sk, data = saved(f"sk_{n}", certify.generate("sk", n)), spins(rows, n)
        rbm, sets = saved(f"rbm_{n}", certify.generate("rbm", n, hidden=20)), independent_sets(side)
        plot = ["--plot", folder / f"sweep_{size}.png"]
        yield "marginals", f"{side} × {side} grid", [grid], [grid], {}
        yield "map", f"SK {n}", [sk], [sk], {}
        seen = ["--columns", f"0-{n - 1}"]
        yield "likelihood", f"RBM {n} + 20, {rows} rows", [rbm, data, *seen], [rbm, data], {"columns": range(n)}
        yield "fit", f"{n} spins, {rows} rows", [data, "--save", folder / "fitted.json"], [data], {}
        yield "tail", f"SK {n}, Σx ≥ {n // 2}", [sk, "--at-least", n // 2], [sk], {"at_least": n // 2}
        yield "count", f"independent sets, {side} × {side}", [sets], [sets], {}
        yield "sweep", f"SK {n}, 11 points", [sk, *plot], [sk, np.linspace(0, 2, 11)], {}


def quality(query, document):
    if query == "marginals":
        return f"median width {np.median(np.diff(document['marginals'])):.3g}"
    if query == "sweep":
        return f"median width of log Z {np.median(np.diff(document['log_z'])):.3g}"
    if query == "tail":
        return f"ln P ≤ {document['log_upper']:.4g}"
    part = {"count": "log", "likelihood": "per_row", "fit": "per_row"}.get(query)
    return f"width {float(document.get(part, document)['width']):.3g}" + (f" ({part})" if part else "")


def interfaces(folder, limit):
    for query, name, words, arguments, keywords in inputs(folder):
        run = run_certify(query, *words, "--time-limit", limit, "-o", folder / "cert")
        checked = run_certify("verify", folder / "fitted.json" if query == "fit" else words[0], folder / "cert")
        assert (run.status, checked.status) == (0, 0)
        _, seconds = timed(getattr(certify, query), *arguments, time_limit=limit, **keywords)
        yield query, name, run.seconds, seconds, checked.seconds, run.gigabytes, quality(query, checked.json)


def many_files(folder):
    files = [folder / f"many_{seed}.json" for seed in range(40)]
    for seed, file in enumerate(files):
        file.write_text(json.dumps(certify.generate("sk", 28, seed=seed)))
    for jobs in (1, 2):
        yield jobs, run_certify("check", *files, "--jobs", jobs).seconds, timed(certify.check_many, files, jobs=jobs)[1]


def targets(folder, corpus):
    grid = folder / "grid_40.json"
    grid.write_text(json.dumps(certify.generate("grid", 40, law="uniform", coupling=0.5, field=0.1)))
    run = run_certify("marginals", grid, "--time-limit", 30)
    yield "40 × 40 grid in 30 s: median width at most 0.02", f"{quality('marginals', run.json)} in {run.seconds:.1f} s"
    for family, size in ("grid", 10), ("grid", 20), ("sk", 32), ("potts", 12):
        model = certify.load(certify.generate(family, size, field=0.1))
        one, every = (
            timed(query, model, methods="exact", repeats=3)[1] for query in (certify.check, certify.marginals)
        )
        yield f"{family} {size}: marginals cost at most 4 × log Z", f"{every / one:.2f} × {one:.3f} s"
    if corpus is not None:
        run = run_certify("map", corpus / "edge-lists" / "G1.txt", "--format", "maxcut", "--time-limit", 20)
        found = "cut {lower:.0f}, bound {upper:.0f}".format(**run.json["cut"])
        yield "G1 in 20 s: cut at least 11,550, bound at most 12,090", f"{found} in {run.seconds:.1f} s"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--time-limit", type=float, default=5.0, help="for each query")
    arguments.add_argument("--keep", type=Path, help="an existing folder for the inputs and the plots")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        header = ["query", "input", "command, s", "Python, s", "verify, s", "GB", "result"]
        print_table(header, interfaces(folder, options.time_limit))
        print_table(["40 files of SK 28: jobs", "command, s", "Python, s"], many_files(folder))
        print_table(["target", "measured"], targets(folder, options.corpus))


if __name__ == "__main__":
    main()
