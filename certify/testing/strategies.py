"""Hypothesis strategies for small models. Each draws the JSON object of an instance, which `certify.load` takes."""

import itertools
import math
from typing import Any

from hypothesis import strategies as st

SCALES = (1e-12, 1e-6, 0.03, 0.3, 1.0, 3.0, 30.0, 1e3, 1e4)


@st.composite
def ising_models(
    draw: st.DrawFn,
    max_spins: int = 12,
    scales: tuple[float, ...] = SCALES,
    kinds: tuple[str, ...] = ("ising", "cut"),
    min_spins: int = 0,
) -> dict[str, Any]:
    """Sparse and dense, frustrated and ferromagnetic, with and without fields, at one scale or a mixture."""
    n = draw(st.integers(min_spins, max_spins))
    sizes = draw(st.lists(st.sampled_from(scales), min_size=1, max_size=2))
    density, least = draw(st.sampled_from((1.0, 0.5, 0.25))), draw(st.sampled_from((-1.0, -1.0, 0.0)))
    random = draw(st.randoms(use_true_random=True))
    pairs = [pair for pair in itertools.combinations(range(n), 2) if random.random() < density]
    pairs += [(j, i) for i, j in pairs[: draw(st.integers(0, 1))]]
    document = {
        "kind": draw(st.sampled_from(kinds)),
        "n": n,
        "couplings": [[i, j, random.choice(sizes) * random.uniform(least, 1)] for i, j in pairs],
        "offset": draw(st.sampled_from((0.0, 0.0, -2.7))),
        "beta": draw(st.sampled_from((1.0, 1.0, 0.7))),
    }
    if draw(st.booleans()):
        document["fields"] = [random.choice(sizes) * random.uniform(-1, 1) for _ in range(n)]
    return document


@st.composite
def factor_models(
    draw: st.DrawFn, max_variables: int = 7, max_states: int = 3, max_arity: int = 3, zeros: bool = True
) -> dict[str, Any]:
    """With one-state variables, variables in no factor, empty, unsorted and repeated scopes, and maybe zeros."""
    states = draw(st.lists(st.integers(1, max_states), max_size=max_variables))
    spread = draw(st.sampled_from((0.3, 2.0, 10.0, 200.0)))
    zero_share = draw(st.sampled_from((0.0, 0.1, 0.4))) if zeros else 0.0
    random = draw(st.randoms(use_true_random=True))
    arities = [min(len(states), random.choice((0, 1, 2, 2, 2, max_arity, max_arity))) for _ in range(3 * len(states))]
    scopes = [random.sample(range(len(states)), min(arity, max_arity)) for arity in arities]
    scopes = scopes[: draw(st.integers(0, len(scopes)))]

    def table(scope: list[int]) -> list[float]:
        size = math.prod(states[v] for v in scope)
        zero = [size > 1 and random.random() < zero_share for _ in range(size)]
        return [0.0 if is_zero else math.exp(random.uniform(-spread, spread)) for is_zero in zero]

    factors = [{"scope": scope, "table": table(scope)} for scope in scopes + scopes[:1]]
    return {"kind": "factors", "states": states, "factors": factors}
