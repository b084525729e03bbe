"""The audit and `certify entropy`."""

import json
import re
import sys
from fractions import Fraction

import pytest
from flint import arb

import certify
from certify.papers import findings
from certify.papers.entries import NOT_DECIDABLE, log_det
from certify.papers.entries.roundings import truncated_moment
from certify.papers.expressions import DEFINITIONS
from certify.papers.instances import NAMED, semidefinite
from certify.papers.outcomes import Outcome
from certify.papers.reals import to_decimals
from tests.papers.arb_values import ball, coin_entropy, normal_cdf, printed_entropy, sharp_entropy


@pytest.fixture(scope="module")
def whole():
    return certify.audit()


def test_every_verdict_is_the_recorded_one(whole):
    assert whole.changed == []
    assert all(claim.witness for claim in whole.claims if claim.verdict not in ("proved", "tested"))


def test_every_claim_is_an_entry_or_explained_and_is_in_the_errata(whole, request):
    verdicts = {claim.id: claim.verdict for claim in whole.claims} | dict.fromkeys(NOT_DECIDABLE, "not decidable")
    assert {f"P{k}" for k in range(1, 36)} | {f"S{k}" for k in range(1, 27)} <= set(verdicts)
    errata = (request.config.rootpath / "docs/errata.md").read_text(encoding="utf-8")
    assert dict(re.findall(r"^\| ([PSD]\d+) \| ([a-z ]+) \|", errata, re.MULTILINE)) == verdicts


def test_every_enclosure_is_good_to_30_digits(whole):
    for low, high in (map(Fraction, ends) for claim in whole.claims for ends in claim.enclosures.values()):
        assert 0 <= (high - low) * 10**30 <= abs(low)


def test_enclosures_overlap_arb(whole):
    ours = {(claim.id, name): ball(ends) for claim in whole.claims for name, ends in claim.enclosures.items()}
    pi, b0, x = arb.pi(), arb("21.8202"), arb(3).root(4)
    q = (-x * x / 2).exp() / (2 * pi).sqrt() * (1 / x - 1 / x**3)
    closed_forms = {
        ("P1", "G"): 2 / pi,
        ("P6", "Fc(21.8202)"): printed_entropy(b0) / b0.sqrt(),
        ("D1", "h(21.8202)"): sharp_entropy(b0),
        ("P9", "the chance of a flip at g₁ = cD"): normal_cdf(-(3 * b0).sqrt()),
        ("P13", "κ"): -(1 - q).log(),
        ("P27", "the factor that this β gives"): pi * (1 + b0) / 2,
        ("S20", "B per spin at θ = 0"): (2 * pi * arb(1).exp() / 3).log() / 2,
        ("D5", "log Z of K3, J = -1"): (6 * arb(1).exp() + 2 * arb(-3).exp()).log(),
    }
    equations = {
        ("P2", "0.64 fails for 0 < |t| below"): lambda t: 2 / pi * t.asin() / t - arb("0.64"),
        ("P5", "it stops being true at β"): lambda b: printed_entropy(b) - sharp_entropy(b),
        ("P28", "Fc = 0.64/(1 + β) at β"): lambda b: printed_entropy(b) / b.sqrt() - arb("0.64") / (1 + b),
        ("D2", "the best factor for R + n"): lambda f: 1 / f - coin_entropy((1 - f.rsqrt()) / 2),
        ("D4", "k = 10: T"): lambda t: 20 * normal_cdf(-t) - 1,
    }
    assert [key for key, truth in closed_forms.items() if not ours[key].overlaps(truth)] == []
    for key, f in equations.items():
        assert f(ours[key].mid() * (1 - arb("1e-29"))) * f(ours[key].mid() * (1 + arb("1e-29"))) < 0


@pytest.mark.parametrize(
    ("name", "constant", "wrong", "verdict"),
    [
        ("P27", "b0", "31", "refuted"),
        ("P28", "b0", "21.8203", "refuted"),
        ("P1", "G", "0.64", "undecided"),
        ("P6", "Fc", "(1-1/sqrt(sqrt(3)*x))^2", "undecided"),
        ("P5", "F", "Fc(x)", "undecided"),
        ("P13", "kappa", "0.039", "undecided"),
    ],
)
def test_a_wrong_constant_turns_the_verdict(cli, monkeypatch, name, constant, wrong, verdict):
    monkeypatch.setitem(DEFINITIONS, constant, wrong)
    run = cli("audit", name, "--json")
    assert (run.status, json.loads(run.out)["claims"][0]["verdict"]) == (3 if verdict == "undecided" else 1, verdict)


def test_a_wrong_constant_fails_on_an_instance(cli, monkeypatch):
    monkeypatch.setattr(log_det, "CONSTANT", "0.5")
    run = cli("audit", "log-det-constant")
    assert run.status == 1
    assert "REFUTED" in run.out
    assert "NOT AS RECORDED: S20" in run.out


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        ("", "undecided"),
        ("claim:proved claim:tested", "tested"),
        ("claim:proved support:refuted", "undecided"),
        ("claim:refuted", "refuted"),
        ("claim:refuted correction:proved", "proved after correction"),
        ("claim:refuted correction:tested", "tested after correction"),
        ("claim:refuted correction:refuted", "undecided"),
    ],
)
def test_how_a_verdict_follows_from_checks(checks, verdict):
    pairs = (check.split(":") for check in checks.split())
    assert findings.verdict_of([findings.Check(role, Outcome("", found)) for role, found in pairs]) == verdict


def test_the_tools_for_instances():
    assert semidefinite([[0, 0], [0, 1]])
    assert not semidefinite([[0, 1], [1, 1]])
    paley = ball(to_decimals(NAMED[-1].relaxation(), 20))
    assert paley.contains(13 * arb(13).sqrt() / 2)
    assert paley.rad() < 1e-4
    # A reference value of K(1/2) at T = 2.
    assert abs(truncated_moment(Fraction(2))(Fraction(1, 2)) - 0.114131256083) < 1e-10


def test_names_and_digits(cli):
    [claim] = json.loads(cli("audit", "g", "P1", "--digits", 50, "--json").out)["claims"]
    assert ball(claim["enclosures"]["G"]).rad() < 1e-50
    assert "entropy-sharp" in cli("audit", "entropy").err
    assert "benchmarks.slides" in cli("audit", "S25").err


@pytest.mark.parametrize("beta", ["0.1", "21.8202", "400"])
def test_entropy(cli, beta):
    found, b = json.loads(cli("entropy", "--beta", beta, "--json").out), arb(beta)
    truths = {"printed": printed_entropy(b), "corrected": printed_entropy(b) / b.sqrt(), "sharp": sharp_entropy(b)}
    for name, truth in truths.items():
        assert ball(found[name]).overlaps(truth)
        assert ball(found[name]).rad() < 1e-31
    assert any("not a lower bound" in note for note in found["notes"]) == (beta == "400")


@pytest.mark.parametrize("beta", ["0", "-1", "nan", "inf", "1/0", "b"])
def test_a_bad_beta(cli, beta):
    assert cli("entropy", "--beta", beta).status == 2


def test_the_plot(cli, tmp_path, monkeypatch):
    assert cli("entropy", "--beta", 2, "--plot", tmp_path / "h.svg").status == 0
    assert "353.26" in (tmp_path / "h.svg").read_text(encoding="utf-8")
    assert ".png" in cli("entropy", "--beta", 2, "--plot", tmp_path / "h.doc").err
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "pip install matplotlib" in cli("entropy", "--beta", 2, "--plot", tmp_path / "h.png").err
