"""What a call leaves behind, and how jobs are kept within the memory."""

import gc
import logging
import multiprocessing
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

import certify
from certify.errors import OutOfTime
from certify.kernel.budget import GIGABYTE, Budget
from certify.machine import speeds
from certify.machine.threads import Threads
from certify.scheduler.lanes import LIBRARIES, Lanes
from certify.solvers.ledger import Setbacks

LATTICE, DENSE = certify.generate("lattice", 6, periodic=True), certify.generate("sk", 60)
ROWS = [[0, 1, 1], [1, 1, 0], [1, 0, 0]]

CALLS = {
    "check": lambda: certify.check(LATTICE, time_limit=0.5),
    "scs": lambda: certify.check(certify.generate("sk", 6), solver="scs", time_limit=1),
    "marginals": lambda: certify.marginals(DENSE, time_limit=0.2),
    "map": lambda: certify.map(DENSE, time_limit=0.2),
    "tail": lambda: certify.tail(DENSE, at_least=20, time_limit=0.2),
    "sweep": lambda: certify.sweep(DENSE, [1.0], time_limit=0.2),
    "fit": lambda: certify.fit(ROWS),
    "theorems": lambda: certify.theorems(DENSE, time_limit=0.2),
    "many": lambda: certify.check_many([certify.generate("sk", 5)] * 2, jobs=2),
}


def blas_threads():
    return {library["filepath"]: library["num_threads"] for library in threadpool_info()}


def settings():
    return sys.getswitchinterval(), gc.isenabled(), list(warnings.filters), blas_threads()


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_leaves_no_thread_no_process_and_no_changed_setting(call):
    call()  # libraries change settings as they are imported
    before = settings(), set(threading.enumerate()), set(multiprocessing.active_children())
    call()
    assert settings() == before[0]
    assert set(threading.enumerate()) <= before[1]
    assert set(multiprocessing.active_children()) <= before[2]


OVERLAP = """
import sys, threading, numpy
from threadpoolctl import threadpool_info
import certify
from certify.machine.threads import Threads

def state():
    return sys.getswitchinterval(), threadpool_info()[0]["num_threads"]

before, seen = state(), []
first_in, second_in, first_out = (threading.Event() for _ in range(3))

def call(entered, may_leave):
    def on_progress(*_):
        entered.set()
        may_leave.wait()
        seen.append(state())
    certify.check(certify.generate("sk", 5), time_limit=1e6, on_progress=on_progress)

def first():
    call(first_in, second_in)
    first_out.set()
    second.join()  # it lives on, as a thread of a pool would

second = threading.Thread(target=lambda: (first_in.wait(), call(second_in, first_out)))
second.start()
first()
assert seen == [(seen[0][0], 1)] * 2 and seen[0][0] < before[0], seen
assert state() == before, (state(), before)
"""


def test_calls_that_overlap_share_the_settings_and_the_last_puts_them_back():
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", OVERLAP], env=environment, check=True)


def test_blas_never_gets_more_threads_than_the_user_gave_it():
    before = blas_threads()
    with Threads(1000):
        assert blas_threads() == before


def test_calls_in_several_threads_all_get_their_answers():
    models = [certify.generate("sk", 12, seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda model: certify.check(model, time_limit=1e4), models))
    assert [r.upper for r in together] == pytest.approx([certify.check(model).upper for model in models], abs=1e-9)


def methods_of_a_check():
    return certify.check(certify.generate("grid", 5), time_limit=0.5, methods=("trw", "mean-field")).methods


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")  # about the threads of pytest and of BLAS
def test_a_call_may_be_followed_by_a_fork():
    methods_of_a_check()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert "trivial" not in pool.apply(methods_of_a_check).values()


def until_cancelled(budget):
    budget.cancelled.wait()
    raise OutOfTime


def started(lanes, portion, fills=True):
    return lanes.start("job", until_cancelled, Setbacks(), 1e9, 1e9, portion, fills)


def test_jobs_that_run_together_are_not_given_the_same_memory():
    with Lanes(Budget(memory=GIGABYTE)) as lanes:
        jobs = [started(lanes, 0.9, fills=False), started(lanes, 0.7), started(lanes, 0.7)]
        lanes.stop(jobs[1:2])
        jobs.append(started(lanes, 1.0))
    assert [job.budget.memory / GIGABYTE for job in jobs] == pytest.approx([0.9, 0.7, 0.3, 0.7])
    assert all(job.done for job in jobs)


def test_memory_that_solvers_keep_between_their_jobs_is_not_given_out(machine):
    with Lanes(Budget(memory=GIGABYTE)) as lanes:
        lanes.wait()
        machine.resident_bytes += LIBRARIES + 0.6 * GIGABYTE
        assert started(lanes, 0.5).budget.memory == pytest.approx(0.2 * GIGABYTE)


def test_jobs_are_stopped_when_the_process_has_outgrown_the_memory(machine):
    with Lanes(Budget(memory=GIGABYTE)) as lanes:
        job = started(lanes, 1.0)
        lanes.wait()
        assert not job.done
        machine.resident_bytes += LIBRARIES + 1.01 * GIGABYTE
        lanes.wait()
        assert (job.done, lanes.ran_out_of_memory) == (True, True)


def test_the_share_of_a_core_is_seen_only_while_one_thread_works(monkeypatch):
    wall, processor = [0.0], [0.0]
    monkeypatch.setattr(
        speeds, "time", type("Time", (), {"monotonic": lambda: wall[0], "process_time": lambda: processor[0]})
    )
    share = speeds.Share()

    def after(working, seconds, used):
        share.count(working)
        wall[0], processor[0] = wall[0] + seconds, processor[0] + used
        share.count(-working)
        return share.value

    assert after(0, 5, 0) == 1
    assert after(1, 4, 1) == pytest.approx(0.25, abs=0.03)
    assert after(2, 4, 8) == pytest.approx(0.25, abs=0.03)
    assert after(1, 8, 8) > 0.99


def test_verbose_shows_each_job_and_what_it_gave(cli, tmp_path):
    certify.convert(DENSE, tmp_path / "dense.json")
    level, quiet = logging.getLogger("certify").level, cli("check", tmp_path / "dense.json", "--time-limit", 0.2)
    lines = cli("check", tmp_path / "dense.json", "--time-limit", 0.2, "--verbose").err.splitlines()
    assert "exact" not in quiet.err
    assert "exact (planning)" in lines[0]
    assert [line for line in lines if "quadratic (upper)" in line and " upper " in line]
    assert logging.getLogger("certify").level == level
