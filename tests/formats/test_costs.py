"""Where a file states a cost to minimise, that cost is the energy in every question."""

import math

import dimod
import pytest

import certify

EXACT = {"methods": ["exact"], "time_limit": 600}
ON = 1 / (1 + math.exp(-3))  # each of three independent 0/1 variables costs −3 when it is on
FILES = {
    "a.coo": "# vartype=BINARY\n0 0 -3\n1 1 -3\n2 2 -3\n",
    "a.qubo": "p qubo 0 3 3 0\n0 0 -3\n1 1 -3\n2 2 -3\n",
    "a.qpbo": "3 3\n1 1 -3\n2 2 -3\n3 3 -3\n",
}


@pytest.fixture(params=[*FILES, "dimod"])
def model(request, write):
    if request.param == "dimod":
        return dimod.BQM(dict.fromkeys("abc", -3), {}, 0, "BINARY")
    return write(request.param, FILES[request.param])


def test_a_tail_of_the_energy_is_one_of_the_cost(model):
    truth = ON**3 + 3 * ON**2 * (1 - ON)
    assert truth == pytest.approx(0.9935, abs=1e-4)
    asked = certify.tail(model, "energy", at_most=-6, **EXACT)
    for answer in asked, certify.verify(model, asked.certificate):
        assert 0.5 < answer.lower <= truth <= answer.upper
        assert answer.event == "E ≤ -6, where a state's weight is exp(−beta·E)"


def test_a_sweep_gives_the_mean_cost(model):
    curves = certify.sweep(model, [0.5, 1.0], **EXACT)
    assert (curves.energy.lo[1], curves.energy.hi[1]) == pytest.approx([-9 * ON] * 2, abs=1e-3)
    between = curves.at([1.0]).energy
    assert between.lo[0] <= -9 * ON <= between.hi[0] < 0


def test_an_objective_to_maximise_keeps_its_sign(write):
    answer = certify.tail(write("a.qpbo", "3 -3\n1 1 3\n2 2 3\n3 3 3\n"), "energy", at_least=6, **EXACT)
    assert answer.lower > 0.5
    assert answer.event == "E ≥ 6, where a state's weight is exp(beta·E)"


def test_convert_says_that_the_sign_changes(model, tmp_path):
    assert "minus the source's cost" in certify.convert(model, tmp_path / "a.json").notes[-1]
