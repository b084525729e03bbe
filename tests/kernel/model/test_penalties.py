"""Models that write "forbidden" as a huge number: true answers whatever the anchor, and narrow ones by default."""

import itertools
import json
import math
from dataclasses import replace
from fractions import Fraction

import msgspec
import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.certificate import Certificate
from certify.errors import Rejected
from certify.kernel.budget import Budget
from certify.kernel.model.penalties import Anchor, Enclosure
from certify.kernel.questions.count import Count
from certify.kernel.questions.likelihood import Likelihood
from certify.kernel.questions.log_z import LogZ
from certify.kernel.questions.map import Map
from certify.kernel.questions.marginals import Marginals
from certify.kernel.questions.tail import Tail
from certify.solvers import exact
from tests.kernel.model.test_models import energy
from tests.queries.truth import holds, total, verified, weights_given
from tests.support import oracle
from tests.support.solving import mostly_proved, require_proof
from tests.support.verdicts import Truth

PENALTIES = (1e9, 1e18, 1e30)
PATIENT = {"time_limit": 600}


@pytest.fixture(autouse=True)
def _precise_oracle():
    with ctx.workprec(1500):  # so that 0.1 is still there beside 1e80
        yield


@st.composite
def penalised(draw):
    """A document with huge terms of either sign, which may contradict each other; and some evidence."""
    random, n = draw(st.randoms(use_true_random=True)), draw(st.integers(2, 4))
    sizes = draw(st.lists(st.sampled_from((9e5, 2.3e6, *PENALTIES, 1e80)), min_size=1, max_size=2))

    def term():
        huge = random.choice(sizes) * random.choice((-1, -1, -1.1, 1))
        return huge if random.random() < 0.25 else round(random.uniform(-2, 2), 3)

    document = {"kind": draw(st.sampled_from(("factors", "factors", "ising", "cut"))), "offset": term()}
    document["beta"] = draw(st.sampled_from((1.0, 0.7, 31.3, 1e-7, -0.3)))
    if document["kind"] == "factors":
        states = document["states"] = [random.choice((1, 2, 2, 3)) for _ in range(n)]
        scopes = [random.sample(range(n), random.randint(0, min(n, 3))) for _ in range(n + 1)]
        tables = [[term() for _ in range(math.prod(states[v] for v in scope))] for scope in scopes]
        document["factors"] = [{"scope": s, "log_table": table} for s, table in zip(scopes, tables, strict=True)]
        least = 0.0 if document["beta"] > 0 else 0.1
        document["factors"].append({"scope": [0], "table": [0.3, random.choice((least, 7.0)), 1.1][: states[0]]})
    else:
        states = [2] * n
        couplings = [[*random.sample(range(n), 2), term()] for _ in range(n + 1)]
        document |= {"n": n, "couplings": couplings, "fields": [term() for _ in range(n)]}
    return document, {n - 1: random.randrange(states[-1])} if draw(st.booleans()) else {}, random


def with_some_anchor(document, evidence, weights, random):
    """The heaviest state, or any that is possible."""
    instance, possible = certify.load(document, evidence=evidence), [s for s in weights if not weights[s].is_zero()]
    state = max(possible, key=lambda s: weights[s].mid()) if random.random() < 0.7 else random.choice(possible)
    return replace(instance, anchor=Anchor(np.array(state)[instance.held < 0], random.random() < 0.5))


def assert_true(truth, statement, answer):
    for lower, value, upper in truth.pairs_for(statement, answer):
        assert lower <= upper
        assert not value < arb(float(lower)), statement
        assert not value > arb(float(upper)), statement


@settings(max_examples=300)
@given(penalised(), st.sampled_from([Fraction, oracle.as_written]))
def test_a_state_is_within_the_slack_or_negligible(case, number):
    document, evidence, random = case
    weights = {s: w for s, w in oracle.weights(document, number).items() if all(s[v] == x for v, x in evidence.items())}
    instance = with_some_anchor(document, evidence, weights, random)
    pruned, free = instance.pruned, instance.held < 0
    kept, meant, stored, constants = arb(0), arb(0), arb(0), []
    for state, weight in weights.items():
        own = tuple(np.array(state)[free])
        if (right := energy(pruned.lifted(pruned.strict), own)) > -math.inf:
            assert right == energy(instance.model, own)
            assert abs(oracle.ball(right) - weight.log()) <= instance.model.slack
            constants.append(weight.log() - oracle.ball(energy(pruned.shape, own)))
            kept += weight
        else:
            meant += weight
            stored += 0 if (raised := energy(pruned.shape, own)) == -math.inf else oracle.ball(raised).exp()
    assert all(abs(a - b) <= 2 * pruned.shape.slack for a, b in itertools.combinations(constants, 2))
    assert meant.is_zero() or meant.log() - kept.log() <= -pruned.margin
    assert stored.is_zero() or stored.log() + constants[0] - kept.log() <= pruned.shape.slack - pruned.margin
    assert pruned.margin > 3e5


@settings(max_examples=100)
@given(penalised())
def test_the_depth_covers_all_states_beside_the_anchor(case):
    document, evidence, random = case
    weights = weights_given(document, evidence)
    instance, state = certify.load(document, evidence=evidence), random.choice(list(weights))
    if (written := instance.base.written) is not None and not weights[state].is_zero():
        depth = Enclosure.of(written.scaled(instance.beta), instance.held)._depth(np.array(state)[instance.held < 0])
        assert (total(weights) / weights[state]).log() <= depth


def exact_proofs(models):
    plans = (exact.plan(model, Budget().within(600)) for model in models)
    return [[planned[0]] if planned else [] for planned in plans]


@pytest.mark.containment
@mostly_proved
@settings(max_examples=120)
@given(penalised())
def test_every_answer_is_true_whatever_the_anchor(case):
    document, evidence, random = case
    truth = Truth(document, document["beta"], evidence)
    instance = with_some_anchor(document, evidence, truth.weights, random)
    states, n = list(truth.weights), instance.model.n
    (proofs,), rows = exact_proofs([instance.model]), random.choices(states, k=2)
    require_proof(instance.model, proofs)
    tree = next(iter(proofs), None)
    questions = [
        Likelihood(2, np.array([random.choice((s, s, -1)) for row in rows for s in row])),
        Tail("linear", "at_least", 0.5, np.ones(instance.n), tilt=random.choice((0.3, 1e7, 1e31))),
    ]
    statements = [msgspec.structs.replace(q, proofs=exact_proofs(q.models(instance))) for q in questions]
    statements += [LogZ(proofs), Map(np.array(random.choice(states))[instance.held < 0], tree)]
    statements += [Marginals(np.empty(0, np.int64), tree), Marginals(np.empty(0, np.int64), cutoffs=np.full(n, 1e-9))]
    for statement in statements:
        certificate = Certificate.decode(Certificate.of(instance, statement, {}).encode())
        assert_true(truth, statement, certificate.check(replace(instance, anchor=None), Budget()))


def ring(penalty, n=5, **more):
    """Neighbours may not both be in state 1."""
    tables = [{"scope": [i, (i + 1) % n], "log_table": [0, 0.1 * i, 0.7, -penalty]} for i in range(n)]
    return {"kind": "factors", "states": [2] * n, "factors": tables} | more


def spins(kind, penalty):
    couplings = [[0, 1, -penalty], [1, 2, 0.3], [2, 3, -0.7], [0, 3, 0.2], [0, 4, 0.1], [1, 4, 0.1]]
    return {"kind": kind, "n": 5, "couplings": couplings, "fields": [0.1, -0.2, 0.3, 0.4, 0], "beta": 0.7}


@pytest.mark.containment
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("evidence", [{}, {0: 1}, {1: 0}])
@pytest.mark.parametrize("kind", ["factors", "cut", "ising"])
def test_default_answers_are_narrow(kind, evidence, penalty):
    """A huge coupling on spins adds its size to log Z, which is then narrow in proportion. Probabilities ignore it."""
    document = ring(penalty, beta=0.7) if kind == "factors" else spins(kind, penalty)
    instance, truth = certify.load(document, evidence=evidence), Truth(document, 0.7, evidence)
    state = max(truth.weights, key=lambda state: truth.weights[state].mid())
    rows = [state, [math.nan, math.nan, *state[2:]], [*state[:3], math.nan, math.nan]]
    log_z, best = certify.check(instance, **PATIENT), certify.map(instance, **PATIENT)
    laws, chance = certify.marginals(instance, pairs=[(0, 1)], **PATIENT), certify.likelihood(instance, rows, **PATIENT)
    for answer in log_z, best, laws, chance:
        assert_true(truth, answer.certificate.statement, answer)
        assert_true(truth, answer.certificate.statement, verified(instance, answer))
    assert max(log_z.width, best.upper - best.lower) < 1e-12 * max(1, abs(log_z.upper))
    assert max(*laws.widths, chance.upper - chance.lower) < 1e-11
    assert log_z.instance.anchor is None


@pytest.mark.containment
@pytest.mark.parametrize("methods", [("mini-bucket", "mean-field"), ("incomplete",), ("quadratic", "rounding")])
def test_inexact_methods_do_as_well_on_any_penalty(methods):
    document = spins("cut", 1e30)
    result = certify.check(document, methods=methods, width=1.0, **PATIENT)
    assert oracle.contains(result, oracle.log_z(document))
    assert result.width <= 1


@pytest.mark.containment
def test_a_sweep_and_a_tail_see_past_penalties():
    instance, truth = certify.load(ring(1e30)), Truth(ring(1e30), 1.0, {})
    curves, chance = (
        certify.sweep(instance, [0.5, 1.0], **PATIENT),
        certify.tail(instance, [1] * 5, at_least=3, **PATIENT),
    )
    for answer in curves, chance:
        assert_true(truth, answer.certificate.statement, answer)
    assert np.all(curves.log_z.hi - curves.log_z.lo < 1e-12)
    assert np.all(curves.energy.hi - curves.energy.lo < 1e-4)
    assert chance.upper < 1e-9


def test_penalties_weigh_in_full_at_beta_zero():
    curves = certify.sweep(ring(1e30), [0], **PATIENT)
    assert curves.energy.lo[0] < -1.25e30 < curves.energy.hi[0]


def bqpjson(penalty):
    return {
        "variable_ids": [0, 1],
        "variable_domain": "boolean",
        "scale": 0.1,
        "offset": 0,
        "linear_terms": [{"id": 0, "coeff": -20}, {"id": 1, "coeff": -10}],
        "quadratic_terms": [{"id_tail": 0, "id_head": 1, "coeff": 10 * penalty}],
    }


@pytest.mark.containment
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("lg", "MARKOV 2 2 2 1 2 0 1 4 0 1 2 -{}".format),
        ("qubo", "p qubo 0 2 2 1\n0 0 -2\n1 1 -1\n0 1 {}\n".format),
        ("coo", "# vartype=BINARY\n0 0 -2\n1 1 -1\n0 1 {}\n".format),
        ("qpbo", "2 3\n1 1 -2\n2 2 -1\n1 2 {}\n".format),
        (None, lambda penalty: json.dumps(bqpjson(penalty))),
    ],
)
def test_a_penalty_costs_nothing_in_any_format(tmp_path, format, text, penalty):
    (path := tmp_path / "model.json").write_text(text(penalty), encoding="utf-8")
    result = certify.check(certify.load(path, format=format), **PATIENT)
    assert oracle.contains(result, (1 + arb(1).exp() + arb(2).exp()).log())
    assert result.width < 1e-12


@pytest.mark.containment
def test_an_edge_that_must_not_be_cut(tmp_path):
    (path := tmp_path / "graph").write_text("3 2\n1 2 -1e30\n2 3 1\n", encoding="utf-8")
    result = certify.check(certify.load(path, format="maxcut"), **PATIENT)
    assert oracle.contains(result, (2 + 2 * arb(1).exp()).log())
    assert result.width < 1e-12


@pytest.mark.containment
@pytest.mark.parametrize("penalty", PENALTIES)
def test_penalties_that_cannot_be_avoided_still_count(penalty):
    tables = [{"scope": [i, (i + 1) % 3], "log_table": [-penalty, 0, 0, -penalty]} for i in range(3)]
    odd = {"kind": "factors", "states": [2] * 3, "factors": tables}
    for document, evidence in [(ring(penalty), {0: 1, 1: 1})] + [(odd, {})] * (penalty < 1e14):
        result = certify.check(certify.load(document, evidence=evidence), **PATIENT)
        assert holds(result.lower, total(weights_given(document, evidence)).log(), result.upper)
        assert result.width < 1e-12 * penalty


def test_a_row_that_pays_a_penalty_is_unlikely_but_not_impossible():
    complete = certify.likelihood(ring(1e9), [[1, 1, 0, 0, 0]], **PATIENT)
    assert -1e9 - 10 < complete.lower <= complete.upper < -1e9
    assert -math.inf < certify.likelihood(ring(1e9), [[1, 1, 0, 0, math.nan]], **PATIENT).upper < -1e5


def test_a_huge_constant_does_not_blur_probabilities():
    assert np.all(certify.marginals(ring(1.0, offset=1e20), **PATIENT).widths < 1e-12)


def test_a_count_is_of_states_even_if_the_anchor_recovers_terms_that_were_rounded_away():
    couplings = [[0, 1, 1e6], *[[0, 1, 5e-11]] * 2000, [0, 1, -1e6]]  # added in doubles, these come to 0
    instance = certify.load({"kind": "ising", "n": 32, "couplings": couplings}, evidence={0: 1, 1: 1})
    certificate = Certificate.of(replace(instance, anchor=Anchor(np.zeros(30, np.int64))), Count(proofs=[[]]))
    for answer in certificate.check(instance, Budget()), certify.count(instance, **PATIENT):
        assert answer.lower <= 2**30 <= answer.upper


def test_an_ordinary_model_has_no_anchor():
    assert certify.load(ring(9e5)).base.written is None
    assert b"anchor" not in certify.check(ring(9e5), **PATIENT).certificate.encode()


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ([0], "each free variable"),
        ([0, 2], "each free variable"),
        ([0, -1], "each free variable"),
        ([1, 0], "positive"),
    ],
)
def test_a_bad_anchor_is_rejected(state, reason):
    tables = [{"scope": [0], "table": [1, 0]}, {"scope": [1], "log_table": [0, -1e30]}]
    instance = certify.load({"kind": "factors", "states": [2, 2], "factors": tables})
    with pytest.raises(Rejected, match=reason):
        certify.verify(instance, Certificate.of(replace(instance, anchor=Anchor(np.array(state))), LogZ([]), {}))
