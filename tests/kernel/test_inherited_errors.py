"""Errors that are handed from one part of the kernel to the next, and errors and guards that real data seldom show."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

import certify
from certify.errors import InputError, Rejected
from certify.kernel.arguments import reals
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
from certify.kernel.model.terms import scaling_slack
from certify.kernel.paper_steps.convexity import ends_of
from certify.kernel.proof import check, check_all
from certify.kernel.questions import backward
from certify.kernel.questions.lone import lone_laws
from certify.kernel.questions.map import Map, log_weight, sharpened
from certify.kernel.questions.marginals import shares
from certify.kernel.questions.maximum import maximum
from certify.kernel.questions.observations import HIDDEN, log_weights, rough_log_weights
from certify.kernel.questions.sweep import Sweep
from certify.kernel.questions.tail import Tail
from certify.kernel.steps.basic import mean_of_tables
from certify.kernel.steps.local import MOST_TIPS, recouple
from certify.kernel.steps.squares import two_point_sums
from certify.kernel.steps.states import recode
from certify.kernel.steps.symmetry import _log_factorials, count, mirror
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


@pytest.mark.parametrize("pivot", [0.1, 1.0, 4.0])
@pytest.mark.parametrize("touching", [0.01, 0.5, 2.0, 20.0])
def test_a_two_point_sum_is_bounded_wherever_it_is_touched(pivot, touching):
    bound, root = float(two_point_sums(Interval.of(pivot), Interval.of(touching)).hi), arb(pivot).sqrt()
    for s in np.linspace(0, 3, 31):
        assert sum((-((x * root + s) ** 2) / 2).exp() for x in (-1, 1)).log() <= bound


def test_repeated_terms_that_lose_one_of_them():
    terms = [HUGE, 50.0, -HUGE]
    assert Ising.of_terms(2, [(0, 1)] * 3, terms).slack >= 50
    assert Ising.of_terms(1, sites=[0] * 3, fields=terms).slack >= 50


def test_a_magnitude_that_loses_every_small_term():
    sizes = np.append(np.ones(8), np.full(120, floats.UNIT))  # NumPy keeps eight running sums
    assert floats.magnitude(sizes) >= 8 + Fraction(120, 2**53)


def test_the_error_of_many_roundings_grows_with_them():
    assert floats.rounding_error(1.0, 1000) >= 1000 * floats.UNIT


@pytest.mark.parametrize("ends", [(-1.0, 3.0), (-3.0, 1.0)])
def test_the_largest_size_may_be_at_either_end(ends):
    assert Interval(*np.array(ends)).largest == 3


@pytest.mark.parametrize("ends", [(-1.0, 3.0), (-3.0, 1.0)])
def test_a_divisor_that_holds_zero_gives_no_number(ends):
    assert np.isnan((1 / Interval(*np.array(ends))).hi)


def test_log_factorials_after_many_additions():
    found = _log_factorials(20_000)
    assert all(float(found.lo[k]) <= arb(k + 1).lgamma() <= float(found.hi[k]) for k in range(500, 20_001, 500))


@pytest.mark.parametrize("part", ["total", "outsides"])
def test_the_roundings_of_both_passes_reach_the_marginals(monkeypatch, part):
    instance, best, _ = stored.verified(stored.FOLDER / "accepted" / "potts.map-tree.json")
    passes = backward._outsides

    def much_rounded(*arguments):
        total, outsides = passes(*arguments)
        if part == "total":
            return replace(total, roundings=2**40), outsides
        return total, {number: replace(t, roundings=2**40) for number, t in outsides.items()}

    monkeypatch.setattr(backward, "_outsides", much_rounded)
    entries = backward.marginals(instance.model, best.tree, Budget()).entries
    assert np.all(entries.hi >= np.minimum(1, entries.lo * (1 + 2**40 * floats.UNIT)))


def test_the_slack_of_the_terms_as_written_is_scaled_with_them():
    written = certify.load({"kind": "ising", "n": 2, "couplings": [[0, 1, 1e9]]}).base.written
    assert Enclosure.of(replace(written, slack=1.0).scaled(-3.0), np.array([-1, -1])).slack >= 3


def test_the_mean_energy_over_a_range_of_beta_allows_for_the_slack():
    sweep = Sweep(betas=np.ones(1), knots=np.ones(1), proofs=[[]])
    assert holds(sweep.conclude(Problem(SPINS), [Bounds()]).knots.energies, Fraction(3, 2))


def test_recoding_needs_a_count_for_each_variable():
    with pytest.raises(Rejected, match="`counts` has 1 entries"):
        recode(Goal(SPINS, Budget()), np.array([2]), np.arange(2))


@pytest.mark.parametrize("shape", [(2,), (3, 1), (2, 0), (2, 1, 1)])
def test_a_basis_must_fit_its_matrix(shape):
    (chain := Chain([0])).insert(0, [], [])
    with pytest.raises(Rejected, match="basis"):
        chain.emit_left(lambda _: np.ones(shape))


@pytest.mark.parametrize("move", ["emit_left", "absorb_right", "insert"])
def test_every_move_of_a_chain_is_charged(monkeypatch, move):
    (instance, statement, fine), exact = stored.verified(SWEEP), getattr(Chain, move)
    monkeypatch.setattr(Chain, move, lambda *arguments: exact(*arguments) + 1e-4)
    assert statement.check(instance, Budget()).upper > fine.upper + 1e-5


def test_a_sweep_that_may_have_lost_all_of_z_has_no_lower_bound(monkeypatch):
    (instance, statement, _), rescale = stored.verified(SWEEP), Chain.rescale
    monkeypatch.setattr(Chain, "rescale", lambda chain: rescale(chain) + 10.0)
    assert check(instance.model, statement.proofs[0], Budget()).lower == -math.inf


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_real_arguments_must_be_finite(value):
    with pytest.raises(Rejected, match="must be finite"):
        reals([value], (1,), "x")


def test_a_mirror_charges_both_roundings_of_the_offset():
    """Whatever conditioning charges for the offset, and as much again for adding ln 2 to it."""
    model = replace(SPINS, offset=HUGE, slack=0.0)
    assert mirror(Goal(model, Budget()), 0).model.slack >= 1.99 * model.conditioned(FIRST, FIRST).slack


def test_a_chord_joins_the_upper_ends_of_its_knots():
    sweep = Sweep(betas=np.array([1.5]), knots=np.array([1.0, 2.0]), proofs=[[], []])
    curves = sweep.conclude(Problem(replace(SPINS, slack=100.0)), [Bounds(0.0, 4.0), Bounds(0.0, 6.0)])
    assert 5 <= curves.log_z.hi[0] < 5.001


def test_a_tilt_charges_the_rounding_of_its_terms():
    tilted = Tail("linear", "at_least", 0.0, np.array([0.1]), 3.0).tilted(Problem(FactorGraph.of_factors([2], [])))
    assert abs(Fraction(tilted.values[1]) - Fraction(3, 10)) <= tilted.slack


def test_a_tail_refuses_what_has_no_meaning():
    with pytest.raises(InputError, match="two states"):
        Tail("magnetisation", "at_least", 0.0).tilted(Problem(TABLES))
    with pytest.raises(InputError, match="no state has positive weight"):
        Tail("energy", "at_least", 0.0).conclude(Problem(SPINS), [Bounds(), ZERO])


def test_a_square_holds_that_of_the_smaller_end():
    assert holds(Interval(np.array(2.0), np.array(3.0)).square(), 4)


def test_the_depth_of_an_anchor_starts_from_the_highest_that_an_entry_may_be():
    layout, entries = FactorGraph.of_factors([2], [((0,), [0.0, 0.0])]), Interval(np.zeros(2), np.array([0.0, 7.0]))
    assert Enclosure(layout, entries, Interval.of(0.0), 0.0)._depth(FIRST) >= 7


def test_a_largest_weight_takes_only_the_witnesses_that_are_made_for_it():
    wrong = stored.verified(SWEEP)[1].proofs[0]
    for field in ("tree", "buckets"):
        with pytest.raises(Rejected, match=f"`{field}` must be a witness"):
            Map(**{field: wrong}).check(Problem(SPINS), Budget())


def test_scaling_pays_for_the_doubt_about_beta_and_for_the_product_at_once():
    beta, term = 1 + 2.0**-26, 1 + 2.0**-27  # their product is a tie, which rounds down
    meant = Fraction(beta) + Fraction(1, 2**53)
    assert float(meant) == beta
    assert meant * Fraction(term) - Fraction(beta * term) <= scaling_slack(beta, np.array([term]), 0.0)
