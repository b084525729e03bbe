"""What the tests of the queries share: small models with evidence, their exact laws, and a round trip."""

from flint import arb
from hypothesis import strategies as st

import certify
from certify.certificate import Certificate
from certify.testing.strategies import factor_models, ising_models
from tests.support import oracle

EXACT = {"time_limit": 60}
INEXACT = {"methods": ("mean-field", "quadratic", "trw"), "time_limit": 0.12}


@st.composite
def posed(draw, models=ising_models(max_spins=6) | factor_models(max_variables=5)):  # noqa: B008
    """An instance with some evidence, and the weight of each state that agrees with it."""
    document = draw(models)
    states = document["states"] if document["kind"] == "factors" else [2] * document["n"]
    observed = draw(st.sets(st.sampled_from(range(len(states))), max_size=2)) if states else ()
    evidence = {v: draw(st.integers(0, states[v] - 1)) for v in sorted(observed)}
    return certify.load(document, evidence=evidence), document, weights_given(document, evidence)


def weights_given(document, evidence):
    weights = oracle.weights(document, oracle.as_written)
    return {state: weight for state, weight in weights.items() if all(state[v] == s for v, s in evidence.items())}


def total(weights, event=lambda state: True):
    return sum((weight for state, weight in weights.items() if event(state)), arb(0))


def holds(lower, value, upper):
    """The oracle's balls are far narrower than a double, so only a value that is an end itself can overlap one."""
    return not (value < arb(float(lower)) or value > arb(float(upper))) and value.is_finite()


def verified(instance, answer):
    return certify.verify(instance, Certificate.decode(answer.certificate.encode()))
