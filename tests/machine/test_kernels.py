"""Compiled code: what it is compiled with, where it is kept, and what compiling costs."""

import importlib
import logging
import os
import pkgutil
import re
import subprocess
import sys
import textwrap
import threading
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.extending import is_jitted

import certify.kernel
from certify.kernel.arithmetic.compiled import exp_normal
from certify.machine import clock, jit, store


def trusted_kernels():
    for package in (certify.kernel,):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            yield from filter(is_jitted, vars(importlib.import_module(module.name)).values())


def test_every_trusted_kernel_refuses_fast_math():
    kernels = list(trusted_kernels())
    assert exp_normal in kernels
    assert [kernel for kernel in kernels if kernel.targetoptions.get("fastmath") is not False] == []


def test_a_fast_math_caller_does_not_change_what_a_trusted_function_computes():
    @jit.inner
    def lost_in_rounding(x):
        return (x + 2.0**60) - 2.0**60

    careless = numba.njit(lambda x: lost_in_rounding(x), fastmath=True)
    assert careless(1.0) == 0
    assert numba.njit(lambda x: (x + 2.0**60) - 2.0**60, fastmath=True)(1.0) == 1


@pytest.fixture
def program(tmp_path):
    """Runs a kernel whose callee and constant are in other files. Gives its value, and whether it was compiled."""
    files = {
        "constants": "STEP = 1",
        "callee": """
            from certify.machine.jit import inner
            from constants import STEP
            @inner
            def moved(x):
                return x + STEP
        """,
        "caller": """
            from callee import moved
            from certify.machine.jit import kernel
            @kernel
            def twice(x):
                return moved(moved(x))
        """,
    }
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))

    def run(before=""):
        paths = os.pathsep.join([str(tmp_path), str(Path(certify.__file__).parents[1])])
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": paths}
        command = [sys.executable, "-B", "-c", f"import caller\n{before}\nprint(caller.twice(10))"]
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=True)
        return int(done.stdout), clock.NOTICE in done.stderr

    return run


def test_stored_code_is_used_until_anything_that_went_into_it_changes(program, tmp_path):
    assert [program(), program()] == [(12, True), (12, False)]
    (tmp_path / "constants.py").write_text("STEP = 2")
    assert program() == (14, True)
    callee = tmp_path / "callee.py"
    callee.write_text(callee.read_text().replace("x + STEP", "x * STEP"))
    assert program() == (40, True)


def test_an_upgrade_under_a_running_process_leaves_no_old_code_for_the_next(program):
    assert program("open('constants.py', 'w').write('STEP = 2')") == (12, True)
    assert program() == (14, True)


def doubling():
    return jit.kernel(lambda x: 2 * x)


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """One that nobody can write to, since a file is in its way, and one that anybody can."""
    (tmp_path / "file").touch()
    chosen = [tmp_path / "file" / "cache", tmp_path / "cache"]
    monkeypatch.setattr(store, "folders", lambda: chosen)
    monkeypatch.setattr(store, "unsaved", [])
    return chosen


def test_a_damaged_file_is_compiled_again(folders):
    assert doubling()(4) == 8
    (stored,) = folders[1].iterdir()
    stored.write_bytes(stored.read_bytes()[:-100])
    for hits in (0, 1):
        assert (again := doubling())(4) == 8
        assert again.stats.cache_hits.total() == hits


def test_kernels_run_where_nothing_can_be_written(folders):
    folders.pop()
    assert doubling()(4) == 8
    assert store.unsaved == ["<lambda>"]


def test_code_is_read_from_a_folder_that_cannot_be_written(folders, monkeypatch):
    doubling()(4)
    monkeypatch.setattr(store, "write_atomically", None)
    assert doubling()(4) == 8


def test_a_tuple_whose_fields_have_moved_needs_new_code(folders):
    for fields, expected in ("ab", 1), ("ba", 2):
        pair = NamedTuple("Pair", [(name, int) for name in fields])
        assert jit.kernel(lambda pair: pair.a)(pair(1, 2)) == expected


def test_the_digest_reaches_the_code_that_a_kernel_calls_in_other_modules():
    from certify.rules.peeling.elimination import advance

    assert ("certify.kernel.tables.combine", "_joined") in list(store.ingredients(advance, set()))


def test_the_clock_stands_still_while_a_kernel_compiles_and_says_so(folders, monkeypatch, caplog):
    wall, stopped = [100.0], clock.Clock()
    monkeypatch.setattr(jit, "CLOCK", stopped)
    monkeypatch.setattr(clock, "time", type("Time", (), dict.fromkeys(("monotonic", "thread_time"), lambda: wall[0])))

    def slow():
        pass

    @numba.extending.overload(slow)
    def while_compiling():
        wall[0] += 30
        return lambda: None

    with caplog.at_level(logging.WARNING):
        jit.kernel(lambda x: slow())(np.ones(1))
    wall[0] += 1
    assert wall[0] > 130
    assert (stopped.now(), stopped.worked()) == (101, 101)
    assert caplog.messages == [clock.NOTICE]


def test_other_threads_wait_for_the_compiler():
    stopped, events = clock.Clock(), []
    stopped.stop()
    other = threading.Thread(target=lambda: (stopped.now(), events.append("read")))
    other.start()
    other.join(0.05)
    events.append("compiled")
    stopped.resume()
    other.join()
    assert events == ["compiled", "read"]


WARM_UP = """
import gc
from numba.extending import is_jitted
import certify, certify.machine
from certify.machine.store import Store
from tests.support.machines import PretendedMachine

certify.machine._here = PretendedMachine()
certify.warm_up()
for kernel in filter(is_jitted, gc.get_objects()):
    if isinstance(kernel._cache, Store) and kernel.signatures:
        print(kernel.__name__)
"""


def test_warm_up_compiles_every_kernel():
    root = Path(certify.__file__).parent
    source = "".join(path.read_text(encoding="utf-8") for path in root.rglob("*.py"))
    named = {"".join(found) for found in re.findall(r"@(?:lean_)?kernel\ndef (\w+)|[ =]fitted\((_\w+)", source)}
    done = subprocess.run([sys.executable, "-c", WARM_UP], cwd=root.parent, capture_output=True, text=True, check=True)
    assert len(named) > 10
    assert named - set(done.stdout.split()) == set()


def test_warm_up_fails_where_its_work_cannot_be_kept(cli, folders):
    store.unsaved.append("advance")
    run = cli("warm-up")
    assert (run.status, run.out, "NUMBA_CACHE_DIR" in run.err) == (4, "", True)
