"""Plant faults in a copy of the trusted code. A test must notice each, or mutants_harmless.toml must list it.

Each mutant meets the stored certificates that run its line, then a few fast test files. It needs os.fork.
"""

import compileall
import importlib.util
import json
import os
import resource
import shutil
import sys
import tempfile
import threading
import time
import tomllib
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from benchmarks.harness import parser, print_table
from benchmarks.mutations import mutants_of

ROOT = Path(__file__).parents[1]
TRUSTED = ("rigor", "model", "checker")
PRELOADED = ("numba", "scipy.linalg", "flint", "mpmath", "msgspec", "pytest", "hypothesis.strategies", "click")


def test_files(file):
    path = Path(file)
    own = {
        "rigor": [f"tests/arithmetic/test_{path.name.replace('floats', 'intervals')}"],
        "model": ["tests/model"],
    }.get(path.parts[0], [])
    return ["tests/soundness/test_guards.py", *(name for name in own if Path(name).exists())]


def succeeds(task, seconds=30):
    """Run it in a child, which imports the copy afresh. After so much CPU time it has hung."""
    if (child := os.fork()) == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            os._exit(0 if task() else 1)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def passes_pytest(files):
    import pytest

    return pytest.main(["-x", "-q", "--assert=plain", "-p", "no:cacheprovider", *files]) == 0


def stored_test(kind):
    """A function of a certificate's name that makes the comparison of tests/soundness/test_stored.py."""
    from tests.support import stored

    expected = stored.recorded("answers" if kind == "accepted" else "reasons")

    def passes(name):
        path = stored.FOLDER / kind / f"{name}.json"
        if kind == "accepted":
            return stored.agree(stored.numbers(stored.verified(path)[2]), expected[name], 1e-10)
        return expected[name] in stored.refusal(path)

    return passes


def passes_stored(kind, names):
    return all(map(stored_test(kind), names))


def trace(kind):
    """Write down which lines each certificate runs, the quickest certificate first."""
    passes, found = stored_test(kind), []
    from tests.support import stored

    def tracer(frame, event, _):
        _, inside, file = frame.f_code.co_filename.rpartition("/certify/")
        lines.add(f"{file}:{frame.f_lineno}")
        return tracer if inside else None

    for path in stored.files(kind):
        stored.instance_of.cache_clear()
        lines, start = set(), time.process_time()
        threading.settrace(tracer)
        sys.settrace(tracer)
        assert passes(path.stem)
        sys.settrace(None)
        found.append((time.process_time() - start, path.stem, sorted(lines)))
    return Path(f"{kind}.lines").write_text(json.dumps(sorted(found)))


def killer(mutant, coverage):
    """The first group of tests that fails, or None."""
    wanted = {f"{mutant.file}:{line}" for line in mutant.lines or ()}
    kinds = ["rejected"] if mutant.kind == "check removed" else ["accepted", "rejected"]
    names = {kind: [name for name, lines in coverage[kind] if lines & wanted or not wanted] for kind in kinds}
    path = Path("certify", mutant.file)
    original = path.read_bytes()
    compile(mutant.source, path, "exec")  # a mutant must not die of its syntax
    Path(importlib.util.cache_from_source(path)).unlink()
    path.write_bytes(mutant.source)
    if not all(succeeds(partial(passes_stored, kind, names[kind]), seconds=4) for kind in kinds if names[kind]):
        found = "certificates"
    else:
        found = None if succeeds(partial(passes_pytest, test_files(mutant.file))) else "other tests"
    path.write_bytes(original)
    compileall.compile_file(path, quiet=1)
    return found


def enter_copy(folder):
    for name in ("certify", "tests", "data"):
        shutil.copytree(ROOT / name, Path(folder, name), ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    os.chdir(folder)
    compileall.compile_dir(".", quiet=1)
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    os.environ.update(NUMBA_DISABLE_JIT="1", OPENBLAS_NUM_THREADS="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    for name in PRELOADED:
        importlib.import_module(name)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("only", nargs="*", help="plant only the faults whose names contain one of these")
    only = arguments.parse_args().only or [""]
    listed = tomllib.loads(Path(__file__).with_name("mutants_harmless.toml").read_text(encoding="utf-8"))
    excuses = {name: status for status, groups in listed.items() for group in groups for name in group["mutants"]}
    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        enter_copy(folder)
        files = [str(p.relative_to("certify")) for part in TRUSTED for p in sorted(Path("certify", part).rglob("*.py"))]
        files.remove("kernel/passes/pointers.py")  # no arithmetic and no checks
        mutants = [m for file in files for m in mutants_of(file, Path("certify", file).read_bytes())]
        mutants = [m for m in mutants if any(part in m.name for part in only)]
        baseline = [partial(trace, "accepted"), partial(trace, "rejected")]
        baseline += [partial(passes_pytest, tests) for tests in {tuple(test_files(m.file)) for m in mutants}]
        if failed := [task.args for task in baseline if not succeeds(task)]:
            return f"the tests fail with no fault planted: {failed}"
        coverage = {
            kind: [(name, set(lines)) for _, name, lines in json.loads(Path(f"{kind}.lines").read_text())]
            for kind in ("accepted", "rejected")
        }
        for mutant in mutants:
            outcome = killer(mutant, coverage) or excuses.get(mutant.name, "new")
            if outcome == "new":
                print(f"survived, line {mutant.lines and mutant.lines.start}: {mutant.name}", file=sys.stderr)
            counts[mutant.kind][outcome] += 1
    counts["all"] = sum(counts.values(), Counter())
    columns = {
        "certificates": "killed by a stored certificate",
        "other tests": "by other tests",
        "harmless": "harmless",
        "unproved": "not shown to be harmless",
        "new": "new survivors",
    }
    rows = ([kind, count.total(), *(count[column] for column in columns)] for kind, count in counts.items())
    print_table(["fault", "mutants", *columns.values()], rows)
    return counts["all"]["new"] > 0


if __name__ == "__main__":
    sys.exit(main())
