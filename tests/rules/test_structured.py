import contextlib
import math

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.errors import OutOfTime, Rejected, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.rules.structured import Structured
from certify.solvers import mean_field, structured
from certify.solvers.structured.ascent import LawAscent
from certify.solvers.structured.planning import LawPlanner, LawStyle
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import solved

MODELS = ising_models(max_spins=8) | factor_models(max_variables=6)
SEEDS = st.integers(0, 2**32)


def random_proof(model, random, share=0.6):
    """Any order, any contexts, any laws."""
    order = random.permutation(model.n)
    later = {v: [u for u in order[k + 1 :] if model.states[u] > 1] for k, v in enumerate(order)}
    averaged = [v for v in random.permutation(model.n) if random.random() < share]
    contexts = [random.permutation(later[v])[: random.integers(3)].astype(int) for v in averaged]
    lengths = [model.states[v] for v, c in zip(averaged, contexts, strict=True) for _ in range(model.states[c].prod())]
    laws = np.concatenate([[], *(random.dirichlet(np.full(length, 0.3)) for length in lengths)])
    fields = averaged, [len(context) for context in contexts], [u for context in contexts for u in context]
    shares = mean_field.shares_of(laws, np.array(lengths, np.int64))
    return Structured(order, *(np.array(field, np.int64) for field in fields), shares)


def optimised(model, width, seed=0):
    graph, uniform = model.as_factors, np.repeat(1 / model.states, model.states)
    plan = LawPlanner(graph).plan(uniform, width, LawStyle(), np.random.default_rng(seed), Budget())
    ascent = LawAscent(graph, plan, uniform, Budget())
    ascent.climb(1e-9, Budget())
    return ascent


@settings(max_examples=100)
@given(MODELS, SEEDS)
def test_any_laws_give_a_true_bound(document, seed):
    model = certify.load(document).model
    bounds = check(model, random_proof(model, np.random.default_rng(seed)), Budget())
    assert oracle.contains(bounds, oracle.log_z(document))


@given(MODELS, SEEDS)
def test_nothing_is_lost_if_nothing_is_averaged(document, seed):
    model, truth = certify.load(document).model, oracle.log_z(document)
    bounds = check(model, random_proof(model, np.random.default_rng(seed), share=0), Budget())
    assert oracle.contains(bounds, truth)
    assert bounds.lower == pytest.approx(float(truth), rel=1e-9, abs=1e-8)


@pytest.mark.containment
@given(MODELS, st.integers(0, 3))
def test_the_solver_is_true_at_widths_that_force_averages(document, width):
    def solve(ledger, budget):
        with contextlib.suppress(OutOfTime):
            structured.solve(ledger, budget, width)

    solved(document, solve, seconds=0.05, required=oracle.log_z(document) != -math.inf)


@given(ising_models(max_spins=8, min_spins=1) | factor_models(max_variables=6).filter(lambda d: d["states"]), SEEDS)
def test_optimised_laws_are_true_and_the_checker_agrees_with_the_solver(document, seed):
    model = certify.load(document).model
    ascent = optimised(model, seed % 4, seed)
    bounds = check(model, ascent.proof(), Budget())
    assert oracle.contains(bounds, oracle.log_z(document))
    assert bounds.lower == pytest.approx(ascent.value + model.as_factors.offset, rel=1e-7, abs=1e-6)


def test_wider_tables_close_the_gap_and_keep_to_their_width():
    document = certify.generate("regular", 14, seed=1, degree=5, coupling=0.4, field=0.2)
    model = certify.load(document).model
    ascents = [optimised(model, width) for width in (0, 3, 14)]
    gaps = [float(oracle.log_z(document)) - check(model, ascent.proof(), Budget()).lower for ascent in ascents]
    assert gaps[0] / 2 > gaps[1] > 1e-6 > gaps[2] > 0
    assert np.diff(ascents[1].program.table_starts).max() <= 2**3


@settings(max_examples=150)
@given(MODELS, SEEDS, st.sampled_from(Structured.__struct_fields__))
def test_a_damaged_witness_is_rejected_or_true(document, seed, name):
    model, random = certify.load(document).model, np.random.default_rng(seed)
    proof = random_proof(model, random)
    field = getattr(proof, name).tolist()
    at = random.integers(len(field) + 1)
    field[at : at + random.choice([0, 1, 1, 1])] = [random.choice([-1, 0, 1, 2, 3, model.n, 2**44, 2**62])][: seed % 5]
    with contextlib.suppress(Rejected):
        bounds = check(model, msgspec.structs.replace(proof, **{name: np.array(field, np.int64)}), Budget())
        assert oracle.contains(bounds, oracle.log_z(document))


@pytest.mark.parametrize("context", [[0], [1], [2, 2], [3], [-1]])
def test_a_context_must_hold_distinct_later_variables(context):
    model = certify.load(certify.generate("sk", 3)).model
    proof = Structured(np.arange(3), np.array([1]), np.array([len(context)]), np.array(context), np.full(8, 2**43))
    with pytest.raises(Rejected, match="distinct later"):
        check(model, proof, Budget())


def test_tables_beyond_the_memory_are_refused():
    none = np.empty(0, np.int64)
    with pytest.raises(TooLarge):
        check(certify.load(certify.generate("sk", 40)).model, Structured(np.arange(40), *[none] * 4), Budget())
    with pytest.raises(Rejected, match="too large"):
        check(certify.load(certify.generate("sk", 70)).model, Structured(np.arange(70), *[none] * 4), Budget(math.inf))
