"""The rule `exact` and its two other passes, on random trees: every witness that fits must give the true answer."""

import dataclasses
import itertools
import math
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import certify
from certify.errors import OutOfTime, Rejected, TooLarge
from certify.kernel.arithmetic.elementary import LN2_HEAD, LN2_TAIL
from certify.kernel.bounds import ZERO
from certify.kernel.budget import Budget
from certify.kernel.contraction import tensors
from certify.kernel.contraction.network import Network
from certify.kernel.contraction.sums import LN2_DOUBT
from certify.kernel.goal import Goal
from certify.kernel.proof import check
from certify.kernel.questions.backward import marginals
from certify.kernel.questions.maximum import maximum
from certify.kernel.steps.states import prune
from certify.kernel.support import is_symmetric
from certify.rules.exact import Exact
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle

models = ising_models(max_spins=8) | factor_models()
randoms = st.randoms(use_true_random=True)


def ints(values=()):
    return np.array(values, np.int64)


def random_witness(model, random):
    graph = model.as_factors
    spins = np.flatnonzero(graph.states == 2).tolist()
    mirror = random.choice([None, *spins]) if is_symmetric(graph) else None
    rounds = random.choice((0, 1, 10))
    pruned = prune(Goal(graph, Budget()), rounds, mirror).model
    if pruned.offset == -math.inf:
        return Exact(ints(), ints(), 0, rounds, mirror)
    network = Network.of(pruned, Budget())
    tables = len(network.scopes)
    live, merges = list(range(tables)), []
    for result in range(tables, 2 * tables - 1):
        random.shuffle(live)
        merges += [live.pop(), live.pop()]
        live.append(result)
    in_use = np.flatnonzero(network.degrees).tolist()
    sliced = random.sample(in_use, min(len(in_use), random.choice((0, 0, 1, 3))))
    return Exact(ints(merges), ints(sliced), random.randint(0, len(merges) // 2), rounds, mirror)


def assert_exact(document, bounds):
    for number in (Fraction, oracle.as_written):
        assert oracle.contains(bounds, oracle.log_z(document, number))
    assert bounds.width <= 1e-9 * max(1, abs(bounds.upper))


def free_weights(instance, document):
    """The oracle's weights, keyed by the states of the model's own variables."""
    free = np.flatnonzero(instance.held < 0).tolist()
    return {tuple(state[v] for v in free): weight for state, weight in oracle.weights(document).items()}


def assert_marginals(document, proof, budget):
    instance = certify.load(document)
    weights, graph = free_weights(instance, document), instance.model.as_factors
    z = sum(weights.values(), arb(0))
    if z.is_zero():
        with pytest.raises(Rejected, match="Z is 0"):
            marginals(graph, proof, budget)
        return
    found = marginals(graph, proof, budget)
    assert_exact(document, found.log_z)
    singles = [(v,) for v in range(graph.n)]
    for scopes, enclosures in ((singles, found.states), ([scope for scope, _ in graph.factors], found.entries)):
        shares = []
        for scope in scopes:
            sums = dict.fromkeys(itertools.product(*(range(graph.states[v]) for v in scope)), arb(0))
            for state, weight in weights.items():
                sums[tuple(state[v] for v in scope)] += weight
            shares += [part / z for part in sums.values()]
        for share, lo, hi in zip(shares, enclosures.lo, enclosures.hi, strict=True):
            assert arb(lo) <= share
            assert hi == 1 or share <= arb(hi)
            assert hi - lo <= 1e-8 * hi + 1e-300


def assert_maximum(document, proof, budget):
    instance = certify.load(document)
    logs = {state: weight.log() for state, weight in free_weights(instance, document).items() if weight > 0}
    bounds, state = maximum(instance.model, proof, budget)
    if not logs:
        assert (bounds, state) == (ZERO, None)
        return
    assert all(value <= arb(bounds.upper) for value in logs.values())
    assert oracle.contains(bounds, logs[tuple(state.tolist())])
    assert bounds.width <= 1e-9 * max(1, abs(bounds.upper))


def assert_all_passes(document, random, budget):
    model = certify.load(document).model
    proof = random_witness(model, random)
    assert_exact(document, check(model, proof, budget))
    assert_marginals(document, proof, budget)
    assert_maximum(document, proof, budget)


@given(ising_models(max_spins=8), randoms)
def test_any_tree_gives_the_true_answers_for_spins(document, random):
    assert_all_passes(document, random, Budget())


@given(factor_models(), randoms)
def test_any_tree_gives_the_true_answers_for_tables(document, random):
    assert_all_passes(document, random, Budget())


@given(factor_models(), randoms)
def test_tables_from_1e_minus_300_to_1e300(document, random):
    for factor in document["factors"]:
        factor["table"] = [entry and random.choice((1e-300, 3e-150, 1.0, 1e300)) for entry in factor["table"]]
    assert_all_passes(document, random, Budget())


@given(factor_models(), randoms)
def test_symmetric_tables_with_any_number_of_states(document, random):
    for factor in document["factors"]:
        factor["table"] = list(map(max, factor["table"], reversed(factor["table"])))
    assert_all_passes(document, random, Budget())


@given(models, randoms)
def test_sums_in_several_blocks(document, random):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tensors, "BLOCK", 3)
        assert_all_passes(document, random, Budget())


@pytest.mark.parametrize("size", [1e4, 3e6, 1e12])
def test_a_frustrated_triangle_keeps_its_answer(size):
    document = {"kind": "ising", "n": 3, "couplings": [[0, 1, -size], [1, 2, -size], [0, 2, -size]]}
    model = certify.load(document).model
    assert_exact(document, check(model, random_witness(model, random.Random(0)), Budget()))


def test_the_two_parts_of_ln_2():
    assert abs(arb(2).log() - arb(LN2_HEAD) - arb(LN2_TAIL)) < LN2_DOUBT


@pytest.mark.parametrize(
    "pool", [ThreadPoolExecutor, lambda count: ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))]
)
def test_slices_run_on_an_executor(pool):
    document = certify.generate("sk", 6, field=0.5)
    model = certify.load(document).model
    proof = replace(random_witness(model, random.Random(0)), sliced=ints([1, 4]), shared=3)
    with pool(1) as executor:
        submit, tasks = executor.submit, []
        executor.submit = lambda *task: tasks.append(task) or submit(*task)
        budget = Budget(executor=executor)
        assert_exact(document, check(model, proof, budget))
        assert_marginals(document, proof, budget)
        assert_maximum(document, proof, budget)
    assert len(tasks) == 3 * 4


@given(models, randoms)
def test_a_damaged_witness_is_rejected_or_true(document, random):
    model = certify.load(document).model
    proof = random_witness(model, random)
    for name in ("merges", "sliced", "shared", "rounds", "mirror"):
        damage = random.choice((-1, 0, 1, 2, 5, 2**62))
        if name in ("merges", "sliced"):
            values, at = getattr(proof, name).tolist(), random.randint(0, len(getattr(proof, name)))
            damage = ints(values[:at] + [damage][: random.randint(0, 1)] + values[at + random.randint(0, 1) :])
        try:
            bounds = check(model, replace(proof, **{name: damage}), Budget())
        except Rejected:
            continue
        assert_exact(document, bounds)


CHAIN = {"kind": "ising", "n": 4, "couplings": [[0, 1, 1.0], [1, 2, 0.5]], "fields": [0.1, 0, 0.2, 0]}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"merges": ints([0, 2, 4, 3])}, "entries"),
        ({"merges": ints([0, 2, 4, 3, 5, 3])}, "distinct"),
        ({"merges": ints([0, 2, 4, 3, 5, -1])}, "distinct"),
        ({"merges": ints([0, 4, 2, 3, 5, 1])}, "before it is made"),
        ({"sliced": ints([1, 1])}, "distinct"),
        ({"sliced": ints([3])}, "in use"),
        ({"shared": 4}, "number of merges"),
        ({"mirror": 0}, "states reversed"),
        ({"mirror": 4}, "two states"),
    ],
)
def test_a_witness_that_does_not_fit_is_rejected(change, reason):
    model, proof = certify.load(CHAIN).model, Exact(ints([0, 2, 4, 3, 5, 1]), ints())
    assert_exact(CHAIN, check(model, proof, Budget()))
    with pytest.raises(Rejected, match=reason):
        check(model, replace(proof, **change), Budget())


def test_a_witness_cannot_demand_any_memory_work_or_time():
    model = certify.load(certify.generate("sk", 48, field=0.5)).model
    proof = replace(random_witness(model, random.Random(0)), shared=0)
    with pytest.raises(TooLarge, match="GB"):
        check(model, proof, Budget())
    with pytest.raises(TooLarge, match="operations"):
        check(model, replace(proof, sliced=np.arange(48)), Budget())
    small = certify.load(certify.generate("sk", 20, field=0.5)).model
    with pytest.raises(OutOfTime):
        check(small, replace(random_witness(small, random.Random(0)), sliced=np.arange(20)), Budget().within(0.1))


@given(randoms, st.sampled_from((0, 250, 505, 512, 1020, 5000)), st.sampled_from((1, 3, 70)))
def test_a_merge_has_no_more_error_than_its_count_of_roundings(random, spread, terms):
    def table(variables, shape):
        size = math.prod(shape)
        values = np.array([random.choice((0, 1, 1, 1)) * random.uniform(0.5, 1) for _ in range(size)])
        exponents = ints([random.choice((-spread, spread, random.randint(-spread, spread))) for _ in range(size)])
        return tensors.centred(tensors.wide(variables, values.reshape(shape), exponents.reshape(shape), 0))

    def rationals(tensor):
        tensor = tensors.widened(tensor)
        return np.frompyfunc(lambda m, e: m and Fraction(m) * Fraction(2) ** e, 2, 1)(tensor.values, tensor.exponent)

    a, b = table([0, 1], (3, terms)), table([1, 2], (terms, 2))
    with np.errstate(all="raise"):
        result = tensors.contracted(a, b, [1], Budget()).transposed([0, 2])
    exact = np.frompyfunc(Fraction, 1, 1)(rationals(a)) @ np.frompyfunc(Fraction, 1, 1)(rationals(b))
    unit = Fraction(1, 2**53)
    assert np.all(exact * (1 - unit) ** result.roundings <= rationals(result))
    assert np.all(rationals(result) <= exact * (1 + unit) ** result.roundings)


def test_roundings_that_all_go_one_way_are_covered():
    """The same few roundings, made in each of many identical components, add up far beyond those of the last step."""
    n, table = 2000, [math.log(0.3), math.log(0.7)]
    model = certify.load(
        {"kind": "factors", "states": [2] * n, "factors": [{"scope": [v], "log_table": table} for v in range(n)]}
    ).model
    merges = [t for v in range(n) for t in (v, n + v)] + list(range(2 * n, 4 * n - 2))
    bare = dataclasses.replace(model, slack=0.0)  # the slack would hide a miss
    bounds = check(bare, Exact(ints(merges), ints()), Budget())
    assert oracle.contains(bounds, n * sum(arb(entry).exp() for entry in table).log())
    assert bounds.width < 1e-10
