"""How soon, and in how much memory, `certify verify` refuses certificates that ask too much."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import CERTIFY, parser, print_table, run_process
from tests.support.demands import DEMANDS, written


def rows(names, folder):
    for name in names:
        with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts from its parent's
            model, certificate, words = writer.submit(written, name, folder).result()
        run = run_process("sh", "-c", 'exec "$@" 2>&1', "sh", CERTIFY, "verify", model, certificate)
        yield (
            name,
            run.status,
            words if words in run.output else f"NO: {run.output[-200:]!r}",
            run.seconds,
            run.gigabytes,
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=list(DEMANDS))
    with tempfile.TemporaryDirectory() as folder:
        header = ["certificate", "status", "the refusal names", "seconds", "GB"]
        print_table(header, rows(arguments.parse_args().names, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
