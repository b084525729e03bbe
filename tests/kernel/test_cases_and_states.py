"""The steps that take cases, change states and contract: with any arguments they reject, or keep the truth."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

import certify
from certify.errors import Rejected, TooLarge
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph
from certify.kernel.steps.cases import log_sum, product, split
from certify.kernel.steps.contraction import contract
from certify.kernel.steps.states import binary, prune, recode, settle
from certify.rules.bits import in_bits
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle

models = ising_models(max_spins=6) | factor_models(max_variables=4)
randoms = st.randoms(use_true_random=True)
NONE = np.empty(0, np.int64)
PAIR = FactorGraph.of_factors([3, 2], [((0, 1), np.arange(6.0))])


def solve(goal, sliced=NONE, threads=1):
    """Merge the tables in turn."""
    tables = len(Network.of(goal.model.as_factors, Budget()).scopes)
    merges = [t for k in range(1, tables) for t in (k, tables + k - 2 if k > 1 else 0)]
    contract(goal, np.array(merges, np.int64), sliced, 0, lambda _: threads)


def root(document):
    return Goal(certify.load(document).model, Budget())


def assert_exact(goal, document):
    assert oracle.contains(goal.bounds, oracle.log_z(document))
    assert goal.bounds.width <= 1e-9 * max(1, abs(goal.bounds.upper))


@given(models, st.integers(-1, 4), randoms)
def test_split_holds_whichever_cases_are_proved(document, variable, random):
    goal, skipped = root(document), random.choice((None, None, 0, 1))
    with suppress(Rejected):
        split(goal, variable, lambda state, case: state == skipped or solve(case))
    assert oracle.contains(goal.bounds, oracle.log_z(document))
    if skipped is None and 0 <= variable < goal.model.n:
        assert_exact(goal, document)


@given(models, randoms)
def test_product_holds_for_any_labels_even_if_they_change(document, random):
    goal = root(document)
    labels = np.array([random.choice((0, 0, 0, 1, 1, 2, -1)) for _ in range(goal.model.n)], np.int64)
    for each in labels, 0 * labels:
        with suppress(Rejected):
            product(goal, each, 2, lambda _, piece, each=each: (each.fill(1), solve(piece)))
    assert_exact(goal, document)


@given(models, st.sampled_from((-1, 0, 1, 50)), st.none() | st.integers(-1, 3))
def test_prune_and_settle_keep_z(document, rounds, mirror):
    goal = root(document)
    with suppress(Rejected):
        goal = prune(goal, rounds, mirror)
    solve(settled := settle(goal))
    assert np.all(settled.model.states > 1)
    assert_exact(goal, document)


@given(models, randoms)
def test_recode_keeps_z_or_rejects(document, random):
    goal = root(document)
    lists = [[*range(count), *random.choices(range(count), k=random.randint(0, 2))] for count in goal.model.states]
    origins = np.array([state for each in lists for state in random.sample(each, len(each))], np.int64)
    counts = np.array(list(map(len, lists)), np.int64)
    solve(recode(goal, counts, origins))
    assert_exact(goal, document)
    for damaged in (origins, counts) if len(counts) else ():
        damaged[random.randrange(len(damaged))] = random.choice((-1, 0, 1, 3, 2**62))
        with suppress(Rejected):
            solve(recode(again := root(document), counts, origins))
            assert_exact(again, document)


@given(factor_models(max_variables=4))
def test_bits_keep_z(document):
    for factor in document["factors"]:
        factor["table"] = [entry or 0.5 for entry in factor["table"]]
    solve(bits := in_bits(root(document)))
    assert np.all(bits.model.states == 2)
    assert_exact(bits, document)


@given(models, st.integers(-1, 5))
def test_contract_holds_for_any_number_of_threads(document, threads):
    goal = root(document)
    solve(goal, np.unique(goal.model.as_factors.scopes)[:2], threads)
    assert_exact(goal, document)


@pytest.mark.parametrize(
    ("take", "arguments", "reason"),
    [
        (split, (2, None), "does not exist"),
        (split, (True, None), "does not exist"),
        (product, ([0], 1, None), "entries"),
        (product, ([1, 1], 1, None), "out of range"),
        (product, ([0, 1], 2, None), "joins two pieces"),
        (prune, (0, 0), "two states"),
        (prune, (0, 1), "states reversed"),
        (recode, ([2, 2], [0, 1, 0, 1]), "drop a state"),
        (recode, ([3, 2], [0, 1, 1, 0, 1]), "every old state"),
        (recode, ([3, 2], [0, 1, 2, 0, 2]), "out of range"),
        (recode, ([3, 2], [0.0, 1, 2, 0, 1]), "out of range"),
        (recode, ([3, 2], [0, 1, 2, 0]), "entries"),
        (binary, (), "power of two"),
    ],
)
def test_arguments_that_do_not_fit_are_rejected(take, arguments, reason):
    with pytest.raises(Rejected, match=reason):
        take(Goal(PAIR, Budget()), *arguments)


def test_contract_demands_memory_whatever_the_rule_says():
    model = certify.load(certify.generate("sk", 16)).model
    with pytest.raises(TooLarge):
        solve(Goal(model, Budget(memory=32 * 2**16)))


def test_a_rule_cannot_choose_who_adds_up_the_slices():
    goal = Goal(FactorGraph.of_factors([2], [((0,), [0.0, 1.0])]), Budget())
    with ThreadPoolExecutor(1) as executor, pytest.raises(Rejected, match="executor"):
        goal.budget = replace(goal.budget, executor=executor)
    goal.budget = goal.budget.deeper()
    assert (goal.budget.depth, goal.budget.executor) == (1, None)


def test_recode_charges_for_its_logarithms():
    model = recode(Goal(FactorGraph.of_factors([1], []), Budget()), [3], [0, 0, 0]).model
    assert abs(arb(model.values[0]) + arb(3).log()) < model.slack


def test_holding_a_variable_charges_for_the_offset():
    """The offset loses 1e-9 to rounding when the first table joins it, and then cancels against the second."""
    model = FactorGraph.of_factors([2, 2], [((0,), [1e-9, -math.inf]), ((1,), [-1e9, -1e9])], offset=1e9)
    model, cases = replace(model, slack=0.0), []
    split(Goal(model, Budget()), 0, lambda _, case: cases.append(case.model))
    for held in cases[0], prune(Goal(model, Budget()), 1).model:
        assert 0 < abs(arb(held.offset) - arb(1e9) - arb(1e-9)) < held.slack


@given(st.lists(st.floats(-50, 50), min_size=1, max_size=5))
def test_a_sum_of_cases_is_rounded_outwards(logs):
    total = log_sum([ZERO, *(Bounds(log, log) for log in logs)])
    assert oracle.contains(total, sum(arb(log).exp() for log in logs).log())
