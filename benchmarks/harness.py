"""What the benchmarks share: running the command, timing a call, printing a table."""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

CERTIFY = str(Path(sys.executable).with_name("certify"))


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--corpus", type=Path, help="a folder of public models with a reference.tsv")
    return arguments


@dataclass
class Run:
    status: int
    seconds: float
    gigabytes: float
    output: str

    @property
    def json(self):
        return json.loads(self.output)


LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss, end="")
"""


def run_process(*command):
    """Wall time and peak memory of one whole process. A small one starts it, since a child inherits the peak."""
    words = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    output, _, costs = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout.rpartition("\n")
    status, seconds, kilobytes = costs.split()
    return Run(int(status), float(seconds), int(kilobytes) * 1024 / 1e9, output)


def run_certify(*arguments):
    return run_process(CERTIFY, *arguments, "--json")


def timed(function, *arguments, repeats=1, **options):
    """The result of a call and its shortest wall time."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def print_table(header, rows):
    """Markdown, a row at a time as `rows` yields them."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
