"""The certificates of tests/certificates/ keep their verdicts and their answers, however they are computed."""

import importlib
import json
import os
import pkgutil
import subprocess
import sys

import numpy as np
import pytest

from certify import rules
from certify.kernel import questions as statements
from certify.kernel.goal import Goal
from tests.support import stored
from tests.support.forgery import places
from tests.support.verdicts import gaps

ROUNDING = 1e-10
WITHOUT_PROOF = {"grid.trivial", "potts.trivial", "formula.count-above"}
REPORT = """
import json, numba, threadpoolctl
from tests.support import stored
answers = stored.answers()
libraries = [found for found in threadpoolctl.threadpool_info() if found["internal_api"] == "openblas"]
print(json.dumps([answers, libraries, numba.config.DISABLE_JIT]))
"""


def each(*kinds):
    paths = [path for kind in kinds for path in stored.files(kind)]
    return pytest.mark.parametrize("path", paths, ids=[path.stem for path in paths])


def output_of(*arguments, **environment):
    command, root = [sys.executable, *arguments], stored.FOLDER.parents[1]
    return json.loads(subprocess.check_output(command, cwd=root, env=os.environ | environment))


def options_of(path, folder):
    """Those that the certificate was made with."""
    reading = json.loads(path.read_bytes()).get("reading", {})
    if pairs := reading.get("evidence"):
        reading["evidence"] = folder / "evidence"
        reading["evidence"].write_text(" ".join([str(len(pairs)), *(f"{v} {s}" for v, s in pairs)]))
    return [f"--{name}={value}" for name, value in reading.items()]


def differing(answers, record, tolerance):
    expected = stored.recorded(record)
    assert answers.keys() == expected.keys()
    return [name for name in answers if not stored.agree(answers[name], expected[name], tolerance)]


@each("accepted")
def test_an_accepted_certificate_gives_its_recorded_answer_which_is_true(path):
    instance, statement, answer = stored.verified(path)
    assert gaps(stored.model_of(path), instance, statement, answer) is not None
    assert stored.agree(stored.numbers(answer), stored.recorded("answers").get(path.stem, []), ROUNDING)


def test_no_rule_writes_to_the_model_of_a_goal(monkeypatch):
    """The arrays are writable, and every later step would believe the change."""
    first_seen = {}

    def model(goal):
        for array in list(vars(goal._model).values()):
            if isinstance(array, np.ndarray) and id(array) not in first_seen:
                first_seen[id(array)] = array, array.tobytes()
        return goal._model

    monkeypatch.setattr(Goal, "model", property(model))
    for path in stored.files("accepted"):
        stored.verified(path)
    assert first_seen
    assert all(array.tobytes() == before for array, before in first_seen.values())


@each("rejected", "unreadable")
def test_a_refusal_gives_its_recorded_reason(path):
    reason = stored.refusal(path)
    assert reason.startswith(path.parent.name)
    assert stored.recorded("reasons")[path.stem] in reason


@pytest.mark.parametrize(("kind", "status"), [("accepted", 0), ("rejected", 1), ("unreadable", 2)])
def test_the_command_gives_the_same_verdicts(cli, kind, status, tmp_path):
    for path in stored.files(kind):
        options = [] if kind == "unreadable" else options_of(path, tmp_path)
        expected = 3 if path.stem in WITHOUT_PROOF else status
        assert cli("verify", stored.model_of(path), path, *options).status == expected, path.name


@pytest.mark.parametrize(("package", "key"), [(rules, "rule"), (statements, "about")])
def test_every_rule_and_statement_has_an_accepted_certificate(package, key):
    documents = [json.loads(path.read_bytes()) for path in stored.files("accepted")]
    used = {node[field] for node, field in places(documents) if field == key}
    modules = [importlib.import_module(m.name) for m in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
    configs = [getattr(value, "__struct_config__", None) for module in modules for value in vars(module).values()]
    tags = {config.tag for config in configs if config and config.tag_field == key}
    assert used == {tag for tag in tags if tag.islower()}  # a class without a tag of its own is tagged with its name


@pytest.mark.parametrize("threads", [1, 2])
def test_with_other_thread_counts(threads):
    answers, libraries, _ = output_of("-c", REPORT, OPENBLAS_NUM_THREADS=str(threads), OMP_NUM_THREADS=str(threads))
    assert differing(answers, "answers", ROUNDING) == []
    if {library["num_threads"] for library in libraries} != {threads}:
        pytest.skip("this machine's BLAS did not take the thread count")


def test_with_another_blas_kernel():
    """Nehalem's has no fused multiply-add and short vectors, so it rounds unlike that of any recent processor."""
    answers, libraries, _ = output_of("-c", REPORT, OPENBLAS_CORETYPE="Nehalem")
    assert differing(answers, "answers", ROUNDING) == []
    if {library["architecture"] for library in libraries} != {"Nehalem"}:
        pytest.skip("this machine's BLAS has no such kernel")


def test_without_the_compiler():
    answers, _, interpreted = output_of("-Wignore", "-c", REPORT, NUMBA_DISABLE_JIT="1")
    assert interpreted
    assert differing(answers, "answers", ROUNDING) == []
