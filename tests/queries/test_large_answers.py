"""What is worked out for many variables, tables or rows at once."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import certify
from certify.arrays import Ragged, starts_of
from certify.cli import laws
from certify.cli.output import ceiling_text, floor_text
from certify.kernel.budget import Budget
from certify.kernel.model import FactorGraph, factors
from certify.kernel.proof import check
from certify.kernel.questions.likelihood import Likelihood
from certify.kernel.questions.marginals import Marginals
from certify.kernel.questions.observations import HIDDEN, rough_log_weights
from certify.rules.bits import model_in_bits
from certify.rules.mean_field import MeanField
from certify.rules.reduce import Reduce
from certify.rules.rule import Trivial
from certify.solvers.mean_field import shares_of
from certify.testing.strategies import factor_models, ising_models
from tests.rules.memory import assert_demands_what_it_takes
from tests.support import oracle

NEAR_SHORT_DECIMALS = st.builds(
    lambda digits, power, towards: math.nextafter(digits / 10**power, towards),
    st.integers(1, 10**6 - 1),
    st.integers(6, 25),
    st.sampled_from([0.0, 1.0]),
)


def uniform(model):
    return MeanField(shares_of(np.repeat(1 / model.states, model.states), model.states))


@given(st.lists(st.floats(0, 1) | NEAR_SHORT_DECIMALS))
def test_arrays_are_rounded_as_single_numbers_are(numbers):
    for upward, single in (False, floor_text), (True, ceiling_text):
        texts = [text.replace(b"\0", b"").decode() for text in laws.rounded(np.array(numbers), upward).tolist()]
        assert texts == [single(number, 6) for number in numbers]


def test_laws_are_written_across_batches(monkeypatch):
    monkeypatch.setattr(laws, "BATCH", 2)
    ragged = Ragged(np.arange(12).reshape(6, 2) / 16, starts_of([2, 1, 3]))
    assert json.loads(laws.as_json(ragged)) == [law.tolist() for law in ragged]
    assert "\n".join(laws.as_text(ragged, None)).split("\n") == [
        "x0        0: [0, 0.0625]  1: [0.125, 0.1875]",
        "x1        0: [0.25, 0.3125]",
        "x2        0: [0.375, 0.4375]  1: [0.5, 0.5625]  2: [0.625, 0.6875]",
    ]


@given(st.lists(st.floats(-900, 900), min_size=2, max_size=5))
def test_a_lone_variable_needs_no_proof(logs):
    tables = [{"scope": [2], "log_table": logs}, {"scope": [0, 3], "table": [1, 2, 3, 4]}]
    instance = certify.load({"kind": "factors", "states": [2, 3, len(logs), 2], "factors": tables})
    answer, weights = Marginals(np.empty(0, np.int64)).check(instance, Budget()), [oracle.ball(x).exp() for x in logs]
    for (lower, upper), weight in zip(answer.marginals[2].tolist(), weights, strict=True):
        assert not (weight / sum(weights) < lower)
        assert not (weight / sum(weights) > upper)
    assert answer.marginals[1][0, 0] < 1 / 3 < answer.marginals[1][0, 1]
    assert answer.widths[1:3].max() < 1e-11 < 0.99 < answer.widths[0]


@given(ising_models(max_spins=6) | factor_models(max_variables=5), st.data())
def test_rough_weights_of_rows_hold_their_exact_weights(document, data):
    model = certify.load(document).model
    row = st.tuples(*(st.integers(HIDDEN, count - 1) for count in model.states.tolist()))
    rows = np.array(data.draw(st.lists(row, min_size=1, max_size=3)), np.int64)
    parts = [model.conditioned(np.flatnonzero(row != HIDDEN), row[row != HIDDEN]) for row in rows]
    first, *others = (check(part, Reduce(np.arange(part.n), []), Budget()) for part in parts)
    exact, rough = sum(others, first), rough_log_weights(model, rows)
    assert rough.lower <= exact.upper
    assert exact.lower <= rough.upper
    assert oracle.contains(rough_log_weights(model, np.full((1, model.n), HIDDEN)), oracle.log_z(document))


@pytest.mark.parametrize("family", ["sk", "potts"])
def test_rows_without_a_proof_have_finite_bounds(family):
    instance = certify.load(certify.generate(family, 4 if family == "sk" else 2))
    rows = np.array([[HIDDEN, HIDDEN, 0, 1], [HIDDEN, HIDDEN, 0, 1], [HIDDEN, HIDDEN, HIDDEN, 0]])
    exact = certify.likelihood(instance, np.where(rows == HIDDEN, np.nan, rows), time_limit=600)
    rough = Likelihood(3, rows.ravel(), proofs=[[Reduce(np.arange(4), [])]]).check(instance, Budget())
    assert -math.inf < rough.lower < exact.lower <= exact.upper <= rough.upper


@given(factor_models(max_variables=5))
def test_tables_may_be_taken_one_at_a_time(document):
    model, truth = certify.load(document).model, oracle.log_z(document)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(factors, "PART", 1)
        assert oracle.contains(check(model, Trivial(), Budget()) & check(model, uniform(model), Budget()), truth)
        if np.all(model.values > -np.inf):
            bits = model_in_bits(model, Budget())
            assert oracle.contains(check(bits, Reduce(np.arange(bits.n), []), Budget()).widened(model.slack), truth)


@pytest.mark.parametrize("states", [[600, 600], [2] * 18])
def test_mean_field_demands_the_memory_that_a_large_table_takes(states):
    model = FactorGraph.of_factors(states, [(range(len(states)), np.ones(states))])
    assert_demands_what_it_takes(model, uniform(model))
