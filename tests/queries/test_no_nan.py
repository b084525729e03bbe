"""No answer holds a NaN, however large the slack."""

import json
import math

import numpy as np
import pytest

import certify
from certify.errors import Rejected
from certify.kernel.budget import Budget
from certify.kernel.questions.marginals import Marginals, Probabilities
from certify.kernel.questions.tail import Chance
from tests.support import stored

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def one_table(*logs):
    return {"kind": "factors", "states": [len(logs)], "factors": [{"scope": [0], "log_table": list(logs)}]}


def test_a_slack_whose_exponential_overflows_leaves_probabilities_between_0_and_1():
    answer = Marginals(np.empty(0, np.int64)).check(certify.load(one_table(0, 1, -1e20)), Budget())
    assert answer.marginals[0].tolist() == [[0, 1]] * 3


def test_the_command_prints_intervals_beside_a_huge_penalty(cli, tmp_path):
    (path := tmp_path / "model.json").write_text(json.dumps(one_table(0, 1, -1e20)), encoding="utf-8")
    run = cli("marginals", path, "--json", "--time-limit", 600)
    assert run.status == 0
    assert np.allclose(json.loads(run.out)["marginals"], np.array([[[1], [math.e], [0]]]) / (1 + math.e))


CYCLE = [[0, 1, -1e20], [1, 2, -1e20], [0, 2, -1e20]]


@pytest.mark.parametrize(
    "document",
    [
        one_table(1e20, 1e20, 0),
        one_table(-1e90, "-inf", -1e90),
        {"kind": "ising", "n": 3, "couplings": CYCLE, "fields": [0.1, 0, 0]},
        {"kind": "ising", "n": 3, "couplings": CYCLE, "beta": 1e-300},
        {"kind": "ising", "n": 2, "couplings": [[0, 1, 1.0]], "beta": 1e40},
    ],
)
def test_every_query_gives_numbers_on_extreme_models(document):
    instance, brief = certify.load(document), {"time_limit": 0.3}
    answers = [
        certify.check(instance, **brief),
        certify.map(instance, **brief),
        certify.marginals(instance, pairs=[(0, 1)] * (instance.n > 1), **brief),
        certify.likelihood(instance, [[0] * instance.n, [math.nan] * instance.n], **brief),
        certify.tail(instance, "energy", at_least=1, **brief),
        certify.sweep(instance, [0, 1], **brief),
    ]
    assert not np.isnan(stored.numbers(answers)).any()
    assert not np.isnan(stored.numbers([certify.verify(instance, answer.certificate) for answer in answers])).any()


def test_an_answer_with_a_nan_cannot_be_made():
    with pytest.raises(Rejected, match="no number for `upper`"):
        Chance(0.0, math.nan, 0.0, "", None)
    ends = np.array([[math.nan, 1.0]])
    with pytest.raises(Rejected, match="no number for `ends`"):
        Probabilities([ends], {}, np.empty(0), ends)
