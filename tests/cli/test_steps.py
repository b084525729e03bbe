"""`verify --steps` writes all that another checker needs."""

import json
import math

import numpy as np
import pytest

import certify
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal, step
from certify.kernel.steps.basic import on_tables, trivial
from certify.kernel.steps.cases import split
from certify.queries.transcript import Transcript
from tests.support import stored

pytestmark = pytest.mark.usefixtures("folder")

ABOUT_LOG_Z = [path for path in stored.files("accepted") if b'"log-z"' in path.read_bytes()]


def written(take):
    take(Goal(certify.load("a.json").model, Budget(), transcript := Transcript()))
    return json.loads(transcript.encode(""))


@pytest.mark.parametrize("path", ABOUT_LOG_Z, ids=lambda path: path.stem)
def test_every_step_acts_on_a_goal_that_came_before(path, folder):
    found = certify.verify(stored.verified(path)[0], path, steps="steps")
    document = json.loads((folder / "steps").read_text())
    known, cases = {0}, []
    for record in document["steps"]:
        assert record["goal"] in known
        callbacks = [value for value in record["arguments"].values() if isinstance(value, dict) and "cases" in value]
        cases += callbacks[0]["cases"] if callbacks else []
        known |= {record["result"], *cases}
    assert sorted(root["goal"] for root in document["roots"]) == [0, *sorted(cases)]
    assert stored.agree([found.lower, found.upper], document["roots"][0]["bounds"].values(), 1e-14)


def test_cases_are_roots_with_their_models():
    document = written(lambda goal: split(on_tables(goal)[0], 1, prove=lambda _, case: trivial(case)))
    assert document["steps"] == [
        {"step": "on_tables", "goal": 0, "arguments": {}, "result": 1},
        {"step": "split", "goal": 1, "arguments": {"variable": 1, "prove": {"cases": [2, 3]}}, "result": None},
        {"step": "trivial", "goal": 2, "arguments": {}, "result": None},
        {"step": "trivial", "goal": 3, "arguments": {}, "result": None},
    ]
    first, *cases = (root["model"] for root in document["roots"])
    assert (first["pairs"], first["fields"]["data"]) == ({"shape": [1, 2], "data": [0, 1]}, [0.1, 0])
    assert [case["states"]["data"] for case in cases] == [[2], [2]]


def test_arguments_are_written_exactly_as_they_were_at_the_start():
    @step
    def scribble(goal, table, scale=1 / 3):
        table[:] = 0
        trivial(on_tables(goal)[0])

    (record,) = written(lambda goal: scribble(goal, np.array([[5e-324, -math.inf], [0.1 + 0.2, 1e308]]).T))["steps"]
    table = {"shape": [2, 2], "data": [5e-324, 0.1 + 0.2, "-inf", 1e308]}
    assert record["arguments"] == {"table": table, "scale": 1 / 3}


def test_the_report_is_the_same_and_the_file_can_be_replaced(cli, folder):
    cli("check", "a.json", "-o", "cert")
    for _ in range(2):
        assert cli("verify", "a.json", "cert", "--steps", "steps.json") == cli("verify", "a.json", "cert")
    assert json.loads((folder / "steps.json").read_text())["of"] == certify.load("a.json").digest


@pytest.mark.parametrize(("question", "model", "status"), [("map", "a.json", 2), ("check", "b.json", 1)])
def test_nothing_is_written_for_another_question_or_a_rejection(cli, folder, question, model, status):
    cli(question, "a.json", "-o", "cert")
    run = cli("verify", model, "cert", "--steps", "steps")
    assert (run.status, "only for log Z" in run.err, (folder / "steps").exists()) == (status, status == 2, False)


def test_the_function_overwrites_no_input():
    certify.check("a.json").certificate.save("cert")
    for path in "a.json", "cert":
        with pytest.raises(certify.InputError, match="would overwrite"):
            certify.verify("a.json", "cert", steps=path)
