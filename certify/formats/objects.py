"""Models that other Python libraries hold. None of those libraries is imported."""

import os
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.formats import matrices, native
from certify.formats.bayes import normalisation_note
from certify.formats.documents import numbers
from certify.formats.instance import Instance
from certify.formats.labels import Names, in_order, names_along, numbering
from certify.formats.load import load, with_options
from certify.formats.numbers import Numbers
from certify.formats.quadratic import SPIN_MEANING, domain, minimising, one_each, with_fields
from certify.formats.source import naming
from certify.formats.tables import PRODUCT_MEANING
from certify.kernel.model import FactorGraph, Ising

_NAMES_OF_FIELDS = ("field", "fields", "h", "bias")


def as_instance(source: Any) -> Instance:
    """Whatever the functions of the API take for a model."""
    if isinstance(source, Instance):
        return source
    if isinstance(source, Ising | FactorGraph):
        return Instance(source, SPIN_MEANING if isinstance(source, Ising) else PRODUCT_MEANING)
    if isinstance(source, str | os.PathLike | dict):
        return load(source)
    if isinstance(source, np.ndarray) or hasattr(source, "tocoo"):
        return from_matrix(source)
    # A pgmpy network is also a networkx graph, so it comes first.
    for method, reader in (("check_model", from_pgmpy), ("to_numpy_vectors", from_dimod), ("edges", from_networkx)):
        if hasattr(source, method):
            return reader(source)
    raise InputError(
        f"{type(source).__name__} is not a model; give a path, dict or matrix, or a dimod, pgmpy or networkx object"
    )


def from_matrix(J: Any, h: Any = None, *, offset: float = 0.0, beta: float | None = None) -> Instance:
    """Spins with the energy offset + hᵀx + ½xᵀJx. J, dense or sparse, is symmetric, or is one triangle of that.

    The columns of a data frame, and a series of fields, are matched to the frame's rows by label.
    """
    labels, columns = names_along(J, "index"), names_along(J, "columns")
    if columns is not None:
        if labels is None or (labels == numbering(len(columns)) and set(labels) != set(columns)):
            labels = columns  # the rows have no names of their own
        with naming("the columns of J"):
            J = in_order(np.asarray(J), columns, labels, axis=1)
    if hasattr(J, "tocoo"):
        if len(J.shape) != 2:
            raise InputError(f"the matrix has shape {J.shape}; it must be square")
        sparse = J.tocoo(copy=True)
        sparse.sum_duplicates()
        entries = matrices.sparse_entries(sparse.shape, sparse.row, sparse.col, sparse.data)
    else:
        entries = matrices.dense_entries(J)
    instance = matrices.of_entries(entries, _matched(h, "h", labels or numbering(entries[0])), offset)
    return with_options(replace(instance, labels=labels), beta)


def _matched(vector: Any, name: str, known: Names) -> Any:
    """A series in the order of the known names, and anything else as it is."""
    names = names_along(vector, "index")
    with naming(name):
        return vector if names is None else in_order(np.asarray(vector), names, known)


def from_networkx(
    graph: Any, *, weight: str | None = "weight", field: str | None = "field", beta: float | None = None
) -> Instance:
    """Spins on the nodes, coupled by the edge attribute `weight`: by 1 if that is None or no edge has attributes."""
    if hasattr(graph, "vartype"):
        raise InputError(
            "this graph came from dimod, whose biases have the opposite sign; give the model to from_dimod"
        )
    if graph.is_directed():
        raise InputError("the graph is directed, so a pair could count once or twice; give an undirected graph")
    nodes, edges = list(graph.nodes), list(graph.edges(data=True))
    index = {node: k for k, node in enumerate(nodes)}
    plain = weight is None or (weight == "weight" and not any(data for *_, data in edges))
    for u, v, data in edges:
        if u == v or not (plain or weight in data):
            cause = "is a self-coupling" if u == v else f"has no {weight!r}; name another with weight=, or None for 1"
            raise InputError(f"the edge {reprlib.repr((u, v))} {cause}")
    w = numbers(
        [1 if plain else data[weight] for *_, data in edges], lambda k: f"the edge {reprlib.repr(edges[k][:2])}"
    )
    field = _field_in_use(field, {key for node in nodes for key in graph.nodes[node]})
    h = numbers([graph.nodes[node].get(field, 0) for node in nodes], lambda k: f"the node {reprlib.repr(nodes[k])}")
    i, j = (np.array([index[edge[end]] for edge in edges], np.int64) for end in range(2))
    model = with_fields(len(nodes), i, j, w.finite("the coupling"), h.finite("the field"))
    terms = f"w is {1 if plain else repr(weight)} and h is {0 if field is None else repr(field)}"
    note = f"variables are numbered in the order of the nodes; {terms}"
    return with_options(Instance(model, SPIN_MEANING, notes=(note,), labels=nodes), beta)


def _field_in_use(field: str | None, attributes: set[Any]) -> str | None:
    """Only the default may be absent from every node, and only if no other attribute is named like a field."""
    if field is None or field in attributes:
        return field
    if field != "field" or any(str(name).lower() in _NAMES_OF_FIELDS for name in attributes):
        raise InputError(
            f"no node has the attribute {field!r}; they have {reprlib.repr(sorted(map(str, attributes)))}. "
            "Name the fields with field=, or give None for no fields"
        )
    return None


def from_dimod(model: Any, *, beta: float | None = None) -> Instance:
    """A BinaryQuadraticModel with energy E, for Z = Σ exp(−beta·E)."""
    vartype = getattr(getattr(model, "vartype", None), "name", None)
    if vartype not in ("SPIN", "BINARY") or not hasattr(model, "to_numpy_vectors"):
        raise InputError(f"{type(model).__name__} is not a binary quadratic model of dimod")
    linear, (heads, tails, biases), offset = model.to_numpy_vectors(variable_order=list(model.variables))
    h, w, constant = (
        numbers(np.ravel(part).tolist(), lambda _: "the dimod model").finite("a bias")
        for part in (linear, biases, offset)
    )
    spins = with_fields(len(h), heads.astype(np.int64), tails.astype(np.int64), -w, -h, -constant, vartype == "BINARY")
    notes = ("variables are numbered in the order of the model's `variables`",)
    return with_options(minimising(spins, vartype == "BINARY", notes, list(model.variables)), beta)


def from_pgmpy(network: Any, *, evidence: Mapping[Any, Any] | None = None, beta: float | None = None) -> Instance:
    """A discrete Bayesian network, Markov network or factor graph. `evidence` maps names to state names."""
    try:
        network.check_model()
        factors = network.get_cpds() if hasattr(network, "get_cpds") else network.get_factors()
        named = [(variable, list(f.state_names[variable])) for f in factors for variable in f.variables]
    except (ValueError, AttributeError) as error:
        raise InputError(f"not a complete, discrete pgmpy model: {error}") from None
    states = dict(named)
    for variable, names in named:
        if names != states[variable]:
            raise InputError(f"the factors do not agree on the states of {variable!r}, or on their order")
    order = dict.fromkeys([*(node for node in network.nodes if node in states), *states])
    index = {variable: k for k, variable in enumerate(order)}
    tables = [{"scope": [index[v] for v in f.variables], "table": f.values.ravel().tolist()} for f in factors]
    with naming("the pgmpy model"):
        instance = native.read({"kind": "factors", "states": [len(states[v]) for v in order], "factors": tables})
    notes = ["variables are numbered in the order of the network's nodes"]
    if hasattr(network, "get_cpds"):
        entries = np.concatenate(
            [np.empty(0), *(f.values.T for f in factors)], axis=None
        )  # the child is the first axis
        rows = np.array([len(f.values) for f in factors for _ in range(f.values[0].size)], np.int64)
        notes.append(normalisation_note(entries, rows))
    for variable, state in () if evidence is None else evidence.items():
        if state not in states.get(variable, ()):
            raise InputError(f"evidence: the model has no variable {variable!r} with a state {state!r}")
    observed = None if evidence is None else {index[v]: states[v].index(state) for v, state in evidence.items()}
    names = [states[variable] for variable in order]
    instance = Instance(instance.base, PRODUCT_MEANING, notes=tuple(notes), labels=list(order), state_names=names)
    return with_options(instance, beta, observed)


def from_rbm(
    weights: Any, visible_bias: Any, hidden_bias: Any, *, spins: bool = False, beta: float | None = None
) -> Instance:
    """A restricted Boltzmann machine on 0/1 units, or on spins. `weights` has a row for each visible unit."""
    w = Numbers.of_array(weights, "weights", 2).finite("the weight")
    visible, hidden = np.shape(weights)
    rows = names_along(weights, "index") or numbering(visible)
    columns = names_along(weights, "columns") or numbering(hidden)
    visible_bias, hidden_bias = (
        _matched(visible_bias, "visible_bias", rows),
        _matched(hidden_bias, "hidden_bias", columns),
    )
    a = one_each(Numbers.of_array(visible_bias, "visible_bias", 1), visible, "visible_bias, for the rows of weights")
    b = one_each(Numbers.of_array(hidden_bias, "hidden_bias", 1), hidden, "hidden_bias, for the columns of weights")
    i, j = np.indices((visible, hidden)).reshape(2, -1)
    model = with_fields(visible + hidden, i, visible + j, w, np.append(a, b), binary=not spins)
    meaning = f"the sum of exp(beta·(vᵀWh + aᵀv + bᵀh)) over {domain(not spins)}, the visible units numbered first"
    if columns == numbering(hidden) or not set(rows).isdisjoint(columns):  # then they do not name the hidden units
        columns = [f"hidden {name}" for name in columns]
    labels = None if names_along(weights, "columns") is None else rows + columns
    return with_options(Instance(model, meaning, labels=labels), beta)
