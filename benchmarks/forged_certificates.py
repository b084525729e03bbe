"""Verify forged certificates. Each must be unreadable, be rejected, or give an answer that brute force confirms."""

import faulthandler
import json
import sys
import time
import traceback
from collections import Counter, defaultdict

from flint import ctx

from benchmarks.harness import parser, print_table
from tests.support import stored
from tests.support.forgery import forged, judged, pushed

OUTCOMES = ("unreadable", "rejected", "true", "fault")


def subject(path):
    """The statement, or for log Z the outermost rule."""
    statement = json.loads(path.read_bytes())["statement"]
    is_log_z = statement["about"] == "log-z" and statement["proofs"]
    return statement["proofs"][0]["rule"] if is_log_z else statement["about"]


def damage(seeds):
    paths, counts, slowest = stored.files("accepted"), defaultdict(Counter), defaultdict(float)
    stored.answers()  # so that compiling is not timed
    for seed in seeds:
        faulthandler.dump_traceback_later(120, exit=True)  # a hang ends the run and shows where
        path, start = paths[seed % len(paths)], time.process_time()
        try:
            outcome = judged(path, forged(path, seed))[0]
        except Exception:
            outcome = "fault"
            print(f"seed {seed} ({path.name}): {traceback.format_exc(-1)}", file=sys.stderr)
        for row in (subject(path), "all"):
            counts[row][outcome] += 1
            slowest[row] = max(slowest[row], time.process_time() - start)
    faulthandler.cancel_dump_traceback_later()
    rows = sorted(counts, key=lambda row: (row == "all", row))
    print_table(
        ["rule or statement", "forgeries", *OUTCOMES, "slowest (CPU s)"],
        ([row, counts[row].total(), *(counts[row][o] for o in OUTCOMES), slowest[row]] for row in rows),
    )
    return counts["all"]["fault"]


def optimise(seed, steps):
    """A false answer ends the run."""
    for path in stored.files("accepted"):
        if attempts := list(pushed(path, seed, steps)):
            accepted, best = sum(outcome == "true" for outcome, _ in attempts), attempts[-1][1]
            yield path.stem, len(attempts), accepted, sum(judged(path, None)[1]), sum(best), min(best)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--forgeries", type=int, default=100_000)
    arguments.add_argument("--steps", type=int, default=400, help="of the optimiser, for each certificate")
    arguments.add_argument("--first-seed", type=int, default=0)
    options = arguments.parse_args()
    ctx.prec = 200
    faults = damage(range(options.first_seed, options.first_seed + options.forgeries))
    header = ["certificate", "attempts", "accepted", "total gap to the truth", "after optimising", "least gap"]
    print_table(header, optimise(options.first_seed, options.steps))
    return faults > 0


if __name__ == "__main__":
    sys.exit(main())
