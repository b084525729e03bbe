"""`certify check` and `certify verify`, as the contract has them."""

import contextlib
import json
import math
import os
import pty
import re
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.cli.output import interval_text
from certify.queries.provenance import holds_proof
from certify.scheduler.choice import METHODS, RELAXATIONS
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import mostly_proved, require_proof

DATA = Path(__file__).parents[2] / "data"
COMMAND = [sys.executable, "-m", "certify"]
PATIENT = ["--time-limit", "1e5"]  # another process has the real clock
PAIR = {"kind": "ising", "n": 2, "couplings": [[0, 1, 0.5]], "fields": [0.1, 0]}
TABLES_FOR = {
    "incomplete": factor_models(zeros=False),
    **dict.fromkeys(RELAXATIONS, factor_models(max_arity=2)),
    **dict.fromkeys(("quadratic", "rounding"), factor_models(max_states=2, max_arity=2, zeros=False)),
}


def assert_proves(document, **options):
    accepted = []  # a bound like `sdp` is often no better than the trivial one, and so not in the certificate
    result = certify.check(document, on_progress=lambda bounds, _: accepted.append(bounds), **options)
    assert not [note for note in result.notes if "stopped" in note]
    require_proof(result.instance.model, accepted)
    assert oracle.contains(result, oracle.log_z(document))
    assert oracle.contains(result, oracle.log_z(document, oracle.as_written))
    again = certify.verify(document, result.certificate.encode())
    assert (again.lower, again.upper) == pytest.approx((result.lower, result.upper), rel=1e-9, abs=1e-9)
    return result


@pytest.mark.containment
@given(ising_models(kinds=("ising",)) | factor_models())
def test_small_models_are_exact_by_default(document):
    result = assert_proves(document)
    assert result.width <= 1e-9 * max(1, abs(result.upper))


@pytest.mark.containment
@pytest.mark.parametrize("method", METHODS)
@mostly_proved
@settings(max_examples=25)
@given(st.data())
def test_every_method_is_true_and_its_certificate_verifies(method, data):
    document = data.draw(ising_models(max_spins=10) | TABLES_FOR.get(method, factor_models()))
    assert_proves(document, methods=[method], time_limit=2 if method in RELAXATIONS else 0.25)


@pytest.mark.containment
@settings(max_examples=15)
@given(ising_models(max_spins=10) | factor_models())
def test_all_the_bounds_racing_together(document):
    assert_proves(document, methods=[method for method in METHODS if method != "exact"], time_limit=0.4)


@pytest.mark.parametrize(
    ("document", "truth"),
    [
        ({"n": 2, "couplings": [[0, 1, 1000]]}, (4 * arb(1000).cosh()).log()),
        ({"n": 2000, "couplings": []}, 2000 * arb(2).log()),
        ({"n": 0, "couplings": []}, arb(0)),
        ({"n": 1, "couplings": [], "fields": [1]}, (2 * arb(1).cosh()).log()),
        ({"kind": "cut", "n": 2, "couplings": [[0, 1, -1]]}, (2 + 2 * arb(-4).exp()).log()),
    ],
)
def test_known_values_in_json_and_in_text(document, truth, cli, saved):
    path = saved({"kind": "ising"} | document)
    answer = json.loads(cli("check", path, "--json").out, parse_float=str)
    assert arb(answer["lower"]) <= truth <= arb(answer["upper"])
    assert float(answer["width"]) <= 1e-9 * max(1, truth)
    lower, upper = re.search(r"log Z +\[(.*), (.*)\]", cli("check", path).out).groups()
    assert arb(lower) <= truth <= arb(upper)


@pytest.mark.containment
def test_a_complete_graph_with_little_memory_gets_a_wider_true_interval():
    weight, n = -0.05, 60
    document = {"kind": "ising", "n": n, "couplings": [[i, j, weight] for i in range(n) for j in range(i)]}
    z = sum(math.comb(n, k) * (arb(weight) * ((n - 2 * k) ** 2 - n) / 2).exp() for k in range(n + 1))
    result = certify.check(document, memory=0.01, time_limit=1)
    assert oracle.contains(result, z.log())
    assert holds_proof(result.certificate.statement)


@given(st.floats(-1e9, 1e9), st.floats(0, 1e3))
def test_text_rounds_outward(lower, width):
    low, high = map(Fraction, interval_text(lower, lower + width)[1:-1].split(", "))
    assert low <= lower <= lower + width <= high


def test_the_report_names_the_model_and_the_methods(cli, saved):
    path = saved(PAIR | {"name": "two\x1b[2J [red]spins", "beta": 0.5})
    report = cli("check", path, "--method", "logdet").out
    for part in ("two\\x1b[2J [red]spins", "2 spins, 1 coupling", "beta      0.5", "trivial (lower)", "width"):
        assert part in report
    answer = json.loads(cli("check", DATA / "sk_20.json", "--method", "logdet", "--method", "rounding", "--json").out)
    assert answer["methods"] == {"lower": "rounding", "upper": "logdet"}


@pytest.mark.parametrize(
    ("claims", "options", "status", "verdicts"),
    [
        ([{"at_most": 2}, {"at_least": 1}, {"value": 1.5, "tolerance": 0.1}], [], 0, ["proved"] * 3),
        ([{"at_most": 1}, {"at_least": 1}], [], 1, ["refuted", "proved"]),
        ([{"at_least": 1.5}], ["--method", "sdp"], 3, ["undecided"]),
        ([{"at_least": 1.5}, {"at_most": 1}], ["--method", "sdp"], 1, ["undecided", "refuted"]),
        ([], ["--method", "sdp", "--width", "0.001"], 3, []),
        ([], ["--width", "0.001"], 0, []),
    ],
)
def test_exit_status(claims, options, status, verdicts, cli, saved):
    run = cli("check", saved(PAIR | {"claims": claims}), "--json", *options)
    assert run.status == status
    assert [claim["verdict"] for claim in json.loads(run.out)["claims"]] == verdicts


def test_the_report_says_whether_the_width_was_met(cli, saved):
    path, missing = saved(PAIR), ["--method", "sdp", "--width", "0.001"]
    assert "more than the 0.001 that was asked for" in cli("check", path, *missing).out
    assert json.loads(cli("check", path, "--json", *missing).out)["width_met"] is False
    assert json.loads(cli("check", path, path, "--json", *missing).out)["files"][1]["width_met"] is False
    assert json.loads(cli("check", path, "--json", "--width", "0.001").out)["width_met"] is True
    assert "asked for" not in cli("check", path, "--width", "0.001").out
    assert "width_met" not in json.loads(cli("check", path, "--json").out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "gausian"], "did you mean gaussian"),
        (["--time-limit", "0"], "positive"),
        (["--memory", "nan"], "positive"),
        (["--beta", "inf"], "beta"),
        (["--method", "exact", "--solver", "scs"], "belong to the methods"),
    ],
)
def test_bad_options(options, message, cli, saved):
    run = cli("check", saved(PAIR), *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


@pytest.mark.containment
def test_z_equal_to_zero_is_proved(cli, saved):
    path = saved({"kind": "factors", "states": [2], "factors": [{"scope": [0], "table": t} for t in ([0, 1], [1, 0])]})
    for options in ([], ["--log10"]):
        answer = json.loads(cli("check", path, "--json", *options).out)
        assert (answer["lower"], answer["upper"], answer["width"]) == ("-inf", "-inf", 0)
    assert "−∞" in cli("check", path).out


@pytest.mark.containment
def test_base_10(cli, saved):
    answer = json.loads(cli("check", saved(PAIR), "--log10", "--json").out)
    assert arb(answer["lower"]) < oracle.log_z(PAIR) / arb(10).log() < arb(answer["upper"])
    assert answer["width"] < 1e-9


def test_a_certificate_belongs_to_one_model(cli, saved, tmp_path):
    path, certificate = saved(PAIR), tmp_path / "c.json"
    checked = json.loads(cli("check", path, "-o", certificate, "--json").out)
    verified = json.loads(cli("verify", path, certificate, "--json").out)
    assert (verified["lower"], verified["upper"]) == (checked["lower"], checked["upper"])
    run = cli("verify", saved(PAIR | {"fields": [0.100000000001, 0]}, "other.json"), certificate)
    assert (run.status, run.out) == (1, "")
    assert "another model" in run.err


def test_a_failed_write_keeps_the_old_certificate_and_the_interval(cli, saved, tmp_path, monkeypatch):
    path, certificate = saved(PAIR), tmp_path / "c.json"
    certificate.write_text("old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    run = cli("check", path, "-o", certificate)
    assert run.status == 4
    assert "No space left" in run.err
    assert "log Z" in run.out
    assert certificate.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [certificate, path]


@pytest.mark.containment
def test_a_faulty_solver_costs_only_width(monkeypatch):
    monkeypatch.setattr("certify.solvers.rounding.solve", lambda *_: 1 / 0)
    result = certify.check(PAIR, methods=["rounding", "quadratic"])
    assert oracle.contains(result, oracle.log_z(PAIR))
    assert result.methods["upper"] == "quadratic"
    assert any("ZeroDivisionError" in note for note in result.notes)


def imported_by(*arguments):
    run = subprocess.run([sys.executable, "-v", *COMMAND[1:], *arguments], capture_output=True, text=True, check=True)
    return set(re.findall(r"^import '([\w.]+)'", run.stderr, re.MULTILINE))


def test_a_small_check_loads_nothing_heavy_and_verify_loads_no_solver(tmp_path):
    model, certificate = DATA / "sk_20.json", tmp_path / "c.json"
    heavy = {"numba", "scipy", "cvxpy", "scs", "sympy", "cotengra"}
    checking = imported_by("check", model, "-o", certificate, *PATIENT)
    assert checking & (heavy | {"certify.solvers"}) == {"certify.solvers"}
    assert not imported_by("verify", model, certificate) & (heavy | {"certify.solvers"})


def test_ctrl_c_on_a_terminal_prints_the_best_interval_so_far(tmp_path):
    terminal, its_end = pty.openpty()
    arguments = ["check", DATA / "grid_30.json", *PATIENT, "--json", "-o", tmp_path / "c.json"]
    arguments += ["--method", "sdp", "--method", "mean-field", "--inequalities", "triangle"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=subprocess.PIPE,
        stderr=its_end,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    ) as process:
        os.close(its_end)
        shown = b""
        while b"mean-field /" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # a terminal that nobody reads fills up, and then holds the command
            while os.read(terminal, 4096):
                pass
        answer = json.loads(process.communicate()[0])
    os.close(terminal)
    assert (process.returncode, answer["methods"]["lower"]) == (0, "mean-field")
    assert certify.verify(DATA / "grid_30.json", tmp_path / "c.json").lower == pytest.approx(answer["lower"])


def test_a_terminal_that_is_closed_does_not_cost_the_certificate(tmp_path):
    terminal, its_end = pty.openpty()
    arguments = ["check", DATA / "grid_30.json", *PATIENT, "-o", tmp_path / "c.json"]
    arguments += ["--method", "sdp", "--method", "mean-field", "--inequalities", "triangle"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=its_end,
        stderr=its_end,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        os.close(its_end)
        shown = b""
        while b"mean-field /" not in shown:
            shown += os.read(terminal, 4096)
        os.close(terminal)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 4  # the report had nowhere to go
    assert certify.Certificate.decode((tmp_path / "c.json").read_bytes()).statement.proofs


def test_a_closed_pipe_gives_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*COMMAND, "check", DATA / "sk_20.json", *PATIENT], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")
