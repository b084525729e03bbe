import itertools
import math

from hypothesis import given
from hypothesis import strategies as st

import certify
from certify.solvers.orders import banded_order, graph_of, greedy_order
from certify.testing.strategies import factor_models, ising_models

models = (ising_models() | factor_models(max_variables=12)).map(lambda document: certify.load(document).model)


def eliminations(graph, order):
    """The graph as it is just before each variable goes."""
    graph = {v: set(around) for v, around in enumerate(graph)}
    for v in order:
        yield v, graph
        around = graph.pop(v)
        for u in around:
            graph[u] = (graph[u] | around) - {u, v}


@given(models, st.booleans())
def test_each_greedy_step_is_the_best_by_its_score(model, fill):
    states = model.states.tolist()
    order, widths = greedy_order(graph_of(model), states, fill), []

    def width(graph, v):
        return math.log2(math.prod(states[u] for u in graph[v] | {v}))

    def score(graph, v):
        return fill * sum(b not in graph[a] for a, b in itertools.combinations(graph[v], 2)) + width(graph, v) / 4

    for v, graph in eliminations(graph_of(model), order.variables):
        assert score(graph, v) <= min(score(graph, u) for u in graph) + 1e-9
        widths.append(width(graph, v))
    assert len(widths) == model.n
    assert math.isclose(order.width, max(widths, default=0), abs_tol=1e-9)
    assert math.isclose(order.entries, sum(2**width for width in widths))


@given(models)
def test_every_order_is_a_permutation(model):
    graph = graph_of(model)
    for order in (banded_order(graph), greedy_order(graph, model.states, seed=1, max_width=3).variables):
        assert sorted(order) == list(range(model.n))


def test_a_sweep_finds_the_width_of_a_shuffled_grid_and_a_greedy_order_gives_up():
    model = certify.load(certify.generate("grid", 12, shuffle=True)).model
    graph = graph_of(model)
    assert max(len(left[v]) for v, left in eliminations(graph, banded_order(graph))) == 12
    assert greedy_order(graph, model.states, max_width=10).width == math.inf
