"""A failure outside the input has status 4, and never passes for a verdict."""

import json
import os
import sys
from importlib import metadata

import click
import pytest

import certify
from certify.cli.main import COMMANDS, main
from certify.kernel.arithmetic import floats

pytestmark = pytest.mark.usefixtures("folder")


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (ZeroDivisionError("\x1b[2J"), "a fault in certify, please report it: ZeroDivisionError: \\x1b[2J"),
        (EOFError(), "EOFError"),
        (certify.Rejected("our own proof"), "a fault in certify"),
        (MemoryError(), "out of memory"),
        (OSError(24, "Too many open files"), "Too many open files"),
        (ImportError("no numba"), "a library cannot be loaded: no numba"),
    ],
)
def test_a_failure_of_ours_or_of_the_machine(cli, monkeypatch, error, words):
    monkeypatch.setattr("certify.cli.check.check", raising(error))
    run = cli("check", "a.json")
    assert (run.status, run.out, run.err.count("\n")) == (4, "", 1)
    assert words in run.err


def test_such_a_failure_in_a_batch_is_not_bad_input(cli, monkeypatch):
    monkeypatch.setattr("certify.queries.many.load", raising(MemoryError()))
    run = cli("check", "a.json", "b.json", "--json")
    assert (run.status, [entry["verdict"] for entry in json.loads(run.out)["files"]]) == (4, ["error"] * 2)


@pytest.mark.parametrize(("name", "value"), [("memory", 1e-9), ("time_limit", 1e-300)])
def test_a_valid_certificate_that_outlasts_a_limit_is_not_called_a_forgery(cli, name, value):
    cli("check", "a.json", "-o", "cert")
    option = f"--{name.replace('_', '-')}"
    run = cli("verify", "a.json", "cert", option, value)
    assert (run.status, option in run.err, "rejected" in run.err) == (4, True, False)
    with pytest.raises(certify.Unfinished) as failure:
        certify.verify("a.json", "cert", **{name: value})
    assert isinstance(failure.value, certify.Rejected)


def test_arithmetic_that_cannot_be_trusted_rejects_no_certificate(cli, monkeypatch):
    cli("check", "a.json", "-o", "cert")
    monkeypatch.setattr(floats, "UNIT", 1e-3)  # to `require_ieee` this looks like another rounding mode
    run = cli("verify", "a.json", "cert")
    assert (run.status, "rounding mode" in run.err) == (4, True)


@pytest.mark.parametrize(
    ("line", "module", "library"),
    [
        ("sweep a.json --plot band.png", "matplotlib", "matplotlib"),
        ("entropy --beta 2 --plot h.png", "matplotlib.figure", "matplotlib"),
        ("check a.json --scheduler tcp://127.0.0.1:0", "distributed", "distributed"),
    ],
)
def test_a_missing_library_is_named(cli, monkeypatch, line, module, library):
    monkeypatch.setitem(sys.modules, module, None)
    run = cli(*line.split())
    assert (run.status, run.err.endswith(f"pip install {library}\n")) == (4, True)


def test_a_full_disk_can_be_caught_as_either_kind():
    with pytest.raises(certify.Unfinished, match="No space left") as failure:
        certify.check("a.json").certificate.save("/dev/full")
    assert isinstance(failure.value, certify.InputError)


def test_the_status_survives_closed_and_full_streams(process):
    assert process("generate sk 3", stdout=None, preexec_fn=lambda: os.close(1)).returncode == 4
    with open("/dev/full", "w") as full:
        assert [process(line, stderr=full).returncode for line in ("check missing.json", "check")] == [2, 2]


def test_the_version_is_that_of_the_distribution(cli):
    assert cli("--version").out == f"certify, version {metadata.version('certify-logz')}\n"


@pytest.mark.parametrize("line", ["tail --help", "prove -h", "check a.json"])
def test_text_survives_a_narrow_encoding(process, line):
    run = process(line, {"PYTHONIOENCODING": "cp1252"})
    assert (run.returncode, run.stderr, len(run.stdout) > 200) == (0, b"", True)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    run = cli(name, "--help")
    assert (run.status, run.out.startswith(f"Usage: certify {name}")) == (0, True)


def test_globs_are_expanded_on_windows(monkeypatch, capsys):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr(click.core, "os", Windows())
    monkeypatch.setattr(sys, "argv", ["certify", "check", "*.json"])
    assert main() == 0
    assert capsys.readouterr().out.endswith("3 proved\n")
