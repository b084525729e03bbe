"""The rules that a result names for each side."""

import json
import math
import re
from pathlib import Path

import pytest

import certify
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.queries.provenance import rules_in
from certify.scheduler.choice import METHODS
from tests.support import stored


def test_check_names_the_rules_of_each_side(cli, folder):
    assert certify.check("a.json", methods="exact").rules == {"lower": ["exact"], "upper": ["exact"]}
    document = json.loads(cli("check", "a.json", "--method", "logdet", "--time-limit", 60, "--json").out)
    assert document["rules"] == {"lower": [], "upper": ["gaussian"]}


def test_the_report_names_a_rule_that_the_method_hides(cli, folder):
    assert "rules" not in cli("check", "a.json", "--method", "exact").out
    report = cli("check", "a.json", "--method", "logdet", "--time-limit", 60).out
    assert ["rules", "gaussian", "(upper)"] in [line.split() for line in report.splitlines()]


@pytest.mark.parametrize("method", METHODS)
def test_a_side_that_a_method_proved_has_a_rule(method):
    result = certify.check(certify.generate("grid", 3, field=0.1), methods=method, time_limit=1)
    proved = {side for side, name in result.methods.items() if name != "trivial"}
    assert {side for side, rules in result.rules.items() if rules} == proved != set()


def test_the_manual_maps_every_method_and_rule_to_code_that_exists():
    root = Path(__file__).parents[2]
    table = (root / "docs/check.md").read_text(encoding="utf-8").partition("### Methods, rules and solvers")[2]
    rows = [line.split("|")[1:4] for line in table.splitlines() if "../proofs/" in line]
    methods, rules, solvers = (set(re.findall("`(.+?)`", "".join(column))) for column in zip(*rows, strict=True))
    code = "".join(path.read_text(encoding="utf-8") for path in (root / "certify/rules").glob("*.py"))
    assert methods >= set(METHODS)
    assert rules == set(re.findall(r'tag="(.+?)"', code))
    assert all((root / "certify/solvers" / solver).exists() for solver in solvers)


def test_nested_rules_come_outermost_first_and_only_on_their_side():
    upper = {"rule": "twin", "spin": 0, "proof": {"rule": "sdp", "diagonal": []}}
    inner = {"rule": "reduce", "order": [], "proofs": [{"rule": "incomplete", "side": "lower", "order": [], "kept": 1}]}
    outer = {"rule": "split", "variable": 0, "branches": [[inner, upper], [inner]]}
    text = json.dumps({"version": 1, "digest": "", "statement": {"about": "log-z", "proofs": [outer]}})
    statement = certify.Certificate.decode(text).statement
    assert rules_in(statement, "lower") == ["split", "reduce", "incomplete"]
    assert rules_in(statement, "upper") == ["split", "reduce", "twin", "sdp"]  # `reduce` over the trivial bound


def test_a_stored_proof_is_named_on_just_the_sides_that_it_bounds():
    opened = [stored.verified(path)[:2] for path in stored.files("accepted")]
    proofs = [(i, proof) for i, statement in opened if type(statement).__name__ == "LogZ" for proof in statement.proofs]
    assert proofs
    for instance, proof in proofs:
        bounds, names = check(instance.model, proof, Budget()), rules_in(proof)
        if len(names) == 1 and bounds.upper > -math.inf and instance.model.offset > -math.inf:
            named = [rules_in(proof, side) == names for side in ("lower", "upper")]
            assert named == [math.isfinite(bounds.lower), math.isfinite(bounds.upper)], names
