import csv
import math
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from flint import arb
from hypothesis import given

import certify
from certify.kernel.bounds import ZERO
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network
from certify.kernel.goal import Goal
from certify.kernel.proof import check
from certify.kernel.questions.backward import marginals
from certify.kernel.questions.maximum import maximum
from certify.kernel.steps.states import prune
from certify.rules.exact import Exact
from certify.solvers.exact import finding, plan, planning, solve
from certify.solvers.exact.annealer import annealed
from certify.solvers.exact.costs import Prices
from certify.solvers.exact.trees import tree_of_order
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import solved

PASSES = {"log_z": check, "marginals": marginals, "maximum": maximum}


def generated(family, size, **options):
    return certify.load(certify.generate(family, size, **options)).model


def planned_bounds(model, **limits):
    budget = Budget(**limits).within(60)
    planned = plan(model, budget)
    assert planned is not None
    return check(model, planned[0], budget)


@pytest.mark.containment
@given(ising_models())
def test_spins_are_settled(document):
    assert solved(document, solve, seconds=10).settled


@pytest.mark.containment
@given(factor_models())
def test_tables_are_settled(document):
    assert solved(document, solve, seconds=10).settled


@pytest.mark.containment
@pytest.mark.parametrize(
    "tables",
    [
        [([0], [1, 0]), ([0, 1], [1, 0, 0, 1]), ([1], [0, 1])],  # propagation shows it
        [([0, 1], [0, 1, 2, 0]), ([1, 2], [0, 1, 1, 0]), ([0, 2], [0, 1, 1, 0])],  # only the contraction does
    ],
)
def test_zero_is_proved(tables):
    document = {"kind": "factors", "states": [2, 2, 2], "factors": [{"scope": s, "table": t} for s, t in tables]}
    assert solved(document, solve, seconds=10).bounds == ZERO


@pytest.mark.containment
@pytest.mark.parametrize("coupling", [0.04, -0.5, -1e4])
@pytest.mark.parametrize("field", [0.0, 0.25])
def test_a_dense_model_against_its_closed_form(coupling, field):
    n = 22
    pairs = [[i, j, coupling] for i in range(n) for j in range(i)]
    model = certify.load({"kind": "ising", "n": n, "couplings": pairs, "fields": [field] * n}).model
    energies = (arb(coupling) * ((m * m - n) // 2) + arb(field) * m for m in range(-n, n + 1, 2))
    bounds = planned_bounds(model)
    assert oracle.contains(bounds, sum(math.comb(n, k) * energy.exp() for k, energy in enumerate(energies)).log())
    assert bounds.width <= 1e-9 * bounds.upper


@pytest.mark.containment
def test_a_long_chain_neither_overflows_nor_loses_digits():
    n = 3000
    model = certify.load({"kind": "ising", "n": n, "couplings": [[i, i + 1, 400] for i in range(n - 1)]}).model
    bounds = planned_bounds(model)
    assert oracle.contains(bounds, arb(2).log() + (n - 1) * (2 * arb(400).cosh()).log())
    assert bounds.width <= 1e-14 * bounds.upper


def test_one_strong_coupling_is_sliced_out_of_a_dense_model():
    document = certify.generate("sk", 30, field=0.3)
    document["couplings"][40][2] = 1e4
    proof, _ = plan(certify.load(document).model, Budget())
    assert set(document["couplings"][40][:2]) <= set(proof.sliced.tolist())


@pytest.mark.parametrize("purpose", PASSES)
@pytest.mark.parametrize("coupling", [1.0, 1e4])
def test_a_small_memory_is_kept_to(purpose, coupling):
    model, budget = generated("sk", 23, coupling=coupling, field=0.5), Budget(memory=7e6)
    proof, _ = plan(model, budget, purpose)
    assert len(proof.sliced) > 0
    tracemalloc.start()
    try:
        PASSES[purpose](model, proof, budget)
        assert tracemalloc.get_traced_memory()[1] <= budget.memory
    finally:
        tracemalloc.stop()


def test_slicing_does_not_change_the_answer():
    model = generated("grid", 12, field=0.5)
    whole, sliced = planned_bounds(model), planned_bounds(model, memory=1e6)
    assert (whole & sliced).width > 0
    assert sliced.width < 1e-9


@pytest.mark.parametrize(("family", "size"), [("sk", 100), ("grid", 50), ("grid", 110), ("regular", 500)])
def test_a_hopeless_model_is_refused_without_a_search(family, size, monkeypatch):
    monkeypatch.setattr(finding, "_improved", lambda *_: pytest.fail("it searched"))
    assert plan(generated(family, size), Budget().within(30)) is None


def test_no_time_no_memory_or_huge_energies_give_no_plan():
    model = generated("sk", 30)
    assert plan(model, Budget().within(0)) is None
    assert plan(model, Budget(memory=1000)) is None
    assert plan(generated("sk", 5, coupling=1e99), Budget()) is None


def test_a_plan_that_proves_slow_in_rehearsal_is_dropped(monkeypatch):
    model = generated("sk", 38)
    proof, seconds = plan(model, Budget())
    halved = prune(Goal(model, Budget()), 0, proof.mirror).model
    assert planning._rehearsed(Network.of(halved, Budget()), proof, Budget()) > 0
    monkeypatch.setattr(planning, "_rehearsed", lambda *_: 10 * seconds)
    assert plan(model, Budget().within(3 * seconds)) is None


@pytest.mark.parametrize("document", [certify.generate("regular", 40), certify.generate("potts", 4)])
def test_annealing_improves_a_bad_tree_and_keeps_the_answer(document):
    model, prices = certify.load(document).model, Prices.of("log_z", Budget().speeds)
    network = Network.of(model.as_factors, Budget())
    before = tree_of_order(network, np.random.default_rng(0).permutation(model.n).tolist(), math.inf)
    after = annealed(network, before, prices, 200, 0, Budget())
    assert finding.work_seconds(after, prices) < finding.work_seconds(before, prices)
    bounds = check(model, Exact(np.ravel(after.pairs), np.empty(0, np.int64)), Budget())
    assert (bounds & planned_bounds(model)).width > 0


def test_a_small_model_loads_no_heavy_library():
    program = (
        "import sys, certify; certify.check(certify.generate('sk', 20), methods=['exact'], time_limit=1e5);"
        "assert not {'numba', 'scipy', 'cotengra'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_every_reference_value_of_the_corpus(corpus):
    with open(corpus / "reference.tsv", encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["ln_z"] and "EA_40x40" not in row["file"]]
    assert rows
    for row in rows:
        bounds, reference = planned_bounds(certify.load(corpus / row["file"]).model), float(row["ln_z"])
        assert bounds.lower - 1e-9 <= reference <= bounds.upper + 1e-9, row["file"]
        assert bounds.width <= 1e-9, row["file"]
