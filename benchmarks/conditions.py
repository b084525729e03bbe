"""Width when conditions are not ideal: on a first run, where nothing can be written, and on a busy machine.

The status is 1 if a first run is more than ten times as wide as a later one, or if a busy run is more than twice as
wide as a quiet one of half the time. Where that is below 0.001, the busy run may be as wide as one nat.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks import limits
from benchmarks.harness import parser, print_table, run_certify
from benchmarks.widths import FLOOR, PEERS

FIRST_RUNS = ("hard/grid_L50_c3.json", "hard/ea3d_L8_pm0.5.json")
THROTTLED = ("islands_200", "grid_32.json --from", "gaps_20000", "free_1e6")


@contextlib.contextmanager
def busy(count):
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def first_runs(corpus, failures):
    for name in FIRST_RUNS:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "file").touch()  # not even root can make a folder inside a file
            runs = []
            for cache in ("cache", "cache", "file/cache"):
                with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(Path(folder, cache))):
                    runs.append(run_certify("check", corpus / name))
        widths = [run.json["width"] for run in runs]
        failures += [name] * (max(widths) > 10 * widths[1])
        yield Path(name).stem, *(f"{width:.3g} in {run.seconds:.1f} s" for width, run in zip(widths, runs, strict=True))


def busy_runs(corpus, names, failures):
    for name in names:
        quiet = run_certify("check", corpus / name, "--time-limit", 5).json["width"]
        with busy(2):
            run = run_certify("check", corpus / name)
        kept = run.json["width"] <= (1 if quiet < FLOOR else 2 * quiet)
        failures += [name] * (not kept)
        yield Path(name).stem, quiet, run.json["width"], run.seconds, "yes" if kept else "NO"


def throttled_runs(folder):
    """On one core, which three other processes want too."""
    lines = [line for line in limits.RUNS if any(part in line for part in THROTTLED)]
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with busy(3):
            yield from limits.rows(lines, folder, [])
    finally:
        os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["first", "busy", "throttled"])
    arguments.add_argument("--only", nargs="+", default=[""], metavar="PART", help="of the names of the busy models")
    options, failed = arguments.parse_args(), []
    if options.corpus is None:
        arguments.error("the hard models are in the folder that --corpus names")
    if "first" in options.parts:
        print_table(["model", "first run", "second run", "nothing writable"], first_runs(options.corpus, failed))
    if "busy" in options.parts:
        chosen = [name for name in PEERS if any(part in name for part in options.only)]
        header = ["model", "quiet, 5 s", "busy, 10 s", "seconds", "kept"]
        print_table(header, busy_runs(options.corpus, chosen, failed))
    if "throttled" in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(["run", "seconds", "GB", "kept", "result"], throttled_runs(Path(scratch)))
    sys.exit(bool(failed))
