"""Real rounding errors, found in Arb, against what is charged for them. Each test fails if its charge is deleted."""

import numpy as np
import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

from certify.kernel.arguments import WHOLE
from certify.kernel.arithmetic.elementary import exp_near
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.paper_steps.convexity import blend
from certify.kernel.paper_steps.encoding import encode, encoded_ceiling
from certify.kernel.paper_steps.gaussian import radius_law
from certify.kernel.paper_steps.polynomials import add_polynomials
from certify.kernel.paper_steps.truncation import clipped_means
from certify.kernel.steps.laws import gaussian_signs
from certify.kernel.tables.chain import Chain
from certify.kernel.tables.instructions import FULL_WEIGHT
from certify.kernel.tables.machine import ADD, AVERAGE, DROP, LOAD, PEEL, SHIFT, SUM, TableMachine, largest_energy
from certify.kernel.tables.pool import ADDRESS
from certify.kernel.tables.remainders import Retreat, remainders
from tests.kernel.pilot import WORDS, in_shares, running
from tests.kernel.pilot import instruction as op

seeds = st.integers(0, 10**6).map(np.random.default_rng)
NONE = np.empty(0, np.int64)
HUGE = 2.0**60
REMOVAL = op(SUM, first=[FULL_WEIGHT], second=[0])


def balls(array):
    return np.vectorize(arb, otypes=[object])(array)


def on_one_variable(states, tables):
    return Goal(FactorGraph.of_factors([states], [((0,), table) for table in tables]), Budget())


def assert_charged(exact, states, tables, *code, numbers=()):
    """The energy that the instructions leave is within their charge of the exact one, state by state."""
    machine = TableMachine(on_one_variable(states, tables), 4, WORDS)
    running(*(op(LOAD, k, k) for k in range(len(tables))), *code, numbers=numbers)(machine)
    energy = sum(balls(machine.table(k)[1]) for k in np.flatnonzero(machine._pool.registers[:, ADDRESS]))
    assert all(abs(error) <= machine._error for error in energy - exact)


@given(seeds)
def test_adding_tables(random):
    tables = 1e6 * random.normal(size=(3, 4))
    assert_charged(balls(tables).sum(axis=0), 4, tables, op(ADD, 3, first=[0], second=range(3)))


@given(seeds, st.integers(-1, 1))
def test_peeling(random, anchor):
    table = random.normal(size=2) * [1e6, 1e3]
    assert_charged(balls(table), 2, [table], op(PEEL, 0, 1, anchor))


@given(seeds, st.sampled_from([(2, 1e9), (500, 1e-3)]))
def test_summing_large_entries_or_many(random, shape):
    states, level = shape
    table = level + 1e-3 * random.normal(size=states)
    assert_charged(sum(entry.exp() for entry in balls(table)).log(), states, [table], REMOVAL)


@given(seeds, st.booleans())
def test_the_entropy_and_the_mean_of_a_law(random, with_table):
    law, tables = in_shares(random.normal(size=4)) / WHOLE, 1e9 * random.normal(size=(int(with_table), 4))
    exact = (balls(tables) * balls(law)).sum() - sum(chance * chance.log() for chance in balls(law))
    assert_charged(exact, 4, tables, op(AVERAGE, 1, first=[0], second=range(len(tables))), numbers=law)


WIPE = op(LOAD, 3), op(SHIFT, 1, 2), op(ADD, 0, first=[0], second=[3, 1, 2])
"""Adds HUGE to a table and takes it away again, which rounds the table to zeros."""


def test_the_largest_energy():
    work = running(*WIPE, op(DROP, 0, 0, 1), numbers=[HUGE])
    assert largest_energy(on_one_variable(2, [[0.0, 50.0]]), 4, WORDS, work) >= 50


def test_the_largest_energy_allows_for_the_slack_of_the_model():
    assert largest_energy(Goal(Ising.of_terms(0, slack=1.0), Budget()), 0, WORDS, running()) >= 1


def test_the_doubled_copy_inherits_the_rounding_of_the_backward_pass():
    retreat = Retreat(4, WORDS, running(*WIPE, REMOVAL, numbers=[HUGE]), running())
    assert remainders(on_one_variable(2, [[0.0, 50.0]]), retreat).log_norms[0] >= (1 + arb(50).exp()).log()


SCALES = st.sampled_from([1, 1e-170])
"""At the second, the squares in a norm underflow."""


def chain_with(centre, spins):
    chain = Chain([0, 1, 2])
    chain.centre, chain.spins = centre, spins
    return chain


def assert_within(distance, found, exact):
    """The sweep's safety factor covers the rounding of the distance itself."""
    assert sum(error * error for error in np.ravel(found - exact)) <= (arb(distance) * 1.01) ** 2


@given(seeds, SCALES)
def test_absorbing_a_matrix(random, scale):
    centre, matrix = scale * random.normal(size=(1, 3)), np.linalg.qr(random.normal(size=(4, 3)))[0]
    (chain := chain_with(centre, [])).right.append((0, matrix))
    distance = chain.absorb_right()
    assert_within(distance, balls(chain.centre[0].T.ravel()), balls(matrix) @ balls(centre[0]))


@given(seeds, SCALES, st.sampled_from([0, 0.1]))
def test_emitting_a_matrix(random, scale, left_out):
    basis = np.linalg.qr(random.normal(size=(2, 1)))[0]
    whole = scale * (basis * random.normal() + left_out)
    distance = (chain := chain_with(whole[None], [0])).emit_left(lambda _: basis)
    assert_within(distance, balls(basis) @ balls(chain.centre), balls(whole))


@given(seeds, SCALES, st.sampled_from([0, 30]))
def test_inserting_a_spin(random, scale, count):
    centre, logs = scale * random.normal(size=(1, 2, 1)), random.normal(size=(count, 2))
    chain, weights = chain_with(centre, [0]), np.array([(arb(0) + total).exp() for total in balls(logs).sum(axis=0)])
    distance = chain.insert(1, [((1,), exp_near(table)) for table in logs], [] if count else [0])
    exact = np.outer(balls(centre.ravel()), weights)
    assert_within(distance, balls(chain.centre[0, ..., 0]), exact if count else exact.sum(axis=0))


def test_rescaling_a_chain():
    distance = (chain := chain_with(centre := np.array([[1e100, 1e-300]]), [])).rescale()
    assert_within(distance, balls(chain.centre), balls(centre) / arb(2) ** chain.exponent)


@given(seeds, st.sampled_from([-HUGE, HUGE]), st.sampled_from([1e-9, 0.1, 30]))
def test_the_mean_energy_of_gaussian_signs(random, weight, size):
    """The weight is so large that the entropy, at most ln 2 for each spin, hides nothing."""
    shift, loading = random.normal(), size * random.normal()
    gaussian_signs(goal := Goal(Ising.of_terms(1, [], [], [0], [weight]), Budget()), np.arange(1), [shift], [])
    assert goal.bounds.lower <= weight * (shift / arb(2).sqrt()).erf() + arb(2).log()
    gaussian_signs(goal := Goal(Ising.of_terms(2, [(0, 1)], [weight]), Budget()), np.arange(2), [0, 0], [loading])
    assert goal.bounds.lower <= weight * 2 / arb.pi() * arb(loading).atan() + arb(4).log()


def density(t):
    return (-t * t / 2).exp() / (2 * arb.pi()).sqrt()


@pytest.mark.parametrize("colours", [1, 2, 3])
def test_the_tail_of_the_series_for_clipped_means(colours):
    clipped_means(goal := Goal(Ising.of_terms(2, [(0, 1)], [-HUGE]), Budget()), np.ones((1, 3)), colours)
    t = (2 * arb(colours).log() + 2).sqrt()
    inside = (t / arb(2).sqrt()).erf()
    assert goal.bounds.lower <= -HUGE * ((inside - 2 * t * density(t)) / t**2 + 1 - inside) + arb(4).log()


@pytest.mark.parametrize("centre", [0.0, 0.3, 1.0, 2.5])
def test_the_constants_of_a_law_of_radii(centre):
    t = arb(centre)
    mass = (1 + (t / arb(2).sqrt()).erf()) / 2
    mean = t + density(t) / mass
    gap = ((1 + t * mean).log() + t * density(t) / mass) / 2 - mass.log()
    for found, exact in zip(radius_law(centre), (mean**2 / (1 + t * mean), gap), strict=True):
        assert arb(float(found.lo)) <= exact <= arb(float(found.hi))


@given(seeds)
def test_the_mean_of_a_blend(random):
    share, uppers = random.uniform(0.1, 0.9), []

    def prove(number, case):
        case._close(Bounds(upper=(1e9 / share, -1e9 / (1 - share))[number]))
        uppers.append(arb(case.bounds.upper))

    blend(goal := Goal(Ising.of_terms(0), Budget()), share, np.empty(0), prove)
    assert goal.bounds.upper >= share * uppers[0] + (1 - arb(share)) * uppers[1]


def highest_energy(model, spins):
    pairs = balls(model.couplings) * np.array(spins)[model.pairs].prod(axis=1)
    return pairs.sum() + (balls(model.fields) * spins).sum() + model.offset + model.slack


@given(seeds, st.sampled_from([(10**4, 3), (1, 100)]))
def test_many_squares_or_a_long_one_that_all_but_vanish(random, shape):
    """Equal terms round the same way, so that their errors add up."""
    polynomials = np.full(shape, 1e6 * random.normal())
    polynomials[:, 1] *= random.random()
    polynomials[:, 0] = -polynomials[0, 1:].sum()
    goal = add_polynomials(
        Goal(Ising.of_terms(1), Budget()), np.zeros(shape[1], int), polynomials, 1, NONE, np.empty(0)
    )
    assert highest_energy(goal.model, [1]) >= 0


def test_a_term_of_degree_three_gives_way_to_its_size():
    square, table = (np.zeros(1, int), np.zeros(1)), np.eye(8)[0]
    goal = add_polynomials(Goal(Ising.of_terms(3), Budget()), *square, 3, np.arange(3), table)
    assert highest_energy(goal.model, [1, -1, -1]) >= 0


@pytest.mark.parametrize(
    ("tables", "pairs", "multipliers"),
    [
        ([[0, HUGE], [0, 50], [0, -HUGE]], [], []),  # lost in adding up the tables
        ([[0, 50]], [0, 1, 1, 0], [HUGE, -HUGE]),  # lost in the products
    ],
)
def test_an_encoding_that_rounds_a_table_away(tables, pairs, multipliers):
    arguments = [], np.array(pairs, np.int64), multipliers
    assert highest_energy(encode(on_one_variable(2, tables), *arguments).model, [1]) >= 50
    encoded_ceiling(goal := on_one_variable(2, tables), *arguments, np.zeros((2, 1)))
    assert goal.bounds.upper >= 50


def test_an_encoding_whose_products_round_a_table_away():
    """The large terms cancel in the second product, so that no later sum sees them."""
    model = FactorGraph.of_factors([2, 2], [((0, 1), [HUGE, 50, HUGE, 0]), ((1,), [-HUGE, 0])])
    assert highest_energy(encode(Goal(model, Budget()), [], np.array([3, 2]), [-HUGE]).model, [-1, 1]) >= 50
