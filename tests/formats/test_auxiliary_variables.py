"""The variables that split long clauses are no part of any question or answer."""

import json
import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import certify
from certify.errors import InputError, Rejected
from certify.kernel.budget import Budget
from certify.kernel.questions.likelihood import Likelihood
from certify.kernel.questions.marginals import Marginals
from certify.kernel.questions.tail import Tail
from tests.formats.samples import lines

N = 12
CLAUSES = [[(first + k) % N for k in range(9)] for first in range(N)]
SOLUTIONS = [x for x in product((0, 1), repeat=N) if all(any(x[v] for v in clause) for clause in CLAUSES)]
EXACT = {"methods": ["exact"], "time_limit": 600}


@pytest.fixture
def formula(write):
    return write("long.cnf", lines(("p cnf", N, N), *((*(v + 1 for v in clause), 0) for clause in CLAUSES)))


def chance(event):
    return Fraction(sum(map(event, SOLUTIONS)), len(SOLUTIONS))


def test_the_magnetisation_sums_the_files_variables(formula):
    assert chance(lambda x: 2 * sum(x) <= N) == Fraction(2461, 4047)
    answer = certify.tail(formula, at_most=0, **EXACT)
    assert answer.lower <= Fraction(2461, 4047) <= answer.upper
    answer = certify.verify(formula, certify.tail(formula, at_least=12, **EXACT).certificate)
    assert Fraction(1, 4047) <= answer.upper < 1 / 4000


@pytest.mark.parametrize("tilt", [-1.0, -0.5, -0.1, 0.1])
def test_no_tilt_in_a_certificate_proves_a_false_tail(formula, tilt):
    instance, question = certify.load(formula), Tail("magnetisation", "at_most", 0.0, tilt=tilt)
    bounds = [certify.check(model, **EXACT) for model in question.models(instance)]
    answer = question.conclude(instance, bounds)
    assert answer.lower <= Fraction(2461, 4047) <= answer.upper


def test_a_linear_statistic_has_a_weight_for_each_of_the_files_variables(formula):
    answer = certify.tail(formula, [1, 1] + [0] * (N - 2), at_least=2, **EXACT)
    truth = chance(lambda x: x[0] & x[1])
    assert truth <= answer.upper < 1.01 * truth


def test_marginals_and_the_best_state_cover_the_files_variables(formula):
    laws = certify.marginals(formula, pairs=[(0, N - 1)], estimate="sum-product", **EXACT)
    assert len(laws.marginals) == len(laws.estimates) == len(laws.widths) == N
    lower, upper = laws.pairs[0, N - 1][1, 1]
    assert lower <= chance(lambda x: x[0] & x[-1]) <= upper
    assert tuple(certify.map(formula, **EXACT).state) in SOLUTIONS


def test_data_has_a_column_for_each_of_the_files_variables(formula):
    answer = certify.likelihood(formula, [SOLUTIONS[0], SOLUTIONS[-1]], **EXACT)
    assert answer.data.shape == (2, N)
    assert (answer.lower, answer.upper) == pytest.approx([-2 * math.log(4047)] * 2, abs=1e-9)


def test_complete_rows_need_no_proof_of_their_own(write):
    path = write("a.cnf", lines(("p cnf", 20, 1), (*(v if v % 2 else -v for v in range(1, 21)), 0)))
    falsifying = np.arange(20) % 2
    answer = certify.likelihood(path, falsifying ^ np.eye(20, dtype=int), **EXACT)
    assert len(answer.certificate.statement.proofs) == 1
    assert (answer.lower, answer.upper) == pytest.approx([-20 * math.log(2**20 - 1)] * 2, abs=1e-9)
    assert certify.likelihood(path, [falsifying], **EXACT).upper == -math.inf


def test_hidden_values_leave_them_open(formula):
    answer = certify.likelihood(formula, [[0] * 6], columns=range(6), **EXACT)
    assert (answer.lower, answer.upper) == pytest.approx([math.log(chance(lambda x: not any(x[:6])))] * 2, abs=1e-9)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda path: certify.load(path, evidence={N: 1}), "from 0 to 11"),
        (lambda path: certify.marginals(path, pairs=[(0, N)]), "from 0 to 11"),
        (lambda path: certify.likelihood(path, [[1]], columns=[N]), "from 0 to 11"),
        (lambda path: certify.likelihood(path, [[1] * 2 * N]), "24 columns for 12 variables"),
        (lambda path: certify.tail(path, [1] * 2 * N, at_most=0), "24 weights for 12 variables"),
    ],
)
def test_no_question_can_name_one(formula, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(formula)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (Marginals(np.array([0, N])), "between 0 and 11"),
        (Likelihood(1, np.ones(2 * N, np.int64), proofs=[[], []]), "whole rows"),
        (Tail("linear", "at_most", 0.0, np.ones(2 * N), proofs=[[], []]), "24 weights for 12 variables"),
    ],
)
def test_no_certificate_can_name_one(formula, statement, message):
    with pytest.raises(Rejected, match=message):
        statement.check(certify.load(formula), Budget())


def test_the_report_counts_the_files_variables(formula, cli):
    assert "12 variables" in cli("count", formula).out
    assert json.loads(cli("count", formula, "--json").out)["model"]["variables"] == N


def test_convert_says_that_it_writes_them(formula, tmp_path):
    assert "variables 12 to 23 were added" in certify.convert(formula, tmp_path / "long.uai").notes[-1]
