"""Models held by other libraries, against those libraries' own energies."""

import json
from itertools import product
from types import SimpleNamespace

import dimod
import networkx
import numpy as np
import pytest
import scipy.sparse
from dimod.serialization import coo
from flint import arb

import certify
from certify.errors import InputError
from certify.formats.objects import as_instance
from tests.formats.values import assert_log_z
from tests.support import oracle

TRIANGLE = {"kind": "ising", "n": 3, "couplings": [[0, 1, 0.5], [1, 2, -1], [0, 2, 2]], "fields": [0.25, 0, -1]}
UPPER = np.array([[0, 0.5, 2], [0, 0, -1], [0, 0, 0]])


@pytest.mark.parametrize("matrix", [UPPER, UPPER.T, UPPER + UPPER.T])
@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, scipy.sparse.csr_matrix, scipy.sparse.lil_array])
def test_matrices(matrix, form):
    instance = certify.from_matrix(form(matrix), TRIANGLE["fields"], offset=3, beta=0.5)
    assert instance.digest == certify.load(TRIANGLE | {"offset": 3, "beta": 0.5}).digest


def test_networkx():
    graph = networkx.MultiGraph()
    graph.add_nodes_from([("z", {"field": 0.25}), (1, 2), ("a", {"field": -1})])
    graph.add_weighted_edges_from([("z", (1, 2), 0.5), ((1, 2), "a", -1), ("a", "z", 1.5), ("z", "a", 0.5)])
    assert as_instance(graph).digest == certify.load(TRIANGLE).digest
    assert_log_z(as_instance(networkx.path_graph(2)), (4 * arb(1).cosh()).log())


def test_a_graph_may_have_no_fields():
    graph = networkx.path_graph(2)
    graph.nodes[0]["colour"] = "red"
    assert_log_z(certify.from_networkx(graph), (4 * arb(1).cosh()).log())
    graph.nodes[0]["h"] = 3
    assert_log_z(certify.from_networkx(graph, field=None), (4 * arb(1).cosh()).log())
    assert certify.from_networkx(graph, field="h").model.fields.tolist() == [3, 0]
    with pytest.raises(InputError, match=r"no node has the attribute 'field'; they have \['colour', 'h'\]"):
        certify.from_networkx(graph)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("kind", [dimod.BQM, dimod.Float32BQM, dimod.DictBQM])
def test_dimod(write, vartype, kind):
    model = kind({2: 0.5, 0: -1.25, 7: 0}, {(0, 2): 3, (7, 2): -0.125}, 42, vartype)
    energies = dimod.ExactSolver().sample(model).record.energy
    value = sum(arb(-float(energy)).exp() for energy in energies).log()
    assert_log_z(as_instance(model), value)
    assert_log_z(certify.load(write("a.coo", coo.dumps(model, vartype_header=True))), value + 42)
    assert_log_z(certify.load(write("a.json", json.dumps(dimod.BQM(model).to_serializable()))), value)


def test_dimod_keeps_its_offset():
    model = dimod.BQM({}, {("s0", "s1"): 1}, 42, "SPIN")
    for instance in certify.from_dimod(model), certify.load(model.to_serializable()):
        assert_log_z(instance, (4 * arb(1).cosh()).log() - 42)
    assert_log_z(certify.from_dimod(dimod.BQM("BINARY")), 0)


@pytest.mark.parametrize("spins", [False, True])
def test_rbm(spins):
    weights, a, b = np.array([[0.5, -1], [2, 0.25], [0, 1]]), np.array([1, -0.5, 0]), np.array([0.75, -2])
    states = map(np.array, product((-1, 1) if spins else (0, 1), repeat=5))
    value = sum(arb(x[:3] @ weights @ x[3:] + a @ x[:3] + b @ x[3:]).exp() for x in states).log()
    assert_log_z(certify.from_rbm(weights, a, b, spins=spins), value)


def network(states_of_x=("no", "yes")):
    """The parts of a pgmpy Bayesian network that are read. There the child is the first axis."""
    x = SimpleNamespace(variables=["X"], values=np.array([0.25, 0.75]), state_names={"X": ["no", "yes"]})
    table = np.array([[0.5, 0.125], [0.25, 0.125], [0.25, 0.75]])
    y = SimpleNamespace(variables=["Y", "X"], values=table, state_names={"Y": list("abc"), "X": list(states_of_x)})
    return SimpleNamespace(nodes=["X", "Y"], edges=[("X", "Y")], get_cpds=lambda: [y, x], check_model=lambda: True)


def test_pgmpy():
    assert_log_z(as_instance(network()), 0)
    instance = certify.from_pgmpy(network(), evidence={"Y": "c"})
    assert instance.evidence == {1: 2}
    assert_log_z(instance, arb("0.625").log())


def test_as_instance_takes_our_own_forms(write):
    instance = certify.load(TRIANGLE)
    assert as_instance(instance) is instance
    for source in TRIANGLE, write("a.json", json.dumps(TRIANGLE)), instance.model, instance.model.as_factors:
        assert_log_z(as_instance(source), oracle.log_z(TRIANGLE))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: as_instance(3), "int is not a model"),
        (lambda: as_instance(np.eye(2)), r"J\[0\]\[0\]: the diagonal"),
        (lambda: as_instance(scipy.sparse.csr_array(UPPER + 2 * UPPER.T)), r"J\[0\]\[1\].*mirror"),
        (lambda: certify.from_matrix([[0, 1], [1]]), "differ in length"),
        (lambda: as_instance(networkx.DiGraph()), "directed"),
        (lambda: as_instance(networkx.Graph([(0, 0)])), "self-coupling"),
        (lambda: as_instance(networkx.Graph([(0, 1, {"bias": 2})])), "has no 'weight'"),
        (lambda: as_instance(networkx.Graph([(0, 1, {"weight": "2"})])), r"edge \(0, 1\): expected a number"),
        (lambda: certify.from_networkx(networkx.path_graph(2), field="misspelt"), "no node has the attribute"),
        (lambda: certify.from_networkx(networkx.path_graph(2), weight="misspelt"), "has no 'misspelt'"),
        (lambda: certify.convert(UPPER, "unwritten.json", format="uai"), "give to="),
        (lambda: as_instance(dimod.to_networkx_graph(dimod.BQM("SPIN"))), "from_dimod"),
        (lambda: certify.from_dimod(dimod.QM()), "not a binary quadratic model"),
        (lambda: certify.from_rbm(np.ones((3, 2)), [0, 0], [0, 0, 0]), "visible_bias"),
        (lambda: certify.from_pgmpy(network(("yes", "no"))), "states of 'X'"),
        (lambda: certify.from_pgmpy(network(), evidence={"Y": 2}), "no variable 'Y' with a state 2"),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_objects_that_could_be_misread_are_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_masked_entries_are_not_read_as_what_lies_under_them():
    couplings = [[0, 5.0], [5.0, 0]]
    assert certify.from_matrix(np.ma.array(couplings)).model.couplings.tolist() == [5]
    with pytest.raises(InputError, match="masked"):
        certify.from_matrix(np.ma.array(couplings, mask=[[0, 1], [1, 0]]))


def test_a_repeated_boolean_is_not_counted_twice(tmp_path):
    twice = scipy.sparse.coo_matrix(([True, True], ([0, 0], [1, 1])), shape=(2, 2))
    assert certify.from_matrix(twice).model.couplings.tolist() == [1]
    scipy.sparse.save_npz(tmp_path / "a.npz", twice)
    with pytest.raises(InputError, match="given twice"):
        certify.load(tmp_path / "a.npz")
