import itertools
import math
from functools import partial

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.certificate import Certificate
from certify.errors import Rejected
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.paper_steps.convexity import ends_of
from certify.kernel.proof import check
from certify.kernel.questions.log_z import LogZ
from certify.kernel.steps.symmetry import count
from certify.rules.blend import Blend
from certify.rules.counting import Counting
from certify.rules.product import Product
from certify.rules.split import Split
from certify.solvers import components, counting, exact, mini_bucket, search
from certify.solvers.ledger import Ledger
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle
from tests.support.solving import solved

MODELS = ising_models(max_spins=6) | factor_models(max_variables=4)
CHAIN = {"kind": "ising", "n": 3, "couplings": [[0, 1, 0.5], [1, 2, -1.0]]}
LONG = 1000  # seconds: the solvers stop by themselves


def nothing(ledger, budget):
    return


def exactly(model):
    if model.offset == -math.inf:
        return []
    planned = exact.plan(model, Budget())
    assert planned is not None
    return [planned[0]]


def assert_exact(bounds, truth):
    assert oracle.contains(bounds, truth)
    assert bounds.width <= 1e-7 * max(1, abs(bounds.upper))


def searched(ledger, budget, leaves):
    """Without the reductions, which would leave little of a small model."""
    search.Search(ledger, leaves).run(budget)


@pytest.mark.containment
@settings(max_examples=30)
@given(MODELS)
def test_splitting_alone_ends_in_the_exact_answer(document):
    assert_exact(solved(document, searched, LONG, leaves=nothing).bounds, oracle.log_z(document))


@pytest.mark.containment
@settings(max_examples=15)
@given(MODELS)
def test_truncated_leaves_and_the_usual_ones_contain_log_z(document):
    solved(document, searched, 0.1, leaves=partial(mini_bucket.solve, limit=4))
    assert_exact(solved(document, search.solve, LONG).bounds, oracle.log_z(document))


@pytest.mark.containment
def test_search_finds_the_one_state_that_the_zeros_allow():
    equal = [{"scope": [v, v + 1], "table": [1, 0, 0, 2]} for v in range(59)]
    document = {"kind": "factors", "states": [2] * 60, "factors": [*equal, {"scope": [0, 59], "table": [0, 1, 1, 1]}]}
    ledger = Ledger(certify.load(document).model, Budget())
    searched(ledger, Budget(), nothing)
    assert_exact(ledger.bounds, 59 * arb(2).log())


def test_the_deepest_tree_survives_json():
    instance, proofs = certify.load({"kind": "ising", "n": search.DEEPEST, "couplings": []}), []
    for _ in range(search.DEEPEST):
        proofs = [Split(0, [proofs, []])]
    certificate = Certificate.decode(Certificate.of(instance, LogZ(proofs)).encode())
    assert_exact(certificate.check(instance, Budget()), search.DEEPEST * arb(2).log())


@pytest.mark.containment
@given(st.lists(ising_models(max_spins=4, kinds=("ising",)), min_size=1, max_size=3), st.booleans())
def test_pieces_multiply(documents, as_factors):
    starts = np.cumsum([0] + [document["n"] for document in documents]).tolist()
    couplings = [[i + at, j + at, w] for d, at in zip(documents, starts, strict=False) for i, j, w in d["couplings"]]
    document = {"kind": "ising", "n": starts[-1], "couplings": couplings, "offset": 1.5}
    model = certify.load(document).model
    ledger = Ledger(model.as_factors if as_factors else model, Budget())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(components, "TINY_BITS", 1)
        pieces = components.Pieces.of(ledger)
    if pieces is None:
        exact.solve(ledger, Budget())
    else:
        for piece in pieces.ledgers:
            exact.solve(piece, Budget())
        pieces.submit()
    assert_exact(ledger.bounds, oracle.log_z(document))


def test_thousands_of_tiny_components_are_one_piece():
    pairs = [[v, v + 1, 1.0] for v in range(0, 6000, 2)] + [[v, v + 1, 1.0] for v in range(6000, 6030)]
    ledger = Ledger(certify.load({"kind": "ising", "n": 6031, "couplings": pairs}).model, Budget())
    assert [piece.model.n for piece in components.Pieces.of(ledger).ledgers] == [31, 6000]


@pytest.mark.containment
@given(MODELS, st.floats(0.01, 0.99), st.sampled_from((0.0, 1e-3, 3.0)), st.integers(0, 99))
def test_a_blend_is_an_upper_bound_and_is_tight_without_a_shift(document, share, size, seed):
    model, truth = certify.load(document).model, oracle.log_z(document)
    view = model.as_ising or model
    length = len(view.values) if model.as_ising is None else len(view.couplings) + view.n
    shift = size * np.random.default_rng(seed).normal(size=length)
    bounds = check(model, Blend(share, shift, *map(exactly, ends_of(view, share, shift))), Budget())
    assert oracle.contains(bounds, truth)
    assert bounds.upper == truth or bounds.upper - truth <= 1e-7 * max(1, abs(bounds.upper)) + (length * size * 4) ** 2


@pytest.mark.containment
@given(ising_models(max_spins=7), st.randoms(use_true_random=True))
def test_any_classes_give_a_true_interval(document, random):
    model = certify.load(document).model
    classes = np.array([random.randint(-1, 2) for _ in range(model.n)], np.int64)
    bounds = check(model, Counting(classes, exactly(count(Goal(model, Budget()), classes).model)), Budget())
    assert oracle.contains(bounds, oracle.log_z(document))


@pytest.mark.containment
@given(st.randoms(use_true_random=True))
def test_block_models_are_exact(random):
    classes = [random.randrange(3) for _ in range(9)]
    block = {pair: random.choice((0, random.uniform(-2, 2))) for pair in itertools.product(range(3), repeat=2)}
    couplings = [[i, j, block[*sorted((classes[i], classes[j]))]] for i, j in itertools.combinations(range(9), 2)]
    document = {"kind": "ising", "n": 9, "couplings": couplings, "fields": [c / 3 for c in classes]}
    assert len(set(counting.exchangeable(certify.load(document).model))) == len(set(classes))
    assert_exact(solved(document, counting.solve, LONG).bounds, oracle.log_z(document))


@pytest.mark.containment
def test_curie_weiss_beyond_the_reach_of_contraction():
    n = 300
    document = {"kind": "ising", "n": n, "couplings": [[i, j, 1 / 256] for i, j in itertools.combinations(range(n), 2)]}
    ledger = Ledger(certify.load(document).model, Budget())
    counting.solve(ledger, Budget())
    assert_exact(
        ledger.bounds, sum(math.comb(n, k) * (arb((2 * k - n) ** 2 - n) / 512).exp() for k in range(n + 1)).log()
    )


@pytest.mark.parametrize(("name", "published_log10"), [("relational_1", 316.023), ("relational_4", 4685.25)])
def test_the_relational_models_are_exact_and_below_their_published_values(corpus, name, published_log10):
    ledger = Ledger(certify.load(corpus / "uai" / f"{name}.uai").model, Budget())
    search.solve(ledger, Budget().within(30))
    assert ledger.bounds.width < 1e-6
    assert ledger.bounds.upper < (published_log10 - 0.01) * math.log(10)


@pytest.mark.parametrize(
    ("proof", "reason"),
    [
        (Split(3, [[], []]), "does not exist"),
        (Split(-1, [[], []]), "does not exist"),
        (Split(0, [[]]), "each state"),
        (Split(0, [[], [], []]), "each state"),
        (Product(np.array([0, 0, 1]), [[], []]), "joins two pieces"),
        (Product(np.array([0, 0, 0]), []), "does not exist"),
        (Product(np.array([-1, -1, -1]), [[]]), "does not exist"),
        (Product(np.array([0, 0]), [[]]), "entries"),
        (Blend(0.0, np.zeros(5), [], []), "share"),
        (Blend(1.5, np.zeros(5), [], []), "share"),
        (Blend(math.nan, np.zeros(5), [], []), "share"),
        (Blend(0.5, np.zeros(4), [], []), "entries"),
        (Blend(0.5, np.full(5, np.nan), [], []), "must be finite"),
        (Blend(0.5, np.full(5, -np.inf), [], []), "must be finite"),
        (Counting(np.zeros(2, np.int64), []), "entries"),
    ],
)
def test_a_damaged_node_is_rejected(proof, reason):
    with pytest.raises(Rejected, match=reason):
        check(certify.load(CHAIN).model, proof, Budget())
