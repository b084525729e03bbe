"""No output destroys an input, another output or what it is appended to, and a failed write is a failure."""

import json
import os
import resource
import stat

import pytest

import certify

pytestmark = pytest.mark.usefixtures("folder")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def refused(cli, folder, monkeypatch):
    """The message of a command that has to stop before any solver starts, and to change nothing."""
    for query in ("check.check", "check.outcomes", "map.best", "fit.fit", "sweep.sweep", "sample.sample"):
        monkeypatch.setattr(f"certify.cli.{query}", lambda *_, **__: pytest.fail("work was started"))

    def run(line):
        before, result = contents(folder), cli(*line.split())
        assert (result.status, result.out, contents(folder)) == (2, "", before)
        return result.err

    return run


@pytest.mark.parametrize(
    "line",
    [
        "check a.json -o a.json",
        "check a.json -o ./sub/../a.json",
        "check a.json -o link",
        "check link -o a.json",
        "check a.json -o twin",
        "check a.json b.json --junit b.json",
        "check a.json sub/a.json.cert.json --certificates sub",
        "check a.json --evidence seen.evid -o seen.evid",
        "check m.uai -o m.uai.evid",
        "marginals a.json -o a.json",
        "map a.json -o a.json",
        "verify a.json b.json --steps a.json",
        "verify a.json b.json --steps b.json",
        "count m.uai -o m.uai",
        "likelihood a.json spins.csv -o spins.csv",
        "tail a.json --weights weights.csv --at-least 1 -o weights.csv",
        "fit spins.csv --save spins.csv",
        "fit spins.csv --graph a.json --save a.json",
        "sample sigma.csv --beta 1 -o sigma.csv",
        "sweep a.json --csv a.json",
        "sweep a.json --plot link.png",
        "convert a.json a.json --beta 2",
        "convert m.uai -o m.uai.evid --to json",
    ],
)
def test_an_output_never_overwrites_an_input(refused, folder, line):
    (folder / "sub").mkdir()
    (folder / "sub" / "a.json.cert.json").write_text("{}")
    for name in ("link", "link.png"):
        os.symlink("a.json", name)
    os.link("a.json", "twin")
    assert "would overwrite the input" in refused(line)


def test_convert_in_python_does_not_overwrite_its_inputs(folder):
    before = contents(folder)
    for source, target, evidence in (
        ("a.json", "a.json", None),
        ("a.json", "seen.evid", "seen.evid"),
        ("m.uai", "m.uai.evid", None),
    ):
        with pytest.raises(certify.InputError, match="would overwrite the input"):
            certify.convert(source, target, to="json", evidence=evidence)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "line",
    [
        "check --junit a.json b.json c.json",
        "check --junit broken.json b.json",
        "check --junit m.uai a.json",
        "check -o a.json b.json",
        "map -o a.json b.json",
        "sweep --csv a.json b.json",
        "fit --save more.csv spins.csv",
    ],
)
def test_a_file_that_a_glob_hands_to_an_option_is_kept(refused, folder, line):
    (folder / "broken.json").write_text("{")
    assert "looks like an input" in refused(line)


@pytest.mark.parametrize(
    "line",
    [
        "check a.json --junit out.json -o cert.json",
        "check a.json b.json --certificates new --junit new/report.xml",
        "sweep a.json --points 1 --csv out.json",
        "fit spins.csv --save fitted.json -o cert.csv",
        "convert a.json out.json",
        "sweep a.json --points 1 --csv /dev/null -o /dev/null",
    ],
)
def test_a_command_replaces_its_own_earlier_output(cli, line):
    assert [cli(*line.split()).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "line",
    [
        "fit spins.csv --save x.json -o x.json",
        "check a.json --junit x.json -o dangling",
        "check a.json --certificates . --junit a.json.cert.json",
        "sweep a.json --csv x.png --plot ./x.png",
    ],
)
def test_two_outputs_never_share_a_file(refused, line):
    os.symlink("x.json", "dangling")
    assert "are one file" in refused(line)


@pytest.mark.parametrize(
    "line",
    [
        "check a.json -o missing/cert",
        "check a.json -o .",
        "check a.json -o loop",
        "check a.json -o " + "x" * 300,
        "check a.json -o /dev/fd/987",
        "check a.json b.json --junit missing/report.xml",
        "check a.json b.json --certificates c.json",
        "fit spins.csv --save a.json/model",
        "sweep a.json --plot missing/band.png",
        "sample sigma.csv --beta 1 -o missing/samples.npy",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(refused, line):
    os.symlink("loop", "loop")
    assert "cannot be written" in refused(line)


def test_a_write_protected_file_is_not_replaced(refused, folder, monkeypatch):
    (folder / "cert").write_text("old")
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # no mode protects a file from root
    assert "Permission denied" in refused("check a.json -o cert")


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_a_replaced_file_keeps_its_mode_and_a_link_to_it_stays(cli, folder, mode):
    (folder / "cert").touch()
    (folder / "cert").chmod(mode)
    os.symlink("cert", "link")
    assert cli("check", "a.json", "-o", "link").status == 0
    assert stat.S_IMODE((folder / "cert").stat().st_mode) == mode
    assert cli("verify", "a.json", "cert").status == 0


def test_standard_output_that_is_appended_to_a_log_keeps_the_log(process, folder):
    (folder / "log").write_text("earlier\n")
    with (folder / "log").open("a") as log:
        assert process("check a.json --json -o /dev/stdout", stdout=log).returncode == 0
    earlier, certificate, report = (folder / "log").read_text().splitlines()
    assert earlier == "earlier"
    assert certify.verify("a.json", certificate.encode()).lower == json.loads(report)["lower"]


@pytest.mark.parametrize(("line", "name"), [("check a.json", "a.json"), ("check a.json -o more.csv", "more.csv")])
def test_the_report_is_an_output_too(process, folder, line, name):
    before = contents(folder)
    with (folder / name).open("a") as stream:
        assert process(line, stdout=stream).returncode == 2
    assert contents(folder) == before


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("line", ["generate sk 40", "generate sk 40 -o /dev/stdout", "check a.json --json", "--help"])
def test_a_short_write_is_a_failure(process, folder, line, unbuffered):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    environment = {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    with (folder / "out").open("w") as out:
        run = process(line, environment, stdout=out, preexec_fn=fill_the_disk)
    assert (run.returncode, b"File too large" in run.stderr) == (4, True)


def test_an_output_that_fails_does_not_cost_the_others(cli, folder):
    run = cli("sweep", "a.json", "--points", 1, "-o", "/dev/full", "--csv", "table.csv")
    assert (run.status, "No space left" in run.err, "entropy" in run.out) == (4, True, True)
    assert (folder / "table.csv").read_text().startswith("beta,")
    run = cli("check", "a.json", "-o", "/dev/full", "--junit", "report.xml", "--json")
    assert (run.status, {"lower", "error"} <= json.loads(run.out)["files"][0].keys()) == (4, True)
    assert "No space left" in (folder / "report.xml").read_text("utf-8")
