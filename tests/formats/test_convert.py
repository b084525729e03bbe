import json
from itertools import product

import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

import certify
from certify.errors import InputError
from certify.testing.strategies import factor_models, ising_models
from tests.formats import reference
from tests.formats.samples import sample
from tests.formats.values import assert_log_z
from tests.support import oracle


@pytest.mark.parametrize("name", ["a.json", "a.uai", "a.LG"])
@given(
    ising_models(max_spins=4, scales=(1e-6, 1.0, 30.0)) | factor_models(max_variables=4),
    st.sampled_from((1.0, 0.3)),
    st.sampled_from((0.0, 0.1, -5000.3)),
    st.booleans(),
)
def test_the_written_file_has_the_same_log_z(tmp_path_factory, name, document, beta, offset, observe):
    path, document = tmp_path_factory.getbasetemp() / name, document | {"beta": beta, "offset": offset}
    weights = oracle.weights(document, oracle.as_written)
    evidence = dict(enumerate(max(weights)[:1])) if observe else {}
    z = sum((w for x, w in weights.items() if all(x[v] == state for v, state in evidence.items())), arb(0))
    done = certify.convert(document, path, evidence=evidence)

    states, energy = reference.read(path.read_bytes(), name)
    power = arb(str(json.loads(path.read_text())["beta"])) if name == "a.json" else 1
    energies = [energy(x) for x in product(*map(range, states))]
    written = sum(((power * e).exp() for e in energies if e is not None), arb(0))
    assert written.is_zero() if z.is_zero() else abs(written.log() - z.log()) <= done.error + 1e-50  # Arb's own digits
    assert done.error < 1e-10
    assert certify.load(path).base.n == len(max(weights))


def test_json_keeps_beta_name_and_claims(write, tmp_path):
    text = '{"kind": "cut", "n": 2, "beta": 0.3, "name": "],[\\ud800", "claims": [{"at_most": 1.00000000000000000001}]}'
    source = certify.load(write("a.json", text))
    certify.convert(source, tmp_path / "b.json.gz")
    again = certify.load(tmp_path / "b.json.gz")
    assert (again.digest, again.name, again.claims) == (source.digest, source.name, source.claims)


def test_the_command_says_what_took_another_form(write, tmp_path, cli):
    source, target = write("a.json", sample("ising")), tmp_path / "b.uai"
    result = cli("convert", source, target, "--beta", 2, "--evidence", write("e", "1 0 1"))
    assert result.status == 0
    assert all(word in result.out for word in ("evidence is built in", "beta = 2", "offset", "claims are left out"))
    assert json.loads(cli("convert", source, "-o", target, "--json").out)["format"] == "uai"


def test_weights_beyond_doubles_need_logarithms(tmp_path):
    strong = {"kind": "ising", "n": 2, "couplings": [[0, 1, 1000]]}
    with pytest.raises(InputError, match=r"\.LG"):
        certify.convert(strong, tmp_path / "a.uai")
    certify.convert(strong, tmp_path / "a.LG")
    assert_log_z(certify.load(tmp_path / "a.LG"), (4 * arb(1000).cosh()).log())


def test_a_refusal_leaves_the_target_alone(write):
    target, model = write("a.uai", "before"), {"kind": "ising", "n": 1}
    write("a.uai.evid", "1 0 1")
    with pytest.raises(InputError, match="would be read as its evidence"):
        certify.convert(model, target)
    with pytest.raises(InputError, match="unknown format to write"):
        certify.convert(model, target, to="cnf")
    assert target.read_text() == "before"


def test_an_offset_cannot_fill_the_memory_with_tables(tmp_path):
    with pytest.raises(InputError, match="those that hold the offset"):
        certify.convert({"kind": "factors", "states": [10**6], "factors": [], "offset": 5e6}, tmp_path / "a.uai")
