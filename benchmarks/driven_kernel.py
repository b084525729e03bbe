"""Drive the kernel with random and optimised steps, and plant faults in the rules. No bound may be false."""

import sys

from flint import ctx

from benchmarks.harness import parser, print_table
from tests.kernel import driver, faults

DRIVES = {
    "all steps": driver.drive_steps,
    "table machine": driver.drive_machine,
    "largest energy": driver.drive_largest_energy,
    "sweep": driver.drive_sweep,
}
ROUNDS = 200


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=int, default=5000, help="random runs of each kind")
    arguments.add_argument("--faults", type=int, default=2000)
    options, ctx.prec = arguments.parse_args(), 200
    found = {}
    for name, drive in DRIVES.items():
        found[f"{name}, random"] = driver.tally(drive, range(options.runs))
        found[f"{name}, optimised"] = driver.climbs(drive, range(options.runs // 50), ROUNDS)
    columns = {"runs": "runs", "finite": "with a bound", "climbs": "climbs", "close": "within 0.001", "false": "false"}
    rows = ([name, *(counts[key] for key in columns)] for name, counts in found.items())
    print_table(["sequences", *columns.values()], rows)
    planted = faults.plant_uncompiled(options.faults)
    print_table(["outcome of a fault in a rule", "count"], planted.most_common())
    return any(counts["false"] for counts in (*found.values(), planted))


if __name__ == "__main__":
    sys.exit(main())
