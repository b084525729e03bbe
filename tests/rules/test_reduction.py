import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.certificate import Certificate
from certify.errors import Rejected
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.proof import check
from certify.kernel.questions.log_z import LogZ
from certify.rules import programs
from certify.rules.decimate import Decimate
from certify.rules.reduce import Reduce
from certify.rules.structured import Structured
from certify.rules.twin import Twin
from certify.solvers import mean_field, peeling, reduction
from certify.solvers.ledger import Ledger
from certify.testing.strategies import factor_models, ising_models
from tests.rules.memory import assert_demands_what_it_takes
from tests.support import oracle
from tests.support.solving import solved

MODELS = ising_models(max_spins=9) | factor_models(max_variables=6)


def to_the_end(n):
    return Reduce(np.arange(n), [])


def assert_exact(bounds, document):
    assert oracle.contains(bounds, oracle.log_z(document))
    assert bounds.width <= 1e-8 * max(1, abs(bounds.upper))


def exactly(ledger, budget):
    ledger.submit("exact", to_the_end(ledger.model.n))


@pytest.mark.containment
@settings(max_examples=50)
@given(MODELS)
def test_the_reduced_model_has_the_same_z(document):
    ledger = solved(document, lambda ledger, budget: exactly(reduction.reduced(ledger, budget), budget), seconds=60)
    assert_exact(ledger.bounds, document)


@pytest.mark.containment
@settings(max_examples=100)
@given(MODELS)
def test_summing_out_links_in_short_batches_keeps_z(document):
    with pytest.MonkeyPatch.context() as patch:
        for module, name, value in (peeling, "LONG", 0), (reduction, "LONG", 0), (peeling, "BATCH", 1):
            patch.setattr(module, name, value)
        ledger = solved(document, lambda ledger, budget: exactly(reduction.reduced(ledger, budget), budget), seconds=60)
    assert_exact(ledger.bounds, document)


def shuffled_tree(shape, n):
    random, children = np.random.default_rng(0), np.arange(1, n)
    parents = {"chain": children - 1, "bush": random.integers(children), "comb": (children - 1) // 2 * 2}[shape]
    return random.permutation(n)[np.column_stack((parents, children))]


@pytest.mark.parametrize("shape", ["chain", "bush", "comb"])
@pytest.mark.parametrize("table", [[[2, 1], [1, 2]], [[1, 2, 0], [0, 1, 2], [2, 0, 1]]])
def test_a_long_tree_is_exact_in_any_numbering(shape, table):
    """Every row adds up to 3. The chain takes more than one batch of steps."""
    n, states = programs.BATCH + 1000, len(table)
    with np.errstate(divide="ignore"):
        values = np.tile(np.log(table).ravel(), n - 1)
    model = FactorGraph.of_logs(np.full(n, states), np.full(n - 1, 2), shuffled_tree(shape, n).ravel(), values)
    ledger = Ledger(model.as_ising or model, Budget())
    assert reduction.reduced(ledger, Budget()).model.n == 0
    row = 1 + oracle.ball(float(np.log(2))).exp()
    assert oracle.contains(ledger.bounds, oracle.ball(states).log() + (n - 1) * row.log())
    assert ledger.bounds.width < 1e-11 * n


def test_long_reductions_demand_the_memory_that_they_take():
    n = 20_000
    chain = Ising.of_terms(n, [(k, k + 1) for k in range(n - 1)], np.ones(n - 1), range(n), np.ones(n))
    assert_demands_what_it_takes(chain, to_the_end(n))
    assert_demands_what_it_takes(chain, Decimate([np.arange(0, n, 2)], []))


@given(MODELS, st.randoms(use_true_random=True))
def test_any_variables_can_be_summed_out_first(document, random):
    model = certify.load(document).model
    order = np.array(random.sample(range(model.n), random.randint(0, model.n)), np.int64)
    assert_exact(check(model, Reduce(order, [to_the_end(model.n - len(order))]), Budget()), document)


@settings(max_examples=100)
@given(ising_models(max_spins=7), st.lists(st.lists(st.integers(-1, 5), max_size=2), max_size=2))
def test_any_rounds_are_rejected_or_exact(document, rounds):
    model = certify.load(document).model
    proof = Decimate([np.array(spins, np.int64) for spins in rounds], [to_the_end(model.n - sum(map(len, rounds)))])
    with contextlib.suppress(Rejected):
        assert_exact(check(model, proof, Budget()), document)


@pytest.mark.containment
@given(ising_models(max_spins=8))
def test_holding_a_spin_keeps_z(document):
    assert_exact(solved(document, lambda ledger, budget: exactly(reduction.mirrored(ledger), budget)).bounds, document)


@pytest.mark.parametrize("coupling", [0.1, 0.3, 0.7, 1.1, 1000.1])
def test_rounding_that_piles_up_along_a_chain_is_charged(coupling):
    n, none = 3000, np.empty(0, np.int64)
    chain = Ising.of_terms(n, [(k, k + 1) for k in range(n - 1)], [coupling] * (n - 1))
    truth = oracle.ball(2).log() + (n - 1) * (2 * oracle.ball(coupling).cosh()).log()
    for proof in to_the_end(n), Structured(np.arange(n), none, none, none, none):
        assert oracle.contains(check(chain, proof, Budget()), truth)


@pytest.mark.containment
def test_holding_a_spin_gains_ln_2_for_a_ferromagnet():
    document = {"kind": "ising", "n": 3, "couplings": [[0, 1, 20], [1, 2, 20], [0, 2, 20]]}
    ledger = solved(document, lambda ledger, budget: mean_field.solve(reduction.mirrored(ledger), budget))
    assert ledger.bounds.lower == pytest.approx(60 + math.log(2))


@pytest.mark.parametrize(
    ("field", "proof", "reason"),
    [
        (0.0, Twin(4, to_the_end(3)), "below 4"),
        (0.0, Twin(-1, to_the_end(3)), "below 4"),
        (1e-300, Twin(0, to_the_end(3)), "without fields"),
        (1e-300, Decimate([np.array([0])], []), "at most 3 legs"),
        (0.0, Decimate([np.array([0, 1])], []), "neighbours"),
        (0.0, Decimate([np.array([], np.int64)], []), "name a spin"),
        (0.0, Reduce(np.array([1, 1]), []), "distinct"),
        (0.0, Reduce(np.array([4]), []), "distinct"),
    ],
)
def test_a_step_that_does_not_apply_is_rejected(field, proof, reason):
    model = certify.load(certify.generate("sk", 4) | {"fields": [field, 0, 0, 0]}).model
    with pytest.raises(Rejected, match=reason):
        check(model, proof, Budget())


def test_a_cubic_graph_loses_two_fifths_of_its_spins_and_the_certificate_survives_a_file():
    instance = certify.load(certify.generate("regular", 90, degree=3))
    ledger = Ledger(instance.model, Budget())
    inner = reduction.mirrored(reduction.reduced(ledger, Budget()))
    assert inner.model.n < 55
    mean_field.solve(inner, Budget())
    certificate = Certificate.decode(Certificate.of(instance, LogZ(ledger.proofs)).encode())
    assert certificate.check(instance, Budget()) == ledger.bounds.printable()


def test_private_variables_of_pairs_leave_an_ising_model():
    table = np.arange(1, 13).tolist()
    factors = [{"scope": [k, (k + 1) % 5, 5 + k], "table": table} for k in range(5)]
    factors += [{"scope": [k, (k + 2) % 5], "table": [1, 2, 3, 4]} for k in range(5)]
    model = certify.load({"kind": "factors", "states": [2] * 5 + [3] * 5, "factors": factors}).model
    assert reduction.reduced(Ledger(model, Budget()), Budget()).model.as_ising.n == 5


def test_a_reduction_that_does_not_fit_in_memory_is_left_out():
    ledger = Ledger(certify.load(certify.generate("potts", 2) | {"states": [3] * 6}).model, Budget())
    assert reduction.reduced(ledger, Budget(memory=1)) is ledger
    assert reduction.reduced(Ledger(ledger.model, Budget()), Budget()).model.n < 6


def test_a_model_whose_whole_reduction_cannot_be_checked_is_left_as_it_is():
    chain = {"kind": "factors", "states": [3, 3], "factors": [{"scope": [0, 1], "table": list(range(1, 10))}]}
    ledger = Ledger(certify.load(chain).model, Budget(memory=1))
    assert reduction.reduced(ledger, Budget()) is ledger
    assert "exact" in ledger.setbacks.shortfalls
