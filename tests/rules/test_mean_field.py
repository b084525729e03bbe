import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import certify
from certify.errors import Rejected
from certify.kernel.arguments import WHOLE
from certify.kernel.budget import Budget
from certify.kernel.proof import check
from certify.rules.mean_field import MeanField
from certify.solvers import mean_field
from certify.solvers.annealing import best_state
from certify.solvers.ledger import Ledger
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import solved

MODELS = ising_models(max_spins=9) | factor_models(max_variables=6)
AGREE = {"kind": "factors", "states": [2, 2], "factors": [{"scope": [0, 1], "table": [1, 0, 0, 1]}]}


def model_of(document):
    """With the variables that have one state, so that the numbering is the oracle's."""
    return certify.load(document).base.scaled(document.get("beta", 1))


def colouring(edges, colours):
    differ = (1 - np.eye(colours)).ravel().tolist()
    states = [colours] * (1 + int(np.max(edges)))
    return {"kind": "factors", "states": states, "factors": [{"scope": list(edge), "table": differ} for edge in edges]}


@pytest.mark.containment
@given(MODELS)
def test_the_bound_is_true_and_finite_unless_z_is_zero(document):
    positive = not isinstance(oracle.log_z(document), float)
    ledger = solved(document, mean_field.solve, seconds=5, required=positive)
    assert (ledger.bounds.lower > -math.inf) == positive


@given(MODELS, st.integers(0, 2**32))
def test_any_product_law_is_given_its_entropy_plus_its_mean_energy(document, seed):
    model, random = model_of(document), np.random.default_rng(seed)
    laws = [random.dirichlet(np.full(count, 0.1)) for count in model.states]
    shares = mean_field.shares_of(np.concatenate([[], *laws]), model.states)
    exact = np.split(shares, np.cumsum(model.states)[:-1])
    value = oracle.ball(0)
    for state, weight in oracle.weights(document).items():
        chance = math.prod((oracle.ball(int(exact[v][s]) / WHOLE) for v, s in enumerate(state)), start=oracle.ball(1))
        if chance > 0 and weight.is_zero():
            assert check(model, MeanField(shares), Budget()).lower == -math.inf
            return
        value += chance * (weight / chance).log() if chance > 0 else 0
    lower = check(model, MeanField(shares), Budget()).lower
    assert lower <= value < lower + 1e-8 * (1 + abs(lower))


@pytest.mark.parametrize(
    "shares",
    [[], [WHOLE, 0], [WHOLE, 0, WHOLE, 1], [WHOLE, 0, WHOLE - 1, 0], [WHOLE + 1, -1, WHOLE, 0], [2**62] * 4, [0] * 4],
)
def test_shares_that_are_not_laws_are_rejected(shares):
    with pytest.raises(Rejected, match="shares"):
        check(certify.load(AGREE).model, MeanField(np.array(shares, np.int64)), Budget())


def test_a_zero_counts_however_unlikely_it_is():
    shares = np.array([WHOLE, 0, WHOLE - 1, 1])
    assert check(certify.load(AGREE).model, MeanField(shares), Budget()).lower == -math.inf


@pytest.mark.containment
def test_free_spins_lose_nothing():
    ledger = Ledger(certify.load({"kind": "ising", "n": 2000, "couplings": [], "fields": [1] * 2000}).model, Budget())
    mean_field.solve(ledger, Budget().within(60))
    assert ledger.bounds.lower == pytest.approx(2000 * math.log(2 * math.cosh(1)), abs=1e-7)
    assert mean_field.best_law(ledger).magnetisations == pytest.approx(math.tanh(1))


@given(ising_models(max_spins=7, scales=(1.0,)) | factor_models(max_variables=4))
def test_annealing_finds_the_heaviest_state_of_a_small_model(document):
    weights, state = oracle.weights(document), best_state(model_of(document), Budget().within(5))
    heaviest = max(weights.values(), key=lambda weight: weight.mid())
    if heaviest.is_zero():
        assert state is None
    else:
        assert weights[tuple(state)] > heaviest * 0.999999


def test_search_colours_a_planted_graph_and_gives_up_on_an_impossible_one():
    random = np.random.default_rng(0)
    edges = [(i, j) for i, j in random.integers(40, size=(130, 2)).tolist() if i % 3 != j % 3]
    state = best_state(certify.load(colouring(edges, 3)).model, Budget().within(0.3))
    assert all(state[i] != state[j] for i, j in edges)
    clique = [(i, j) for i in range(5) for j in range(i)]
    assert best_state(certify.load(colouring(clique, 4)).model, Budget()) is None


def test_a_small_model_does_not_load_numba():
    script = (
        "import sys, certify; from certify.solvers import mean_field, ledger;"
        "from certify.kernel.budget import Budget;"
        "book = ledger.Ledger(certify.load(certify.generate('sk', 30)).model, Budget());"
        "mean_field.solve(book, Budget()); assert book.lower.method == 'mean-field' and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_corpus_model_with_positive_z_has_a_finite_bound(corpus):
    for path in sorted((corpus / "uai").glob("*.uai")):
        ledger = Ledger(certify.load(path).model, Budget(), width=1e300)
        mean_field.solve(ledger, Budget().within(30))
        assert (ledger.bounds.lower > -math.inf) == (not path.name.startswith("sat-grid")), path.name
