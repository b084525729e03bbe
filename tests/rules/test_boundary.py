import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import certify
from certify.certificate import Certificate
from certify.errors import Rejected, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.proof import check
from certify.kernel.questions.log_z import LogZ
from certify.kernel.steps.states import bits_of
from certify.kernel.tables.instructions import FULL_WEIGHT
from certify.kernel.tables.machine import ADD, LOAD, SUM
from certify.kernel.tables.remainders import Retreat, remainders
from certify.rules.boundary import Boundary
from certify.rules.peeling.retreat import retreat
from certify.solvers import boundary
from certify.solvers.boundary.layout import centre_sizes, layout_of
from certify.solvers.boundary.shifts import shifts
from certify.solvers.ledger import Ledger
from certify.solvers.orders import graph_of
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import mostly_proved, solved

spin_models = ising_models(max_spins=8, scales=(1e-6, 0.03, 0.3, 1.0, 3.0), kinds=("ising",))
models = spin_models | factor_models(max_variables=4, max_states=4, zeros=False)


def random_proof(model, seed):
    random, n = np.random.default_rng(seed), bits_of(model.states).sum()
    fields, couplings = random.normal(size=(2, n)) * (seed % 2)
    return Boundary(random.permutation(n), random.permutation(n), fields, couplings, 64, 0.0, seed % 5)


def planned(model, **changes):
    layout = layout_of(graph_of(model), bits_of(model.states))
    proof = Boundary(layout.order, layout.places, *shifts(model.as_factors, layout, Budget()), 64, 1e-13, 10)
    return replace(proof, **changes)


def grid(size, **options):
    return certify.load(certify.generate("grid", size, law="uniform", field=0.2, **options)).model


def log_z_by_rows(document, size):
    """A transfer matrix in plain doubles, for a grid numbered row by row."""
    weights, scale, spins = np.ones((2,) * size) / 2**size, 0.0, np.array([-1.0, 1.0])
    couplings = {(min(i, j), max(i, j)): w for i, j, w in document["couplings"]}
    for v, field in enumerate(document["fields"]):
        above, left = (np.exp(couplings.get((u, v), 0.0) * np.outer(spins, spins)) for u in (v - size, v - 1))
        weights = np.tensordot(weights, above * np.exp(field * spins), (0, 0)) * left
        scale, weights = scale + math.log(weights.sum()), weights / weights.sum()
    return scale


@settings(max_examples=100)
@given(models, st.integers(0, 999))
def test_truncated_sweeps_contain_log_z(document, seed):
    model, truth = certify.load(document).model, oracle.log_z(document)
    for bond, tolerance in ((64, 0.0), (1, 0.0), (2, 0.0), (3, 0.0), (64, 1e-3)):
        try:
            bounds = check(model, replace(random_proof(model, seed), bond=bond, tolerance=tolerance), Budget())
        except Rejected as reason:
            assert "too large" in str(reason) or "left nothing" in str(reason)  # noqa: PT017
        else:
            assert oracle.contains(bounds, truth)


@given(ising_models(max_spins=8, scales=(0.03, 0.3)), st.integers(0, 999))
def test_a_sweep_that_leaves_nothing_out_is_exact(document, seed):
    model = certify.load(document).model
    bounds = check(model, replace(random_proof(model, seed), kept=8), Budget())
    assert oracle.contains(bounds, oracle.log_z(document))
    assert bounds.width < 1e-7


@given(spin_models, st.integers(0, 999))
def test_the_norms_of_the_remainders_are_bounded_and_exact_when_nothing_is_dropped(document, seed):
    model = certify.load(document).model
    graph, steps, last = random_proof(model, seed).schedule(model.as_factors)
    n, states = graph.n, np.indices((2,) * graph.n)
    sizes, exact = np.array([np.sum(last[:t] >= t) for t in range(n + 1)]), []
    for t in range(n + 1):
        energy = np.zeros((2,) * n)
        for (scope, table), step in zip(graph.factors, steps, strict=True):
            energy += (step >= t) * table[tuple(states[v] for v in scope)]
        exact.append(math.log(np.sum(np.exp(energy).reshape(2**t, -1).sum(1) ** 2) / 2.0 ** (t - sizes[t])) / 2)

    def log_norms(kept):
        return remainders(Goal(graph, Budget()), retreat(graph, np.arange(n), steps, kept, 0.0, Budget())).log_norms

    assert np.all(log_norms(1) >= np.array(exact) - 1e-12)
    if n <= 6:
        assert log_norms(8) == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize("coupling", [0.5, 3.0])
def test_the_width_follows_the_tolerance_on_a_lattice(coupling):
    document = certify.generate("grid", 14, law="uniform", field=0.2, coupling=coupling)
    model, truth = certify.load(document).model, log_z_by_rows(document, 14)
    for tolerance in (1e-5, 1e-8, 1e-11):
        bounds = check(model, planned(model, tolerance=tolerance), Budget())
        assert bounds.lower <= truth <= bounds.upper
        assert tolerance < bounds.width < 2000 * tolerance


def test_shifts_narrow_the_interval_at_strong_coupling():
    model = grid(20, coupling=3.0)
    proof = planned(model, tolerance=0.0)
    without = replace(proof, fields=np.zeros(400), couplings=np.zeros(400))
    assert 100 * check(model, proof, Budget()).width < check(model, without, Budget()).width


def test_a_poor_basis_is_paid_for_and_a_skew_one_is_rejected(monkeypatch):
    document = certify.generate("grid", 8, law="uniform", field=0.2, coupling=0.5)
    model, basis, random = certify.load(document).model, Boundary.basis, np.random.default_rng(0)

    def poor(proof, matrix, scale):
        return basis(replace(proof, bond=3, tolerance=0.0), matrix + 1e-4 * random.normal(size=matrix.shape), scale)

    monkeypatch.setattr(Boundary, "basis", poor)
    bounds = check(model, planned(model), Budget())
    assert bounds.lower < log_z_by_rows(document, 8) < bounds.upper < bounds.lower + 1
    monkeypatch.setattr(Boundary, "basis", lambda *arguments: 1.001 * basis(*arguments))
    with pytest.raises(Rejected, match="orthonormal"):
        check(model, planned(model), Budget())


@pytest.mark.parametrize("seed", range(4))
def test_a_shuffled_grid_gets_a_narrow_centre(seed):
    model = grid(15, shuffle=True, seed=seed)
    proof = planned(model)
    sizes = centre_sizes(*proof.schedule(model.as_factors), proof.places)
    assert sizes.max() <= 5
    assert sizes.mean() <= 4


@pytest.mark.parametrize(("family", "size"), [("grid", 24), ("potts", 10)])
def test_the_solver_settles_a_shuffled_lattice_and_its_certificate_verifies(family, size):
    instance = certify.load(certify.generate(family, size, shuffle=True))
    ledger = Ledger(instance.model, Budget())
    boundary.solve(ledger, Budget().within(60))
    assert ledger.settled
    assert ledger.setbacks.rejections == []
    again = certify.verify(instance, Certificate.decode(Certificate.of(instance, LogZ(ledger.proofs)).encode()))
    assert (again.lower, again.upper) == pytest.approx((ledger.bounds.lower, ledger.bounds.upper), abs=1e-10)


@pytest.mark.containment
@mostly_proved
@settings(max_examples=25)
@given(ising_models() | factor_models())
def test_the_solver_is_sound(document):
    solved(document, boundary.solve, seconds=1.0)


def test_other_graphs_are_declined_without_loading_numba():
    script = """
import sys, certify
from certify.kernel.budget import Budget
from certify.solvers import boundary, ledger
book = ledger.Ledger(certify.load(certify.generate("regular", 200)).model, Budget())
boundary.solve(book, Budget())
assert not book.proofs and not book.setbacks.rejections and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "damage",
    [
        {"order": np.arange(15)},
        {"order": np.zeros(16, np.int64)},
        {"places": np.arange(1, 17)},
        {"places": np.zeros(16, np.int64)},
        {"fields": np.zeros(3)},
        {"fields": np.full(16, math.nan)},
        {"fields": np.full(16, 1e308)},
        {"couplings": np.full(16, -math.inf)},
        {"couplings": np.full(16, 400.0)},
        {"bond": 0},
        {"bond": 10**30},
        {"tolerance": math.nan},
        {"tolerance": -1.0},
        {"kept": -1},
        {"kept": 99},
        {"price": math.nan},
    ],
    ids=str,
)
def test_a_damaged_witness_is_rejected(damage):
    model = grid(4)
    with pytest.raises(Rejected):
        check(model, planned(model, **damage), Budget())


def test_scattered_places_and_too_little_memory_are_rejected():
    model = grid(14)
    with pytest.raises(Rejected, match="too far apart"):
        check(model, planned(model, places=np.random.default_rng(0).permutation(196)), Budget())
    with pytest.raises(TooLarge):
        check(model, planned(model, bond=512), Budget(memory=1e8))


def test_a_backward_pass_cannot_lose_a_table_in_an_instruction_that_fails():
    graph = certify.load({"kind": "ising", "n": 1, "couplings": [], "fields": [2.0]}).model.as_factors

    def lose_the_message(machine):
        machine.run(np.array([LOAD, 0, 0, 0, 0, 0, SUM, 0, 0, 0, 1, 1, FULL_WEIGHT, 0]))
        with pytest.raises(Rejected, match="holds no table"):
            machine.run(np.array([ADD, 1, 0, 0, 0, 2, 0, 2]))

    with pytest.raises(Rejected, match="an instruction failed"):
        remainders(Goal(graph, Budget()), Retreat(4, 100, lose_the_message, lambda machine: None))
