"""Whatever carries labels is matched by them, or refused. It is never taken in the wrong order."""

import math

import dimod
import networkx
import numpy as np
import pandas as pd
import pytest

import certify
from certify.errors import InputError
from certify.formats.load import with_options
from certify.formats.objects import as_instance
from certify.formats.observations import read_spins, read_states, read_vector
from tests.formats.test_objects import TRIANGLE, UPPER, network

EXACT = {"methods": ["exact"], "time_limit": 600}
FIELDS = TRIANGLE["fields"]
ROWS = [[1, 0, 0], [1, 1, 0]]
SHUFFLE = [2, 0, 1]


def read_weights(source, instance):
    return read_vector(source, "weights", instance)


def graph_on(labels):
    graph = networkx.Graph()
    graph.add_nodes_from((label, {"field": h}) for label, h in zip(labels, FIELDS, strict=True))
    graph.add_weighted_edges_from((labels[i], labels[j], w) for i, j, w in TRIANGLE["couplings"])
    return graph


def bqm_on(labels):
    model = dimod.BQM("SPIN")
    model.add_linear_from(zip(labels, FIELDS, strict=True))
    return model


def frame_on(labels):
    return pd.DataFrame(UPPER + UPPER.T, index=labels, columns=labels)


@pytest.fixture(
    params=[
        (["z", "a", "m"], graph_on),
        ([1, 2, 0], graph_on),
        ([(0, 1), (0, 0), (1, 0)], graph_on),
        (["z", "a", "m"], bqm_on),
        ([("a", 0), ("m", 1), ("z", 2)], lambda labels: bqm_on(labels).to_serializable()),
        (["z", "a", "m"], lambda labels: certify.from_matrix(frame_on(labels))),
        ([0, 1, 2], lambda _: TRIANGLE),
    ]
)
def labelled(request):
    labels, make = request.param
    return labels, as_instance(make(labels))


def test_columns_are_matched_by_label(labelled):
    labels, instance = labelled
    assert read_states(pd.DataFrame(ROWS, columns=labels).iloc[:, SHUFFLE], instance).tolist() == ROWS


def test_weights_and_evidence_are_matched_by_label(labelled):
    labels, instance = labelled
    assert read_weights(pd.Series([5, 6, 7], labels).iloc[SHUFFLE], instance).tolist() == [5, 6, 7]
    assert with_options(instance, evidence=pd.Series([1, 0, 0], labels).iloc[[2, 0]]).evidence == {2: 0, 0: 1}


def test_the_questions_do_not_depend_on_the_order_of_the_labels():
    graph, frame = graph_on("zam"), pd.DataFrame(ROWS, columns=list("zam")).iloc[:, SHUFFLE]
    assert certify.likelihood(graph, frame, **EXACT).lower == certify.likelihood(TRIANGLE, ROWS, **EXACT).lower
    assert certify.tail(graph, pd.Series({"a": 6, "m": 7, "z": 5}), at_least=9, **EXACT).weights.tolist() == [5, 6, 7]
    assert certify.fit(frame, graph=graph, **EXACT).data.tolist() == ROWS


@pytest.mark.parametrize(
    ("name", "format", "text"),
    [
        ("a.coo", "coo-spin", "3 5 1\n5 9 1\n"),
        ("a.qubo", "qubo-listed", "p qubo 0 10 0 2\n3 5 1\n5 9 1\n"),
        ("a.fg", None, "1\n3\n9 3 5\n2 2 2\n1\n0 1\n"),
        (
            "a.json",
            None,
            '{"variable_ids": [9, 3, 5], "variable_domain": "spin", "scale": 1, "offset": 0, "linear_terms": [], '
            '"quadratic_terms": []}',
        ),
    ],
)
def test_the_labels_in_a_models_file_count(write, name, format, text):
    frame = pd.DataFrame(ROWS, columns=[3, 5, 9]).iloc[:, SHUFFLE]
    assert read_states(frame, certify.load(write(name, text), format=format)).tolist() == ROWS


@pytest.mark.parametrize("labels", [["z", "a", "m"], [0, 1, 2]])
def test_names_that_pandas_saved_in_a_file_count(write, labels):
    instance, frame = as_instance(graph_on(labels)), pd.DataFrame(ROWS, columns=labels).iloc[:, SHUFFLE]
    assert read_states(write("a.csv", frame.to_csv(index=False)), instance, header=True).tolist() == ROWS
    column = pd.Series([5, 6, 7], labels).iloc[SHUFFLE].to_frame()
    for text in column.to_csv(), column.to_json(), column.T.to_json():
        assert read_weights(write("weights", text), instance).tolist() == [5, 6, 7]


def test_a_row_of_weights_under_names(write):
    assert read_weights(write("a.csv", "m,z,a\n7,5,6\n"), as_instance(graph_on("zam"))).tolist() == [5, 6, 7]


@pytest.mark.parametrize("header", ["x,y,z", "1,2,3", "some title"])
def test_a_header_that_names_no_variable_is_skipped(write, header):
    path = write("a.csv", f"{header}\n1,0,0\n1,1,0\n")
    assert read_states(path, certify.load(TRIANGLE), header=True).tolist() == ROWS


@pytest.mark.parametrize("header", ["M,Z,A", "m,z,x"])
def test_a_header_that_nearly_names_the_variables_is_refused(write, header):
    with pytest.raises(InputError, match="is not among"):
        read_states(write("a.csv", f"{header}\n1,0,0\n"), as_instance(graph_on("zam")), header=True)


def test_a_frame_without_names_is_an_array():
    assert read_states(pd.DataFrame(ROWS), as_instance(graph_on("zam"))).tolist() == ROWS


def test_variables_that_no_column_names_are_hidden():
    assert read_states(pd.DataFrame({"m": [1], "z": [0]}), as_instance(graph_on("zam"))).tolist() == [[0, -1, 1]]


def test_listed_columns_stand_in_for_labels():
    frame = pd.DataFrame(ROWS, columns=list("xyz")).iloc[:, SHUFFLE]
    assert read_states(frame, certify.load(TRIANGLE), columns=SHUFFLE).tolist() == ROWS


def test_a_fit_numbers_its_spins_as_likelihood_will():
    assert read_spins(pd.DataFrame(ROWS).iloc[:, SHUFFLE], None).tolist() == ROWS
    assert read_spins(pd.DataFrame(ROWS, columns=list("zam")), None).tolist() == ROWS


@pytest.mark.parametrize("labels", [["z", "a", "m"], [0, 1, 2], [7, 3, 5]])
def test_a_matrix_and_its_fields(labels):
    frame, fields, digest = frame_on(labels), pd.Series(FIELDS, labels).iloc[SHUFFLE], certify.load(TRIANGLE).digest
    for matrix in frame, frame.iloc[:, SHUFFLE], frame.reset_index(drop=True), frame.rename(columns=str):
        assert certify.from_matrix(matrix, fields).digest == digest
    assert certify.from_matrix(UPPER, pd.Series(FIELDS).iloc[SHUFFLE]).digest == digest


@pytest.mark.parametrize("hidden", [["p", "q"], [0, 1]])
@pytest.mark.parametrize("visible", [["z", "a", "m"], [0, 1, 2]])
def test_an_rbm_and_its_biases(visible, hidden):
    weights = pd.DataFrame([[0.5, -1], [2, 0.25], [0, 1]], visible, hidden)
    a, b = pd.Series([1, -0.5, 0], visible), pd.Series([0.75, -2], hidden)
    instance = certify.from_rbm(weights, a.iloc[SHUFFLE], b.iloc[::-1])
    assert instance.digest == certify.from_rbm(*map(np.asarray, (weights, a, b))).digest
    data = read_states(pd.DataFrame([[1, 0, 0]], columns=visible).iloc[:, SHUFFLE], instance)
    assert data.tolist() == [[1, 0, 0, -1, -1]]


def test_pgmpy_takes_a_series_of_state_names_and_a_frame_of_state_numbers():
    assert certify.from_pgmpy(network(), evidence=pd.Series({"Y": "c", "X": "no"})).evidence == {1: 2, 0: 0}
    answer = certify.likelihood(network(), pd.DataFrame({"Y": [2], "X": [1]}), **EXACT)
    assert answer.lower == pytest.approx(math.log(0.75 * 0.75))


def with_states_of_x(names):
    renamed = network()
    for table in renamed.get_cpds():
        table.state_names["X"] = names
    return renamed


@pytest.mark.parametrize("names", [[1, 0], [True, False], ["TRUE", "FALSE"], [1.0, 2.0], ["01", "02"], [5, -1]])
def test_a_states_name_is_not_taken_for_another_states_number(names):
    with pytest.raises(InputError, match="states of 'X' are called"):
        certify.likelihood(with_states_of_x(names), pd.DataFrame({"X": [True]}), **EXACT)


@pytest.mark.parametrize("names", [[0, 1], [False, True], [0.0, 1.0], [-1, 1], [-1.0, 1.0]])
def test_a_states_name_may_be_its_own_number(names):
    answer = certify.likelihood(with_states_of_x(names), pd.DataFrame({"X": names[1:]}), **EXACT)
    assert answer.lower == pytest.approx(math.log(0.75))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: certify.likelihood(TRIANGLE, pd.DataFrame(ROWS, columns=list("zam"))), "'z' is not among"),
        (lambda: certify.likelihood(graph_on("zam"), pd.DataFrame(ROWS, columns=list("zax"))), "'x' is not among"),
        (lambda: certify.likelihood(graph_on("zam"), pd.DataFrame(ROWS, columns=list("zaa"))), "'a' occurs twice"),
        (lambda: certify.likelihood(graph_on("zam"), pd.DataFrame([[1, 1]])), "2 columns for 3 variables"),
        (lambda: certify.likelihood(graph_on([1, "1", 2]), pd.DataFrame({1: [1]})), "'1' occurs twice"),
        (lambda: certify.fit(pd.DataFrame(ROWS, columns=list("zam")), graph=TRIANGLE), "'z' is not among"),
        (lambda: certify.tail(TRIANGLE, pd.Series(FIELDS, list("zam")), at_least=1), "weights: the label 'z'"),
        (lambda: certify.load(TRIANGLE, evidence=pd.Series({"z": 1})), "evidence: the label 'z'"),
        (lambda: certify.from_matrix(frame_on(list("zam")), pd.Series(FIELDS, list("zax"))), "h: the label 'x'"),
        (lambda: certify.from_matrix(UPPER, pd.Series(FIELDS, list("zam"))), "h: the label 'z'"),
        (lambda: certify.from_matrix(pd.DataFrame(UPPER, list("zam"), list("zax"))), "columns of J: the label 'x'"),
        (lambda: certify.from_rbm(UPPER, FIELDS, pd.Series(FIELDS, list("zam"))), "hidden_bias: the label 'z'"),
    ],
)
def test_labels_that_do_not_match_are_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
