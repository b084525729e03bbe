"""Signals and closed pipes lose no finished work."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from xml.etree import ElementTree

import pytest

import certify
from certify.cli import interruption
from certify.queries import many
from certify.queries.session import Interrupted

pytestmark = pytest.mark.usefixtures("folder")

BATCH = "check a.json b.json c.json --junit report.xml --certificates proofs"


@pytest.fixture(autouse=True)
def _signals_are_heeded():
    """A shell starts a background job with SIGINT ignored, and `nohup` ignores SIGHUP."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in interruption.SIGNALS}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def passed():
    return [case.find("failure") is None for case in ElementTree.parse("report.xml").iter("testcase")]


def certified():
    names = [name.removesuffix(".cert.json") for name in sorted(os.listdir("proofs"))]
    return [name for name in names if certify.verify(name, f"proofs/{name}.cert.json").width < 1e-9]


@pytest.mark.parametrize("number", interruption.SIGNALS, ids=lambda number: number.name)
def test_a_signal_in_a_batch_keeps_the_finished_files(number):
    os.remove("b.json")
    os.mkfifo("b.json")  # opening it returns once the command has come to this file
    command = [sys.executable, "-m", "certify", *BATCH.split(), "--time-limit", "1e5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        with open("b.json", "w"):
            process.send_signal(number)
        report = process.communicate()[0]
    assert (process.returncode, report.splitlines()[-1]) == (3, b"1 proved, 2 undecided")
    assert (passed(), certified()) == ([True, False, False], ["a.json"])


def interrupting(query, when=lambda model: True):
    def interrupted(model, *arguments, **options):
        result = query(model, *arguments, **options)
        if when(model):
            raise Interrupted(result)
        return result

    return interrupted


def test_the_file_in_hand_keeps_its_best_interval(cli, monkeypatch):
    monkeypatch.setattr(many, "check", interrupting(certify.check, lambda model: getattr(model, "beta", 0) == 2))
    assert cli(*BATCH.split()).status == 3
    assert (passed(), certified()) == ([True, True, False], ["a.json", "b.json"])
    with pytest.raises(KeyboardInterrupt) as interrupted:
        certify.check_many(["a.json", "b.json", "c.json"])
    assert [outcome.name for outcome in interrupted.value.result] == ["a.json", "b.json"]


def test_files_that_overtook_a_slow_one_are_kept(cli, monkeypatch):
    released, saved, save = threading.Event(), [], certify.Certificate.save

    def slow_first(model, **options):
        if getattr(model, "beta", 0) == 1:
            released.wait()
        return certify.check(model, **options)

    def save_and_signal(certificate, path):
        saved.append(path)
        if len(saved) == 2:
            signal.raise_signal(signal.SIGTERM)
        save(certificate, path)

    monkeypatch.setattr(many, "check", slow_first)
    monkeypatch.setattr(certify.Certificate, "save", save_and_signal)
    with ThreadPoolExecutor(2) as pool:
        monkeypatch.setattr("certify.cli.check.workers", lambda *_: nullcontext((pool, 2)))
        status = cli(*BATCH.split()).status
        released.set()
    assert (status, passed(), certified()) == (3, [False, True, True], ["b.json", "c.json"])


def test_an_interrupted_fit_and_sweep_write_their_files(cli, folder, monkeypatch):
    monkeypatch.setattr("certify.cli.fit.fit", interrupting(certify.fit))
    monkeypatch.setattr("certify.cli.sweep.sweep", interrupting(certify.sweep))
    assert cli("fit", "spins.csv", "--save", "fitted.json", "-o", "cert").status == 0
    assert cli("verify", "fitted.json", "cert").status == 0
    assert cli("sweep", "a.json", "--points", 2, "--csv", "table.csv").status == 0
    assert len((folder / "table.csv").read_text().splitlines()) == 3


def test_signals_wait_until_finished_work_is_written(cli, folder, monkeypatch):
    monkeypatch.setattr(interruption, "PATIENCE", float("inf"))
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    run = cli("sweep", "a.json", "--points", 2, "--csv", "table.csv", "-o", "cert", "--json")
    assert (run.status, len(json.loads(run.out)["betas"])) == (130, 2)
    assert len((folder / "table.csv").read_text().splitlines()) == 3
    assert cli("verify", "a.json", "cert").status == 0


def test_a_signal_that_is_repeated_later_ends_even_a_write(cli, folder, monkeypatch):
    monkeypatch.setattr(interruption, "PATIENCE", -1.0)
    monkeypatch.setattr(os, "fsync", lambda _: [signal.raise_signal(signal.SIGINT) for _ in range(2)])
    before = set(folder.iterdir())
    assert cli("check", "a.json", "-o", "cert").status == 130
    assert set(folder.iterdir()) == before


def test_an_ignored_signal_stays_ignored_and_the_others_are_put_back(cli, monkeypatch):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGHUP))
    assert cli("check", "a.json", "-o", "cert").status == 0
    assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler


@pytest.fixture
def unread(process):
    def run(line):
        reader, writer = os.pipe()
        os.close(reader)
        done = process(line, stdout=writer)
        os.close(writer)
        assert (done.returncode, done.stderr) == (141, b"")

    return run


@pytest.mark.parametrize("style", ["", "--json"])
def test_a_batch_finishes_although_its_pipe_is_closed(unread, style):
    unread(f"{BATCH} {style}")
    assert (passed(), certified()) == ([True] * 3, ["a.json", "b.json", "c.json"])


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("sweep a.json --points 2 --csv table.csv -o cert", {"table.csv", "cert"}),
        ("fit spins.csv --save fitted.json -o cert", {"fitted.json", "cert"}),
        ("check a.json b.json", set()),
        ("--help", set()),
    ],
)
def test_a_closed_pipe_loses_no_file(unread, line, files):
    before = set(os.listdir())
    unread(line)
    assert set(os.listdir()) - before == files
