"""Our width beside the peers' on sixteen hard models, by the whole command with default settings.

The peers' widths are recorded, because the best are C++ programs that no package index has. Each side is the best
that gmlib, libDAI, pyGMs or the converged log-determinant bound reached, with tuning, in 10 CPU seconds.
"""

import math
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import parser, print_table, run_certify

PEERS = {
    "hard/sk_n100_b0.5.json": 22.7,
    "hard/sk_n100_b1.json": 43.2,
    "hard/sk_n100_b2.json": 58.0,
    "hard/sk_n300_b0.5.json": 85.8,
    "hard/sk_n300_b1.json": 130.6,
    "hard/sk_n300_b2.json": 187.2,
    "uai/g05_60.0.uai": 32.9,
    "uai/pm1s_100.0.uai": 44.7,
    "uai/G14.uai": 371.7,
    "hard/grid_L50_c1.json": 24.5,
    "hard/grid_L50_c3.json": 92.5,
    "uai/EA_40x40.uai": 8.7,
    "hard/ea3d_L8_pm0.5.json": 104.8,
    "hard/reg3_n500_pm1.json": 72.4,
    "uai/relational_1.uai": 5.1,
    "uai/relational_4.uai": 5.1,
}
FLOOR = 1e-3
"""A second mean counts no ratio as smaller than this, so that a few exact answers do not carry it."""


def proved(path, *options):
    """A run of `check`, and one of `verify` that agrees with it."""
    with tempfile.TemporaryDirectory() as folder:
        certificate = Path(folder) / "certificate.json"
        run = run_certify("check", path, "-o", certificate, *options)
        again = run_certify("verify", path, certificate)
    for side in ("lower", "upper"):
        assert math.isclose(float(again.json[side]), float(run.json[side]), rel_tol=1e-8), (run.json, again.json)
    return run, again


def rows(corpus, names, limits, widths):
    for name in names:
        for limit in limits:
            run, again = proved(corpus / name, "--time-limit", limit)
            answer, widths[name, limit] = run.json, run.json["width"]
            interval, methods = (
                f"[{answer['lower']:.4f}, {answer['upper']:.4f}]",
                " / ".join(answer["methods"].values()),
            )
            ratio = answer["width"] / PEERS[name]
            costs = run.seconds, run.gigabytes, again.seconds
            yield Path(name).stem, f"{limit:g}", interval, answer["width"], str(PEERS[name]), ratio, methods, *costs


def plot(names, limits, widths, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.6), layout="constrained")
    wide, narrow = figure.subplots(1, 2, width_ratios=(3, 2))
    for name in names:
        ratios = [widths[name, limit] / PEERS[name] for limit in limits]
        axes = narrow if min(ratios) < FLOOR else wide
        axes.loglog(limits, ratios, "os"[len(axes.lines) // 10] + "-", label=Path(name).stem, markersize=4)
    for axes, title in ((wide, "Dense models and expanders"), (narrow, "Planar lattices and relational models")):
        axes.loglog([10], [1], "k*", markersize=11, label="best peer")
        axes.axhline(0.5, color="grey", linestyle=":", label="half of it")
        axes.set(xlabel="time limit (s)", title=title)
        axes.set_xticks(limits, [f"{limit:g}" for limit in limits])
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    wide.set_ylabel("proved width / best peer's width")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--limits", type=float, nargs="+", default=[10.0], metavar="SECONDS")
    arguments.add_argument(
        "--only", nargs="+", default=[""], metavar="PART", help="files whose names hold one of these"
    )
    arguments.add_argument("--plot", type=Path, metavar="PNG", help="width against time")
    options = arguments.parse_args()
    if options.corpus is None:
        arguments.error("the hard models are in the folder that --corpus names")
    chosen, found = [name for name in PEERS if any(part in name for part in options.only)], {}
    header = [
        "model",
        "limit",
        "interval (to nearest)",
        "width",
        "peers",
        "ratio",
        "methods",
        "seconds",
        "GB",
        "verify (s)",
    ]
    print_table(header, rows(options.corpus, chosen, options.limits, found))
    for limit in options.limits:
        ratios = [found[name, limit] / PEERS[name] for name in chosen]
        mean, floored = (statistics.geometric_mean(max(r, least) for r in ratios) for least in (0, FLOOR))
        print(f"At {limit:g} s: worst ratio {max(ratios):.3f}, geometric mean {mean:.3g} ({floored:.3g} with a floor).")
    if options.plot:
        plot(chosen, options.limits, found, options.plot)
