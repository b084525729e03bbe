"""Plant faults in the trusted code. A test must notice each, or mutants_harmless.toml must list it.

The tests are collected once, and each is traced once. A mutant is planted in the memory of a forked child, with the
compiler off, and meets the tests that reach it until one fails. No file is changed. It needs os.fork.
"""

import ast
import gc
import importlib
import json
import os
import pkgutil
import random
import resource
import signal
import sys
import tempfile
import threading
import time
import tomllib
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType

import pytest
from hypothesis import Phase, settings

from benchmarks.harness import parser, print_table
from benchmarks.mutations import mutants_of

ROOT = Path(__file__).parents[1]
SOURCE = f"{ROOT / 'certify'}{os.sep}"
TRUSTED = ("kernel", "formats")
TESTS = ("kernel", "arithmetic", "model", "formats", "soundness", "queries", "papers", "rules", "cli")
STORED = "test_stored.py"
HUNG = 3
"""A test has hung if it takes so many more CPU seconds than twice what it took with no fault planted."""


def in_child(task):
    """What the task last passed to its argument, and whether it then finished."""
    with tempfile.TemporaryFile("w+") as notes:
        if (child := os.fork()) == 0:
            try:
                resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                task(lambda value: print(json.dumps(value), file=notes, flush=True))
                os._exit(0)
            finally:
                os._exit(1)
        finished = os.waitpid(child, 0)[1] == 0
        notes.seek(0)
        return json.loads(["null", *notes][-1]), finished


def run(test, seconds):
    """The process ends if the test fails or takes so much CPU time."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    test.ihook.pytest_runtest_protocol(item=test, nextitem=None)
    signal.setitimer(signal.ITIMER_PROF, 0)


def trace(test, seconds, note):
    """Note the CPU time, the lines that were run, and the lines that an exception passed through."""
    events, folders = set(), tuple(SOURCE + part for part in TRUSTED)

    def on_line(frame, event, _):
        events.add((event, frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame, *_):
        return on_line if frame.f_code.co_filename.startswith(folders) else None

    sys.addaudithook(lambda event, _: event in ("subprocess.Popen", "os.fork") and os._exit(1))  # it has no mutant
    start = time.process_time()
    threading.settrace(on_call)
    sys.settrace(on_call)
    run(test, seconds)
    sys.settrace(None)
    note([time.process_time() - start, [(event, file.removeprefix(SOURCE), line) for event, file, line in events]])


def codes_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def plant(mutant, functions):
    """Give the file's functions their new code, or give a constant its new value wherever it was imported."""
    path = SOURCE + mutant.file
    if mutant.in_function:
        codes = {(c.co_qualname, c.co_firstlineno): c for c in codes_in(compile(mutant.source, path, "exec"))}
        for function in functions[path]:
            function.__code__ = codes[function.__code__.co_qualname, function.__code__.co_firstlineno]
        return
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("certify.")]
    home = next(module for module in modules if module["__file__"] == path)
    before = dict(home)
    statement = next(s for s in ast.parse(mutant.source).body if s.end_lineno >= mutant.lines.start)
    exec(compile(ast.Module([statement], []), path, "exec"), home)
    for module in modules:
        module.update({name: home[name] for name, old in before.items() if name in module and module[name] is old})


class Campaign:
    """A pytest plugin that takes the place of its loop over the tests."""

    def __init__(self, mutants, options):
        self.mutants, self.options = mutants, options
        self.seconds, self.reaching, self.killers, self.kills = {}, defaultdict(set), {}, defaultdict(Counter)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self):
        settings.register_profile("first failure", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("first failure")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call):
        if call.excinfo:
            os._exit(1)

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise session.Failed("the tests could not be collected")
        for module in pkgutil.walk_packages([SOURCE], "certify."):
            if module.name.split(".")[1] in (*TRUSTED, "rules", "solvers", "queries"):
                importlib.import_module(module.name)
        self.tests, self.functions = {test.nodeid: test for test in session.items}, defaultdict(list)
        for function in gc.get_objects():
            if type(function) is FunctionType:
                self.functions[function.__code__.co_filename].append(function)
        gc.freeze()  # or a collection in a child would copy every page
        self.gather_coverage()
        for mutant in self.mutants:
            self.killers[mutant.name] = killer = self.killer(mutant)
            print(f"{mutant.name} (line {mutant.lines.start}): {killer or 'SURVIVED'}", file=sys.stderr, flush=True)
        return True

    def gather_coverage(self):
        """A test is left out if it fails, skips, starts a process or is too slow with no fault planted."""
        kept = self.options.coverage
        traces = dict(map(json.loads, kept.read_text().splitlines())) if kept.exists() else {}
        with kept.open("a") as file:
            for name, test in self.tests.items():
                if name not in traces:
                    traces[name] = in_child(partial(trace, test, self.options.test_seconds))[0]
                    print(json.dumps([name, traces[name]]), file=file, flush=True)
                if traces[name]:
                    self.seconds[name], events = traces[name]
                    for event, source, line in events:
                        self.reaching[event, source, line].add(name)
                        self.reaching[source].add(name)
        print(f"{len(self.seconds)} of {len(self.tests)} tests can be used", file=sys.stderr)

    def killer(self, mutant):
        """The test that fails, or None. Those that have killed in the same file go first, and then the quickest."""
        event = "exception" if mutant.kind == "check removed" else "line"  # a check matters only where it refuses
        places = [(event, mutant.file, line) for line in mutant.lines] if mutant.in_function else [mutant.file]
        names, kills = set().union(*(self.reaching[place] for place in places)), self.kills[mutant.file]

        def meet_tests(note):
            plant(mutant, self.functions)
            for name in sorted(names, key=lambda name: (not kills[name], self.seconds[name], name)):
                if time.process_time() < self.options.mutant_seconds:
                    note(name)
                    run(self.tests[name], HUNG + 2 * self.seconds[name])

        last, survived = in_child(meet_tests)
        if survived:
            return None
        assert last, f"could not plant {mutant.name}"
        kills[last] += 1
        return last


def harmless_names():
    listed = tomllib.loads(Path(__file__).with_name("mutants_harmless.toml").read_text(encoding="utf-8"))
    return {name for group in listed["harmless"] for name in group["mutants"]}


def report(mutants, killers):
    """Print the table, and return how many survivors have no explanation."""
    harmless = harmless_names()
    columns = stored, other, excused, unexplained = (
        "killed by a stored certificate",
        "by other tests",
        "harmless",
        "unexplained",
    )
    counts = defaultdict(Counter)
    for mutant in mutants:
        if killer := killers[mutant.name]:
            counts[mutant.kind][stored if STORED in killer else other] += 1
        else:
            counts[mutant.kind][excused if mutant.name in harmless else unexplained] += 1
    counts["all"] = sum(counts.values(), Counter())
    print_table(["fault", "mutants", *columns], ([k, c.total(), *(c[x] for x in columns)] for k, c in counts.items()))
    return counts["all"][unexplained]


def all_mutants():
    paths = [path for part in TRUSTED for path in sorted(Path(SOURCE, part).rglob("*.py"))]
    return [mutant for path in paths for mutant in mutants_of(str(path).removeprefix(SOURCE), path.read_bytes())]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("only", nargs="*", default=[""], help="plant the faults whose names contain one of these")
    arguments.add_argument("--sample", type=int, metavar="N", help="plant only so many, drawn at random")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--tests", nargs="+", default=TESTS, help="folders and files in tests/")
    arguments.add_argument("--test-seconds", type=float, default=5, help="leave out tests that take longer to trace")
    arguments.add_argument("--mutant-seconds", type=float, default=30, help="a mutant that lasts so long survives")
    arguments.add_argument("--coverage", type=Path, help="keep the traces here; delete it when the source changes")
    options = arguments.parse_args()
    mutants = [mutant for mutant in all_mutants() if any(part in mutant.name for part in options.only)]
    print(f"{len(mutants)} mutants in all")
    if options.sample:
        random.Random(options.seed).shuffle(mutants)
        del mutants[options.sample :]
    os.environ.update(NUMBA_DISABLE_JIT="1", OPENBLAS_NUM_THREADS="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    campaign, tests = Campaign(mutants, options), [str(ROOT / "tests" / name) for name in options.tests]
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        options.coverage = options.coverage or Path(folder, "coverage")
        flags = ["-qs", "--assert=plain", "-p", "no:cacheprovider", f"--basetemp={folder}/tests"]
        if status := pytest.main([*flags, *tests], [campaign]):
            return status
    return report(mutants, campaign.killers) > 0


if __name__ == "__main__":
    sys.exit(main())
