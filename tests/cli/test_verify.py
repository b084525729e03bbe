"""What a certificate can and cannot make `certify verify` say."""

import json
import shlex

import pytest

import certify

pytestmark = pytest.mark.usefixtures("folder")

STRONG = {"kind": "ising", "n": 2, "couplings": [[0, 1, 10]]}  # log Z = 10.69, and 1.39 at beta = 0


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_certificate_cannot_choose_a_beta_that_makes_a_false_claim_true(cli, saved):
    path = saved(STRONG | {"claims": [{"at_most": 2}]})
    assert cli("check", path, "--beta", 0, "-o", "cert").status == 0
    run = cli("verify", path, "cert")
    assert (run.status, run.out) == (1, "")
    assert run.err.endswith("pass --beta 0\n")
    with pytest.raises(certify.Rejected, match="pass --beta 0"):
        certify.verify(path, "cert")
    assert cli("verify", path, "cert", "--beta", 0).status == 0


def test_the_advice_gives_the_model_of_the_certificate(cli, folder):
    (folder / "graph.txt").write_text("3 2\n1 2 1\n2 3 1\n")
    cli("check", "graph.txt", "--format", "maxcut", "--beta", -0.1, "--evidence", "seen.evid", "-o", "cert")
    run = cli("verify", "graph.txt", "cert", "--format", "biqmac-quadratic")
    assert run.status == 1
    options, _, holds = run.err.partition(" pass ")[2].partition(", where FILE holds ")
    (folder / "FILE").write_text(shlex.split(holds)[0])
    assert cli("verify", "graph.txt", "cert", *shlex.split(options)).status == 0


def test_the_advice_names_options_to_leave_out(cli):
    cli("check", "a.json", "-o", "cert")
    run = cli("verify", "a.json", "cert", "--beta", 2, "--evidence", "seen.evid")
    assert (run.status, run.err.endswith("leave out --beta and --evidence\n")) == (1, True)
    assert cli("verify", "a.json", "cert", "--beta", 1, "--format", "json").status == 0  # the same model


def test_a_certificate_cannot_set_aside_the_evidence_beside_the_model(cli):
    certify.check(certify.load("m.uai", evidence={})).certificate.save("cert")
    run = cli("verify", "m.uai", "cert")
    assert (run.status, "FILE holds '0'" in run.err) == (1, True)


def test_the_advice_is_harmless_to_a_shell_and_a_terminal(cli, folder):
    cli("check", "b.json", "-o", "cert")
    edit(folder / "cert", reading={"format": "x; echo $(y)\x1b[2J\n", "evidence": [[0, 0]] * 5000})
    advice = cli("verify", "a.json", "cert").err.partition(" pass ")[2].removesuffix("\n")
    assert shlex.split(advice.partition(", where")[0]) == ["--format", r"x; echo $(y)\x1b[2J\n", "--evidence", "FILE"]
    assert advice.isprintable()
    assert "the number 5000 and then the pairs" in advice


@pytest.mark.parametrize(
    ("claim", "method", "status", "verdict"),
    [
        ({"at_least": 10}, "exact", 0, "proved"),
        ({"at_most": 2}, "exact", 1, "refuted"),
        ({"at_least": 10}, "sdp", 3, "undecided"),
    ],
)
def test_claims_set_the_status_as_in_check(cli, saved, claim, method, status, verdict):
    path = saved(STRONG | {"claims": [claim]})
    assert cli("check", path, "--method", method, "--time-limit", 60, "-o", "cert").status == status
    run = cli("verify", path, "cert", "--json")
    assert (run.status, json.loads(run.out)["claims"][0]["verdict"]) == (status, verdict)
    assert certify.verify(path, "cert").claims[0][1] == verdict


@pytest.mark.parametrize("claims", [[], [{"at_least": 10}], [{"at_most": 100}]])
def test_a_certificate_whose_proofs_were_deleted_does_not_pass(cli, saved, folder, claims):
    path = saved(STRONG | {"claims": claims})
    assert cli("check", path, "-o", "cert").status == 0
    edit(folder / "cert", statement={"about": "log-z", "proofs": []})
    assert cli("verify", path, "cert").status == 1
    older = json.loads((folder / "cert").read_text()) | {"version": 1}
    del older["proves"]
    run = cli("verify", path, saved(older, "older"))
    assert (run.status, "holds no proof" in run.out) == (3, True)


@pytest.mark.parametrize("question", ["check", "marginals", "count"])
def test_an_answer_that_needs_no_proof_passes_without_one(cli, saved, question):
    path = saved({"kind": "ising", "n": 3})
    cli(question, path, "-o", "cert")
    assert cli("verify", path, "cert").status == 0


@pytest.mark.parametrize("question", ["map", "marginals", "sweep --points 1", "tail --at-least 1"])
def test_a_certificate_about_another_question_leaves_the_claims_undecided(cli, saved, question):
    path = saved(STRONG | {"claims": [{"at_most": 2}]})
    cli(*question.split(), path, "-o", "cert")
    run = cli("verify", path, "cert")
    assert (run.status, "log Z ≤ 2: undecided" in run.out) == (3, True)
    assert json.loads(cli("verify", path, "cert", "--json").out)["claims"][0]["verdict"] == "undecided"
