import math
from dataclasses import replace as replace_budget

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import certify
from certify.certificate import Certificate
from certify.errors import InputError, OutOfTime, Rejected, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.proof import check
from certify.kernel.questions.log_z import LogZ
from certify.kernel.steps.states import bits_of
from certify.kernel.tables.machine import TableMachine
from certify.rules.incomplete import Incomplete
from certify.solvers import incomplete
from certify.solvers.ledger import Ledger
from certify.solvers.orders import banded_order, graph_of
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import solved

SIDES = ("lower", "upper")
models = ising_models(max_spins=9) | factor_models(max_variables=5, max_states=6, zeros=False)


def both_sides(model, order, kept, price=0.0, anchors=None):
    lower, upper = (check(model, Incomplete(side, order, kept, price, anchors), Budget()) for side in SIDES)
    return lower & upper


def solve_both(ledger, budget):
    """In ever longer turns, since neither side can settle the ledger alone."""
    for seconds in 0.02 * 2.0 ** np.arange(12):
        for solve in incomplete.solve_upper, incomplete.solve_lower:
            if budget.remaining > 0:
                solve(ledger, budget.within(seconds))


def random_choices(model, seed):
    random, n = np.random.default_rng(seed), bits_of(model.states).sum()
    return random.permutation(n), random.integers(-1, 2, n) * (seed % 2)


def grid(size, **options):
    model = certify.load(certify.generate("grid", size, seed=1, law="uniform", **options)).model
    return model, np.array(banded_order(graph_of(model)))


@settings(max_examples=150)
@given(models, st.integers(0, 999))
def test_truncated_passes_contain_log_z(document, seed):
    model, truth = certify.load(document).model, oracle.log_z(document)
    order, anchors = random_choices(model, seed)
    for kept, price in ((0, 0.0), (1, 0.0), (2, 0.0), (3, 0.0), (5, 0.05)):
        assert oracle.contains(both_sides(model, order, kept, price, anchors), truth)


@settings(max_examples=80)
@given(models, st.integers(0, 999))
def test_keeping_every_spin_is_exact(document, seed):
    model = certify.load(document).model
    order, anchors = random_choices(model, seed)
    bounds = both_sides(model, order, 15, anchors=anchors)
    assert oracle.contains(bounds, oracle.log_z(document))
    assert bounds.width < 1e-10 * (1 + np.abs(model.as_factors.values).sum())


@pytest.mark.parametrize("anchor", [-1, 0, 1])
def test_the_rounding_allowance_covers_a_message_of_any_size(anchor):
    for field in [0.0, *np.geomspace(1e-18, 1e3, 150)]:
        model = certify.load({"kind": "ising", "n": 1, "fields": [field]}).model
        bounds = both_sides(model, np.array([0]), 0, anchors=np.array([anchor]))
        assert oracle.contains(bounds, (2 * arb(field).cosh()).log())


def test_a_hub_with_more_tables_than_are_compared_at_a_time():
    couplings = np.linspace(-1, 1, 100)
    star = {"kind": "ising", "n": 101, "couplings": [[0, i + 1, w] for i, w in enumerate(couplings.tolist())]}
    truth = arb(2).log() + sum((2 * arb(w).cosh()).log() for w in couplings)
    model = certify.load(star).model
    assert oracle.contains(both_sides(model, np.arange(101), 6), truth)
    leaves_first = both_sides(model, np.arange(101)[::-1], 1)
    assert oracle.contains(leaves_first, truth)
    assert leaves_first.width < 1e-9


def test_the_width_falls_exponentially_however_the_spins_are_numbered():
    widths = {}
    for shuffle in (False, True):
        model, order = grid(24, coupling=1.0, shuffle=shuffle)
        widths[shuffle] = [both_sides(model, order, kept).width for kept in (4, 8, 12)]
        assert widths[shuffle][0] > 10 * widths[shuffle][1] > 100 * widths[shuffle][2] > 1e-4
    assert 1 / 3 < widths[True][2] / widths[False][2] < 3


def test_anchors_keep_the_lower_bound_above_the_anchored_state():
    model, order = grid(12, coupling=30.0)
    state = np.random.default_rng(0).choice([-1, 1], model.n)
    energy = model.fields @ state + model.couplings @ state[model.pairs].prod(axis=1)
    assert check(model, Incomplete("lower", order, 0, anchors=state), Budget()).lower >= energy - 1e-6


@pytest.mark.containment
@settings(max_examples=12)
@given(models)
def test_the_solver_is_sound(document):
    solved(document, solve_both, seconds=0.2)


@pytest.mark.parametrize("solve", [incomplete.solve_lower, incomplete.solve_upper])
def test_a_later_call_carries_on(solve):
    model, _ = grid(24, coupling=1.0, shuffle=True)
    ledger = Ledger(model, Budget(), width=0.5)
    solve(ledger, Budget().within(0.0))
    assert not ledger.settled
    for _ in range(2):
        solve_both(ledger, Budget().within(60))
    assert ledger.settled
    assert ledger.setbacks.rejections == []


def test_zeros_are_left_to_other_methods():
    model = certify.load({"kind": "factors", "states": [2, 2], "factors": [{"scope": [0, 1], "table": [0, 1, 2, 3]}]})
    ledger = Ledger(model.model, Budget())
    solve_both(ledger, Budget())
    assert ledger.proofs == ledger.setbacks.rejections == []
    with pytest.raises(Rejected, match="zeros"):
        check(model.model, Incomplete("upper", np.arange(2), 2), Budget())


@pytest.mark.parametrize(
    "damage",
    [
        {"order": np.arange(8)},
        {"order": np.arange(1, 10)},
        {"order": np.arange(-1, 8)},
        {"order": np.zeros(9, np.int64)},
        {"kept": -1},
        {"kept": 27},
        {"kept": 10**30},
        {"price": -1.0},
        {"price": math.nan},
        {"price": math.inf},
        {"anchors": np.zeros(8, np.int64)},
        {"anchors": np.full(9, 2)},
        {"anchors": np.full(9, -(2**63))},
    ],
    ids=str,
)
def test_a_damaged_witness_is_rejected(damage):
    model, order = grid(3)
    with pytest.raises(Rejected):
        check(model, replace(Incomplete("upper", order, 2), **damage), Budget())


def test_limits_on_memory_and_time_are_kept():
    model, order = grid(24)
    proof = Incomplete("upper", order, 20)
    with pytest.raises(TooLarge):
        check(model, proof, Budget(memory=1e6))
    goal, elimination = Goal(model, Budget()), proof.start(model.as_factors, Budget())
    machine = TableMachine(goal, elimination.registers, elimination.words)
    machine._goal.budget = replace_budget(goal.budget, deadline=0.0)
    with pytest.raises(OutOfTime):
        elimination.run(machine)


def test_a_certificate_verifies_to_the_same_bounds():
    instance = certify.load(certify.generate("potts", 6, states=3))
    ledger = Ledger(instance.model, Budget(), width=1e-3)
    solve_both(ledger, Budget().within(60))
    text = Certificate.of(instance, LogZ(ledger.proofs)).encode()
    again, found = certify.verify(instance, Certificate.decode(text)), ledger.bounds.printable()
    assert (again.lower, again.upper) == (found.lower, found.upper)
    assert ledger.settled
    with pytest.raises(InputError):
        Certificate.decode(text.replace(b'"side":"upper"', b'"side":"both"'))
