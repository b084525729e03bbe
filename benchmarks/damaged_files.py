"""Load damaged files of every format. Each must be refused with an InputError, or agree with a second reader."""

import faulthandler
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from pathlib import Path

from flint import ctx

from benchmarks.harness import parser, print_table
from tests.formats.damage import originals, trial

OUTCOMES = {
    "refused": "refused",
    "compared": "read as the second reader does",
    "loaded": "read, too large to compare",
    "fault": "faults",
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--files", type=int, default=100_000)
    arguments.add_argument("--first-seed", type=int, default=0)
    options = arguments.parse_args()
    ctx.prec = 200
    counts, slowest = defaultdict(Counter), defaultdict(float)
    kinds = list(originals())
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.first_seed, options.first_seed + options.files):
            faulthandler.dump_traceback_later(60, exit=True)  # a hang ends the run and shows where
            kind, start = kinds[seed % len(kinds)], time.process_time()
            try:
                outcome = trial(seed, Path(folder))[1]
            except Exception:
                outcome = "fault"
                print(f"seed {seed} ({kind}): {traceback.format_exc(-1)}", file=sys.stderr)
            for row in (kind, "all"):
                counts[row][outcome] += 1
                slowest[row] = max(slowest[row], time.process_time() - start)
    faulthandler.cancel_dump_traceback_later()
    print_table(
        ["format", "files", *OUTCOMES.values(), "slowest (CPU s)"],
        ([row, counts[row].total(), *(counts[row][o] for o in OUTCOMES), slowest[row]] for row in (*kinds, "all")),
    )
    return counts["all"]["fault"] > 0


if __name__ == "__main__":
    sys.exit(main())
