"""Many files, and tasks on processes and on a Dask cluster that listens only on loopback."""

import contextlib
import json
import os
import signal
import socket
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

import certify
from certify.machine import executors
from tests.support import oracle

PAIR = {"kind": "ising", "n": 2, "couplings": [[0, 1, 0.5]]}
PATIENT = 1e5  # seconds: other processes have the real clock


@pytest.fixture
def files(tmp_path):
    contents = {
        "good.json": json.dumps(PAIR | {"claims": [{"at_most": 2}]}),
        "bad<&\x1b.json": "{",
        "refuted.json": json.dumps(PAIR | {"name": "]]>\x00", "claims": [{"at_most": 1}]}),
    }
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    return [tmp_path / name for name in contents]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_does_not_stop_the_rest(cli, files, tmp_path, jobs):
    outputs = ["--junit", tmp_path / "report.xml", "--certificates", tmp_path / "proofs"]
    run = cli("check", *files, "--jobs", jobs, "--time-limit", PATIENT, *outputs)
    assert run.status == 2
    assert "\x1b" not in run.out
    assert run.out.splitlines()[-1] == "1 proved, 1 refuted, 1 error"
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite] == ["system-out", "error", "failure"]
    assert suite[2][0].get("message") == "log Z ≤ 1: refuted"
    assert cli("verify", files[0], tmp_path / "proofs" / "good.json.cert.json").status == 0


def test_the_worst_verdict_is_the_status(cli, files):
    good, _, refuted = files
    assert cli("check", good, good).status == 0
    assert cli("check", good, good, "--width", 1e-30).status == 3
    run = cli("check", good, refuted, "--json")
    assert run.status == 1
    assert [entry["verdict"] for entry in json.loads(run.out)["files"]] == ["proved", "refuted"]


def test_options_that_do_not_fit_many_files_are_refused(cli, files, tmp_path):
    for options in (["-o", tmp_path / "c"], ["--theorems"], ["--method", "exakt"], ["--certificates", tmp_path]):
        run = cli("check", files[0], files[0], *options)
        assert (run.status, "proved" in run.out) == (2, False)


@pytest.mark.containment
def test_any_executor_and_any_kind_of_model(files):
    with ThreadPoolExecutor(2) as pool:
        outcomes = certify.check_many([PAIR, {"kind": "potts"}, files[0]], executor=pool, beta=2.0)
    assert [outcome.error is None for outcome in outcomes] == [True, False, True]
    assert all(oracle.contains(outcome.result, oracle.log_z(PAIR | {"beta": 2})) for outcome in outcomes[::2])
    assert all(outcome.result.width < 1e-9 for outcome in outcomes[::2])


def test_a_process_that_dies_takes_only_its_own_task():
    with executors.Processes(1) as processes:
        with pytest.raises(BrokenExecutor):
            processes.submit(os._exit, 1).result()
        with pytest.raises(ValueError, match="invalid literal"):
            processes.submit(int, "x").result()
        assert processes.submit(int, "7").result() == 7


def test_points_that_fail_on_the_executor_are_proved_here():
    class Failing(ThreadPoolExecutor):
        def submit(self, *_):
            return super().submit(int, "x")

    with Failing() as pool:
        curves = certify.sweep(PAIR, [1.0], executor=pool, time_limit=PATIENT)
    assert curves.log_z.hi[0] - curves.log_z.lo[0] < 1e-9
    assert "failed on the executor" in curves.notes[0]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its HTTP port; the dashboard itself stays off
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def tasks_seen(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def test_files_and_sweep_points_run_on_dask(cli, client, files):
    address, before = client.scheduler.address, tasks_seen(client)
    run = cli("check", *files, "--scheduler", address, "--json", "--time-limit", PATIENT)
    assert [entry["verdict"] for entry in json.loads(run.out)["files"]] == ["proved", "error", "refuted"]
    run = cli("sweep", files[0], "--points", 3, "--scheduler", address, "--json", "--time-limit", PATIENT)
    curves = json.loads(run.out)
    assert np.allclose(curves["log_z"], np.log(4 * np.cosh([[0], [0.5], [1]])))
    assert curves["notes"] == []
    assert tasks_seen(client) >= before + 2 + 3


def test_slices_run_on_dask(client, machine):
    machine.speeds = machine.speeds.times(0.1)  # so that this model is worth slicing
    model, before = certify.generate("sk", 31), tasks_seen(client)
    result = certify.check(model, methods="exact", time_limit=PATIENT, executor=client.get_executor(pure=False))
    assert tasks_seen(client) > before
    assert result.width < 1e-9
    assert result.lower == pytest.approx(certify.verify(model, result.certificate).lower, abs=1e-9)


def test_a_lost_worker_loses_no_file(client, tmp_path):
    models, pids = [certify.generate("sk", 8, seed=seed) for seed in range(3)], client.run(os.getpid).values()
    victim, remote = tmp_path / "victim", client.get_executor(pure=False)

    def fatal_the_first_time(task):
        with contextlib.suppress(FileExistsError):
            victim.symlink_to(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return task()

    executor = SimpleNamespace(submit=lambda task: remote.submit(fatal_the_first_time, task))
    outcomes = certify.check_many(models, time_limit=PATIENT, executor=executor)
    assert [outcome.error for outcome in outcomes] == [None] * 3
    assert int(os.readlink(victim)) in set(pids) - set(client.run(os.getpid).values())
    for model, outcome in zip(models, outcomes, strict=True):
        assert certify.verify(model, outcome.result.certificate).upper == pytest.approx(outcome.result.upper)


def test_a_scheduler_that_does_not_answer_leaves_the_run_unfinished(cli, files, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECTING", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = cli("check", files[0], "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert (run.status, "cannot reach" in run.err) == (4, True)
