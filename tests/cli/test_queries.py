"""The queries as a user meets them: reports, certificates, refusals, and how sharp the answers are."""

import json
import math
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import msgspec
import numpy as np
import pytest

import certify
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.questions.map import Map
from certify.kernel.questions.marginals import Laws, Marginals
from certify.kernel.questions.sweep import Sweep
from certify.kernel.questions.tail import Tail
from certify.queries.marginals import _add_cases
from certify.queries.session import Session
from certify.scheduler.lanes import Lanes

TRIANGLE = {"kind": "ising", "n": 3, "couplings": [[0, 1, 0.5], [1, 2, -1], [0, 2, 0.25]], "fields": [0.1, 0, -0.3]}
FILES = {
    "model.json": json.dumps(TRIANGLE),
    "formula.cnf": "p cnf 3 2\n1 2 0\n-1 3 0\n",
    "false.cnf": "p cnf 2 2\n1 0\n-1 0\n",
    "data.csv": "1,-1,1\n-1,?,1\n,,-1\n",
    "full.csv": "a,b,c\n1,0,1\n0,0,1\n1,1,0\n",
    "mixed.csv": "1,0,-1\n",
    "ragged.csv": "1,0,1\n1,0\n",
    "large.csv": "1,0,1\n1,2,1\n",
    "weights.csv": "1,2,0.5\n",
    "empty.csv": "",
    "cycle.mc": "5 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 1\n",
}
QUESTIONS = [
    "marginals model.json --pair 0 2",
    "map model.json",
    "map false.cnf",
    "map cycle.mc --beta=0.5",
    "likelihood model.json data.csv",
    "tail model.json --at-least 2",
    "tail model.json --weights weights.csv --at-most -3",
    "count formula.cnf",
    "count false.cnf",
    "sweep model.json --points 3",
]


def reading_of(question):
    return re.findall(r"--beta=\S+", question)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("style", [[], ["--json"]])
@pytest.mark.parametrize("question", QUESTIONS)
def test_verify_prints_the_same_answer(cli, question, style):
    asked = cli(*question.split(), "-o", "cert", *style)
    checked = cli("verify", question.split()[1], "cert", *reading_of(question), *style)
    assert (asked.status, checked.status) == (0, 0)
    assert checked.out == asked.out


@pytest.mark.parametrize("question", [question for question in QUESTIONS if "false" not in question])
def test_a_certificate_stripped_of_its_proofs_does_not_pass(cli, folder, question):
    cli(*question.split(), "-o", "cert")
    certificate = json.loads((folder / "cert").read_text())
    statement = {k: v for k, v in certificate["statement"].items() if k not in ("tree", "buckets", "cutoffs", "cases")}
    if "proofs" in statement:
        statement["proofs"] = [[] for proofs in statement["proofs"] if isinstance(proofs, list)]
    (folder / "cert").write_text(json.dumps(certificate | {"statement": statement}))
    assert cli("verify", question.split()[1], "cert", *reading_of(question)).status == 1
    del certificate["proves"]
    (folder / "cert").write_text(json.dumps(certificate | {"statement": statement, "version": 1}))
    assert cli("verify", question.split()[1], "cert", *reading_of(question)).status == 3


def test_verify_loads_no_solver(cli):
    runs = []
    for k, question in enumerate(QUESTIONS):
        cli(*question.split(), "-o", f"{k}.cert")
        runs.append(["verify", question.split()[1], f"{k}.cert", *reading_of(question)])
    program = f"import sys; from certify.cli.main import main; assert not any(map(main, {runs}))\n"
    program += "assert not [name for name in sys.modules if name.startswith(('certify.solvers', 'numba'))]"
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("marginals model.json --pair 0 3", "out of range"),
        ("marginals model.json --pair 1 1", "two different variables"),
        ("marginals false.cnf", "no state has positive weight"),
        ("marginals formula.cnf --estimator logdet", "binary pairwise"),
        ("likelihood model.json mixed.csv", "both -1 and 0"),
        ("likelihood model.json ragged.csv", "ragged.csv: line 2"),
        ("likelihood model.json large.csv", "row 2, column 2"),
        ("likelihood model.json full.csv", "line 1: 'a' is not a number"),
        ("likelihood model.json empty.csv", "no rows"),
        ("likelihood model.json data.csv --columns 0,0,1", "named twice"),
        ("likelihood model.json data.csv --columns 1-3", "from 0 to 2"),
        ("likelihood cycle.mc data.csv", "3 columns for 5 variables"),
        ("fit data.csv", "every spin observed"),
        ("fit full.csv --header --graph cycle.mc", "on 3 spins"),
        ("fit full.csv --header --ridge -1", "ridge"),
        ("tail model.json", "one threshold"),
        ("tail model.json --at-least nan", "threshold"),
        ("tail cycle.mc --weights weights.csv --at-least 1", "3 weights for 5"),
        ("tail false.cnf --at-least 1", "no state has positive weight"),
        ("count model.json", "only 0 and 1"),
        ("sweep formula.cnf --from -1", "no negative power"),
        ("sweep false.cnf", "no state has positive weight"),
        ("sweep model.json --plot band.txt", "must end in"),
        ("map model.json --method exakt", "did you mean"),
    ],
)
def test_bad_input_is_named(cli, question, cause):
    run = cli(*question.split())
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


@pytest.mark.parametrize(
    ("question", "change"),
    [
        ("map model.json", {"state": [0, 2, 0]}),
        ("map model.json", {"state": [0]}),
        ("map model.json", {"scale": -1.0}),
        ("map model.json", {"scale": 1e300}),
        ("marginals model.json", {"pairs": [0, -1]}),
        ("marginals model.json", {"pairs": [0]}),
        ("marginals model.json", {"cutoffs": [0.1]}),
        ("marginals model.json", {"cases": [{"law": -1, "proofs": [[], []]}]}),
        ("marginals model.json", {"cases": [{"law": 0, "proofs": [[]]}]}),
        ("likelihood model.json data.csv", {"rows": 2}),
        ("likelihood model.json data.csv", {"data": [-2] * 9}),
        ("likelihood model.json data.csv", {"proofs": []}),
        ("likelihood model.json data.csv", {"proofs": [[]] * 9}),
        ("tail model.json --at-least 2", {"proofs": [[]]}),
        ("tail model.json --at-least 2", {"tilt": 1e300}),
        ("tail model.json --at-least 2", {"weights": [1.0, 1.0, 1.0]}),
        ("sweep model.json --points 2", {"knots": [1.0, 0.0], "proofs": [[], []]}),
        ("sweep model.json --points 2", {"proofs": [[]]}),
        ("count formula.cnf", {"proofs": [[], []]}),
    ],
)
def test_a_statement_that_does_not_fit_is_rejected(cli, folder, question, change):
    cli(*question.split(), "-o", "cert")
    certificate = json.loads((folder / "cert").read_text())
    certificate["statement"] |= change
    (folder / "cert").write_text(json.dumps(certificate))
    run = cli("verify", question.split()[1], "cert")
    assert (run.status, run.out) == (1, "")


def test_a_changed_question_gets_its_own_answer():
    answer = certify.tail(TRIANGLE, at_least=3)
    easier = msgspec.structs.replace(answer.certificate.statement, threshold=-3.0)
    assert answer.upper < 0.1
    assert easier.check(certify.load(TRIANGLE), Budget()).upper == 1


def test_estimates_are_labelled(cli):
    assert cli("marginals", "model.json", "--estimate").out.count("estimate (not proved)") == 3
    document = json.loads(cli("marginals", "formula.cnf", "--estimate", "--json").out)
    assert np.allclose(document["estimates"], np.mean(document["marginals"], axis=2))  # it is a tree


@pytest.mark.parametrize(("family", "size", "cutoff"), [("grid", 12, 1e-5), ("potts", 8, 1e-4)])
def test_walks_are_narrow_on_weak_grids(family, size, cutoff):
    instance = certify.load(certify.generate(family, size, law="uniform", coupling=0.5, field=0.2))
    local = Marginals(np.empty(0, np.int64), cutoffs=np.full(size * size, cutoff)).check(instance, Budget())
    exact = np.array(certify.marginals(instance, time_limit=60).marginals)
    assert np.median(local.widths) < 0.02
    assert np.all((np.array(local.marginals) - exact) * [-1, 1] > 0)


def test_cases_carry_the_marginals_of_a_dense_model():
    model = certify.generate("sk", 8, coupling=2, field=0.5)
    cases = []
    with Session(model, 60, 2, "exact") as session:
        _add_cases(cases, session, Laws(session.instance, np.array([0, 1])), np.ones(9))
    answer, exact = (
        Marginals(np.array([0, 1]), cases=cases).check(session.instance, Budget()),
        certify.marginals(model, pairs=[(0, 1)]),
    )
    assert np.allclose(answer.marginals, exact.marginals, atol=1e-9)
    assert np.allclose(answer.pairs[0, 1], exact.pairs[0, 1], atol=1e-9)


def test_whole_weights_prove_a_cut_optimal_from_the_semidefinite_bound():
    best = certify.map("cycle.mc", methods="sdp", time_limit=60)  # the relaxation's value is 4.52
    assert (best.cut.lower, best.cut.upper) == pytest.approx((4, 4))
    assert sum(best.state[i] != best.state[i - 1] for i in range(5)) == 4


def test_g1(corpus):
    best = certify.map(certify.load(corpus / "edge-lists" / "G1.txt", format="maxcut"), time_limit=20)
    assert 11_550 <= best.cut.lower <= best.cut.upper <= 12_090


def test_chernoff_on_fair_coins_is_the_relative_entropy():
    answer = certify.tail({"kind": "ising", "n": 100}, at_least=50)
    assert answer.log_upper == pytest.approx(-100 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5)), abs=1e-4)
    assert certify.tail({"kind": "ising", "n": 100}, at_most=50).lower == pytest.approx(1 - answer.upper)


def test_a_count_beyond_doubles_is_printed_outward(cli, folder):
    (folder / "free.cnf").write_text("p cnf 20000 1\n1 2 0\n")
    document, truth = json.loads(cli("count", "free.cnf", "--json").out), Decimal(3 * 2**19998)
    assert Decimal(document["lower"]) <= truth <= Decimal(document["upper"]) < truth * Decimal("1.000001")


def test_hidden_columns_of_a_large_sparse_model(cli, folder):
    n = 1100  # a chain, of which every other spin is seen
    (folder / "chain.json").write_text(
        json.dumps({"kind": "ising", "n": n + 1, "couplings": [[i, i + 1, 0.5] for i in range(n)]})
    )
    np.save("seen.npy", np.ones((3, n // 2 + 1), bool))
    columns = ",".join(map(str, range(0, n + 1, 2)))
    document = json.loads(
        cli("likelihood", "chain.json", "seen.npy", "--columns", columns, "--json", "--time-limit", 60).out
    )
    truth = 3 * (n / 2 * math.log((1 + math.tanh(0.5) ** 2) / 2) - math.log(2))
    assert (document["lower"], document["upper"]) == pytest.approx((truth, truth), abs=1e-6)


def test_a_small_fit_matches_the_moments_and_beats_independent_spins(cli):
    random = np.random.default_rng(0)
    data = (random.normal(size=(300, 1)) + random.normal(0.3, 1, (300, 4)) > 0).astype(int)
    np.save("spins.npy", data)
    run = cli("fit", "spins.npy", "--ridge", 0, "--save", "fitted.json", "-o", "cert", "--json", "--time-limit", 60)
    fitted = json.loads(run.out)
    assert json.loads(cli("verify", "fitted.json", "cert", "--json").out)["lower"] == fitted["lower"]
    laws = certify.marginals("fitted.json", pairs=[(0, 3)])
    assert laws.pairs[0, 3][1, 1, 0] == pytest.approx(np.mean(data[:, 0] & data[:, 3]), abs=1e-5)
    independent = certify.fit(data, graph={"kind": "ising", "n": 4})
    assert independent.model["couplings"] == []
    assert independent.upper < certify.fit(data, bound="gaussian").lower < fitted["lower"]


def test_sweep_writes_its_table_and_its_plot(cli, folder):
    pytest.importorskip("matplotlib")
    assert (
        cli("sweep", "model.json", "--to", 1, "--csv", "band.csv", "--plot", "band.png", "--time-limit", 60).status == 0
    )
    table = np.genfromtxt("band.csv", delimiter=",", names=True)
    assert table["beta"].tolist() == [k / 10 for k in range(11)]
    assert all(
        np.all(table[f"{name}_upper"] - table[f"{name}_lower"] < 1e-4) for name in ("log_z", "energy", "entropy")
    )
    assert (folder / "band.png").read_bytes().startswith(b"\x89PNG")


def test_the_mean_energy_at_beta_zero_needs_no_proof():
    curves = Sweep(np.zeros(1), np.zeros(1), proofs=[[]]).check(certify.load(TRIANGLE | {"offset": 2}), Budget())
    assert (curves.energy.lo[0], curves.energy.hi[0]) == pytest.approx((2, 2))


def test_a_poor_knot_is_mended_by_the_chord_over_it():
    instance = certify.load(certify.generate("sk", 10))
    (proof,) = certify.check(instance, methods="exact").certificate.statement.proofs
    knots = np.array([0.5, 1.0, 1.5])
    curves = Sweep(knots, knots, proofs=[[proof], [], [proof]]).check(instance, Budget())
    assert curves.log_z.hi[1] == pytest.approx(curves.log_z.hi[::2].mean())


def test_ctrl_c_prints_what_is_proved(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Lanes, "wait", interrupt)
    monkeypatch.setattr(Lanes, "_run", lambda *_: None)  # no job gets anywhere before it
    for question in QUESTIONS:
        asked = cli(*question.split(), "-o", "cert")
        run = cli("verify", question.split()[1], "cert", *reading_of(question))
        assert (asked.status, run.status) == (0, 0)
        assert b'"rule"' not in Path("cert").read_bytes()
    with pytest.raises(KeyboardInterrupt) as interrupted:
        certify.count("formula.cnf")
    assert interrupted.value.result.upper == 8


def test_a_bound_near_the_largest_double_is_not_rounded_to_whole_steps():
    instance = certify.load({"kind": "ising", "n": 6, "couplings": [[0, 1, 0.5]]})
    assert Map(state=np.zeros(6, np.int64), scale=2.3134555073428607e-308).check(instance, Budget()).upper > 1e300


def test_a_tilted_model_without_states_has_no_tail():
    statement = Tail(statistic="energy", side="at_least", threshold=1.0, tilt=1.0)
    with pytest.raises(certify.InputError, match="no state"):
        statement.conclude(certify.load(TRIANGLE), [Bounds(upper=1.0), ZERO])
