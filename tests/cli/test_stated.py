"""A certificate states what it proves, and `verify` holds it to that."""

import gzip
import json
import math
import re
import shlex

import pytest

import certify
from certify.certificate import Certificate
from certify.queries.stated import certificate_for
from tests.support import stored

pytestmark = pytest.mark.usefixtures("folder")

GLASS = certify.generate("sk", 6, field=0.5)
FORMULA = {"kind": "factors", "states": [2] * 3, "factors": [{"scope": [0, 1, 2], "table": [0, 1, 1, 0, 1, 1, 1, 0]}]}
QUESTIONS = ["check", "map", "marginals", "count", "tail --at-least 4", "sweep --points 3", "likelihood rows.csv"]


def without_proofs(statement):
    proofs = [[] for part in statement.get("proofs", []) if isinstance(part, list)]
    return {key: value for key, value in statement.items() if key != "tree"} | (
        {"proofs": proofs} if "proofs" in statement else {}
    )


@pytest.mark.parametrize("question", QUESTIONS)
def test_every_query_states_its_answer_and_needs_its_proofs(cli, saved, folder, question):
    path, (name, *options) = saved(FORMULA if question == "count" else GLASS), question.split()
    (folder / "rows.csv").write_text("1,1,-1,1,1,-1\n")
    assert cli(name, path, *options, "-o", "cert").status == 0
    written = json.loads((folder / "cert").read_text())
    assert (written["version"], cli("verify", path, "cert").status) == (2, 0)
    run = cli("verify", path, saved(written | {"statement": without_proofs(written["statement"])}, "cut"))
    assert (run.status, run.out) == (1, "")
    assert re.search(r"states that \S+ is in \[.+\], but its proofs reach only \[.+\]", run.err)


def stating(proves):
    return json.dumps(json.loads(certify.check(GLASS).certificate.encode()) | {"proves": proves}).encode()


def test_the_comparison_has_no_tolerance():
    found = certify.verify(GLASS, stating({"log_z": ["-inf", "inf"]}))
    assert certify.verify(GLASS, stating({"log_z": [found.lower, found.upper]})) == found
    for ends in [math.nextafter(found.lower, math.inf), "inf"], ["-inf", math.nextafter(found.upper, -math.inf)]:
        with pytest.raises(certify.Rejected, match=f"reach only .{found.lower!r}, {found.upper!r}"):
            certify.verify(GLASS, stating({"log_z": ends}))


@pytest.mark.parametrize(
    "proves", [{}, {"log_z": []}, {"log_z": [0, 99, 0]}, {"log_z": [99, 0]}, {"log_z": [0, 99], "entropy": [0, 1]}]
)
def test_nothing_is_left_out_of_the_comparison(proves):
    with pytest.raises(certify.Rejected):
        certify.verify(GLASS, stating(proves))


def test_a_model_without_states_is_stated_as_such():
    void = {"kind": "factors", "states": [2], "factors": [{"scope": [0], "table": [0, 0]}]}
    certificate = certify.check(void).certificate
    assert certificate.proves == {"log_z": ["-inf", "-inf"]}
    assert certify.verify(void, certificate).upper == -math.inf


def test_a_certificate_that_states_no_more_than_needs_no_proof_passes(cli, saved):
    empty = json.loads(stating({"log_z": [0, 99]})) | {"statement": {"about": "log-z", "proofs": []}}
    assert cli("verify", saved(GLASS), saved(empty, "cert")).status == 0


@pytest.mark.parametrize("path", stored.files("accepted"), ids=lambda path: path.stem)
def test_every_stored_answer_can_be_stated(path):
    instance, statement, answer = stored.verified(path)
    again = certify.verify(instance, certificate_for(instance, statement, answer))
    assert stored.numbers(again) == stored.numbers(answer)


@pytest.mark.parametrize(("name", "share"), [("released/potts.boundary", 0.1), ("released/grid.structured", 1e-8)])
def test_the_margin_is_small(name, share):
    model = stored.FOLDER / f"{name.partition('.')[0]}.json.gz"
    older = Certificate.decode(gzip.decompress((stored.FOLDER / f"{name}.json.gz").read_bytes()))
    found = certify.verify(model, older)
    lower, upper = certificate_for(certify.load(model), older.statement, found).proves["log_z"]
    assert 0 < found.lower - lower < share * found.width
    assert 0 < upper - found.upper < share * found.width


@pytest.mark.parametrize("name", ["released/potts.boundary", "grid.exact-sliced", "sdp", "quadratic"])
def test_the_margin_covers_another_blas(process, saved, name):
    """Nehalem's kernel has no fused multiply-add and short vectors. Another BLAS ignores the setting."""
    if name.startswith("released"):
        model = stored.FOLDER / "released" / "potts.json.gz"
        older = Certificate.decode(gzip.decompress((stored.FOLDER / f"{name}.json.gz").read_bytes()))
        certificate = certificate_for(certify.load(model), older.statement, certify.verify(model, older))
    elif name.startswith("grid"):
        model = stored.model_of(path := stored.FOLDER / "accepted" / f"{name}.json")
        certificate = certificate_for(*stored.verified(path))
    else:
        model = saved(certify.generate("sk", 40))
        certificate = certify.check(model, methods=name, time_limit=1).certificate
        assert f'"{name}"'.encode() in certificate.encode()
    certificate.save("cert")
    saved({}, "other").write_bytes(model.read_bytes())
    for threads in "12":
        run = process("verify other cert", {"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_NUM_THREADS": threads})
        assert run.returncode == 0, run.stderr


def test_the_example_in_the_documentation(cli, folder):
    page = (stored.FOLDER.parents[1] / "docs" / "certificates.md").read_text("utf-8")
    model, certificate, line = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    (folder / "pair.json").write_text(model)
    (folder / "pair.cert.json").write_text(certificate)
    assert cli(*shlex.split(line)[1:]).status == 0
    assert json.loads((folder / "steps.json").read_text())["steps"]
