"""An error that was charged once is carried to the end, and errors that real data seldom show are charged too."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

from certify.errors import Rejected
from certify.kernel.arithmetic import floats
from certify.kernel.arithmetic.intervals import Interval, product
from certify.kernel.bounds import ZERO, Bounds
from certify.kernel.budget import Budget
from certify.kernel.contraction import sums, tensors
from certify.kernel.contraction.network import Network
from certify.kernel.contraction.tensors import Tensor
from certify.kernel.goal import ABOVE, Goal
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.model.penalties import Enclosure, Pruned
from certify.kernel.model.problem import Problem
from certify.kernel.paper_steps.convexity import ends_of
from certify.kernel.proof import check_all
from certify.kernel.questions import backward
from certify.kernel.questions.lone import lone_laws
from certify.kernel.questions.map import log_weight, sharpened
from certify.kernel.questions.marginals import shares
from certify.kernel.questions.maximum import maximum
from certify.kernel.questions.observations import HIDDEN, log_weights, rough_log_weights
from certify.kernel.questions.tail import Tail
from certify.kernel.steps.basic import mean_of_tables
from certify.kernel.steps.local import MOST_TIPS, recouple
from certify.kernel.steps.symmetry import count, mirror
from certify.kernel.tables.chain import Chain
from tests.support import stored

HUGE = 2.0**60
SPINS = Ising.of_terms(2, [(0, 1)], [0.5], slack=1.0)
TABLES = FactorGraph.of_factors([3, 2], [((0, 1), np.arange(6.0))], slack=1.0)
FIRST = np.array([0])
SWEEP = stored.FOLDER / "accepted" / "grid.boundary.json"


def holds(interval, value):
    return Fraction(float(interval.lo)) <= value <= Fraction(float(interval.hi))


@pytest.mark.parametrize("model", [SPINS, SPINS.as_factors, TABLES], ids=["spins", "their tables", "tables"])
def test_every_view_of_a_model_keeps_its_slack(model):
    tilted = Tail("linear", "at_least", 0.0, np.ones(2), 0.5).tilted(Problem(model))
    for view in (model.as_ising or model, model.as_factors, model.conditioned(FIRST, FIRST), tilted):
        assert view.slack >= 1
    assert model.scaled(-3.0).slack >= 3
    row = np.array([[0, 1]])
    for bounds in (log_weight(model, row[0]), log_weights(model, row), rough_log_weights(model, row)):
        assert bounds.width >= 2


def test_the_largest_weight_and_the_marginals_allow_for_the_slack():
    instance, best, _ = stored.verified(stored.FOLDER / "accepted" / "potts.map-tree.json")
    unsure = replace(instance.model, slack=0.01)
    assert maximum(unsure, best.tree, Budget())[0].width >= 0.02
    entries = backward.marginals(unsure, best.tree, Budget()).entries
    assert np.all(entries.hi >= np.minimum(1, entries.lo * math.exp(0.04)))


def test_tables_that_lose_an_entry_on_becoming_spins():
    spins = FactorGraph.of_factors([2], [((0,), [50.0, HUGE])]).as_ising
    assert abs(Fraction(spins.offset) - Fraction(spins.fields[0]) - 50) <= spins.slack
    spins = FactorGraph.of_factors([2, 2], [((0, 1), [50.0, HUGE, -HUGE, 0.0])]).as_ising
    energy = sum(map(Fraction, (spins.offset, *spins.couplings, *-spins.fields)))
    assert abs(energy - 50) <= spins.slack


@pytest.mark.parametrize("form", ["as_ising", "as_factors"])
def test_the_rounding_of_a_product_with_beta(form):
    scaled = getattr(Ising.of_terms(0, constants=[3.0]), form).scaled(0.1)
    assert abs(Fraction(scaled.offset) - Fraction(3, 10)) <= scaled.slack


@pytest.mark.parametrize("sign", [1, -1])
def test_sums_that_lose_a_term(sign):
    terms = sign * np.array([HUGE, 50.0, -HUGE])
    assert holds(Interval.of(terms).sum(), sign * 50)
    assert holds(product(terms, np.ones(3)), sign * 50)
    assert holds(mean_of_tables(FactorGraph.of_factors([3], [((0,), terms[[1, 0, 2]])])), Fraction(sign * 50, 3))
    assert holds(mean_of_tables(FactorGraph.of_factors([3], [((0,), terms)])), Fraction(sign * 50, 3))


def test_a_sum_of_intervals_holds_both_ends():
    total = Interval(np.array([-1.0, 2.0]), np.array([3.0, 5.0])).sum()
    assert holds(total, 1)
    assert holds(total, 8)


@pytest.mark.parametrize("a", [(1, 2), (-2, -1), (-3, 2), (-2, 3)])
@pytest.mark.parametrize("b", [(5, 7), (-7, -5)])
def test_each_corner_of_a_product_or_quotient_counts(a, b):
    x, y = (Interval(*np.array(ends, float)) for ends in (a, b))
    assert all(holds(x * y, p * q) and holds(x / y, Fraction(p, q)) for p in a for q in b)


def test_a_step_outward_passes_a_number_that_was_flushed_to_zero():
    assert floats.up(0.0) >= floats.TINY
    assert floats.up(np.zeros(1))[0] >= floats.TINY
    assert floats.magnitude(np.zeros(100)) >= 100 * floats.TINY
    assert floats.rounding_error(np.zeros(100), 3) >= 300 * floats.TINY
    assert product(np.zeros(100), np.ones(100)).hi >= 100 * floats.TINY


@pytest.mark.parametrize("roundings", [1, 3, 7, 1000, 3**20, 2**50])
def test_gamma_is_never_rounded_down(roundings):
    assert floats.gamma(roundings) >= Fraction(roundings, 2**53 - roundings)


def test_a_model_without_weight_says_nothing_about_a_larger_one():
    below = Goal(SPINS, Budget())._then(SPINS, Bounds(lower=0.0))
    below._close(ZERO)
    assert below.bounds == Bounds()
    below._close(Bounds(upper=0.0))
    above = Goal(SPINS, Budget())._then(SPINS, ABOVE)
    above._close(ZERO)
    assert above.bounds == ZERO


def test_a_mirror_charges_the_fields_that_it_adds_up():
    assert mirror(Goal(replace(SPINS, offset=HUGE), Budget()), 0).model.slack >= math.log(2)


@pytest.mark.parametrize(
    ("couplings", "fields", "change"),
    [([1.0, 1.0, 4.0], [0, 0, 0], 3), ([1.0, 1.0, 0.0], [0, 0, 0], 1), ([1.0, 1.0, 1.0], [0, 0, 2], 2)],
)
def test_counting_charges_what_is_not_exchangeable(couplings, fields, change):
    model = Ising.of_terms(3, [(0, 1), (0, 2), (1, 2)], couplings, range(3), fields)
    assert count(Goal(model, Budget()), np.zeros(3, np.int64)).model.slack >= change


def in_each_form(roundings):
    narrow = Tensor([0], np.array([1.0, 3.0]), 0, 2, roundings)
    return narrow, tensors.widened(narrow), tensors.wide([0], np.ones(2), np.array([0, 5000]), roundings)


@pytest.mark.parametrize("a", in_each_form(100))
@pytest.mark.parametrize("b", in_each_form(1000))
def test_every_operation_on_tensors_keeps_count_of_roundings(a, b):
    assert tensors.contracted(a, b, [0], Budget()).roundings >= 1102
    assert min(tensors.added(a, b).roundings, tensors.added(b, a).roundings) > 1000
    assert {t.roundings for t in (tensors.centred(a), tensors.widened(a), a.transposed([0]), a.at({0: 1}))} == {100}


@pytest.mark.parametrize("spread", [1.0, 5000.0, 1e12 / 3])
def test_the_roundings_of_a_contraction_reach_its_bounds(spread):
    network = Network.of(FactorGraph.of_factors([2], [((0,), [0.3, spread])]), Budget())
    flat = sums.weights(network)
    for value, exponent, energy in zip(flat.values, flat.exponent.tolist(), network.graph.values.tolist(), strict=True):
        error = arb(value).log() + exponent * arb(2).log() - energy
        assert abs(error) <= floats.gamma(flat.roundings) + sums.energy_error(network)
    leaves = sums.leaves(network, flat)
    assert leaves[0].roundings == backward._end_to_end(network, leaves).roundings == flat.roundings
    width = sums.log_of_total(network, Tensor((), np.array(1.0), 0, 0, 2**40)).width
    assert width >= 2 * (2**40 * floats.UNIT + sums.energy_error(network))


@pytest.mark.parametrize("table", [[0.1, -600.3, 3.7], [1 / 3, -700.1, -350.7], [0.0, -720.0, -2000.0]])
def test_the_law_of_a_lone_variable(table):
    found = lone_laws(FactorGraph.of_factors([3], [((0,), table)]), np.array([True]))
    weights = [arb(energy).exp() for energy in table]
    for lo, weight, hi in zip(found.lo, weights, found.hi, strict=True):
        assert lo <= (weight / sum(weights)).mid() <= hi  # a ball around nearly 1 would reach past 1


def test_shares_hold_at_every_corner_of_wide_bounds():
    found = shares([Bounds(0.0, 1.0), Bounds(-2.0, 0.5)])
    for x in (0.0, 1.0):
        for y in (-2.0, 0.5):
            share = 1 / (1 + arb(y - x).exp())
            assert float(found.lo[0]) <= share <= float(found.hi[0])
            assert float(found.lo[1]) <= 1 - share <= float(found.hi[1])


@pytest.mark.parametrize("sign", [1, -1])
def test_observed_spins_whose_pull_loses_a_term(sign):
    model = Ising.of_terms(4, [(0, 1), (0, 2), (0, 3)], sign * np.array([HUGE, 100.0, -HUGE]))
    bounds = log_weights(model, np.array([[HIDDEN, 1, 1, 1]]))
    assert bounds.lower <= 100 <= bounds.upper


def test_whole_steps_allow_for_the_slack():
    """The energies are ±5, each give or take 1. One state may be known to weigh −5 while the other weighs 6."""
    assert sharpened(Ising.of_terms(2, [(0, 1)], [5.0], slack=1.0), Bounds(-5.0, -5.0), 10.0) >= 6


@pytest.mark.parametrize("model", [SPINS, TABLES], ids=["spins", "tables"])
def test_the_ends_of_a_blend_charge_their_rounding(model):
    shift = np.full(3 if model is SPINS else 6, HUGE)
    assert all(end.slack >= 0.5 for end in ends_of(replace(model, slack=0.0), 0.5, shift))


def test_an_enclosure_passes_on_its_slack_and_its_widths():
    layout = FactorGraph.of_factors([2], [((0,), [0.0, -3.0])])
    entries, level = Interval(np.array([0.0, -5.0]), np.array([0.0, -1.0])), Interval.around(0.0, 100.0)
    kept = (enclosure := Enclosure(layout, entries, level, 10.0)).above(-2.0)
    assert kept.values[1] == -3  # it may be above the floor
    assert kept.slack >= 12
    assert Pruned(kept, kept, level).lifted(kept).slack >= 112
    assert enclosure._depth(np.array([1])) >= 5 + 2 * 10 + math.log(2)


def test_a_sweep_charges_its_distances_to_both_bounds(monkeypatch):
    (instance, statement, fine), rescale = stored.verified(SWEEP), Chain.rescale
    monkeypatch.setattr(Chain, "rescale", lambda chain: rescale(chain) + 1e-4)
    coarse = statement.check(instance, Budget())
    assert coarse.lower < fine.lower - 1e-4
    assert coarse.upper > fine.upper + 1e-4


@pytest.mark.parametrize("tips", [np.array([1]), np.empty((0, 1), np.int64), np.ones((MOST_TIPS + 1, 1), np.int64)])
def test_a_group_has_few_tips_and_at_least_one(tips):
    with pytest.raises(Rejected, match="a group needs"):
        recouple(Goal(SPINS, Budget()), tips, np.empty(0), FIRST[:0], np.empty(0), True)


def test_printed_answers_are_a_step_wider_than_what_was_proved():
    """So that their shortest decimals are bounds too."""
    instance, statement, answer = stored.verified(SWEEP)
    proved = check_all(instance.model, statement.proofs, Budget())
    assert answer.lower < proved.lower <= proved.upper < answer.upper
