"""A checker that shares no code with the kernel reaches the same bounds from the steps alone."""

import json

import numpy as np
import pytest

import certify
from certify.kernel.budget import Budget
from certify.kernel.proof import check_all
from certify.kernel.tables import machine
from certify.queries.transcript import Transcript
from certify.rules.product import Product
from certify.rules.reduce import Reduce
from certify.rules.split import Split
from tests.support import stored
from tests.support.replay import Refused, Replay

ACCEPTED = {path.stem: path for path in stored.files("accepted") if b'"log-z"' in path.read_bytes()}
RULES = (
    ".incomplete",
    ".mini-bucket",
    ".structured",
    ".reduce",
    ".exact",
    "zeros.split",
    "void.split",
    "pieces.product",
)


def transcript_of(model, proofs):
    check_all(model, proofs, Budget(), transcript := Transcript())
    return json.loads(transcript.encode(""))


def stored_transcript(name):
    instance, statement, _ = stored.verified(ACCEPTED[name])
    return transcript_of(instance.model, statement.proofs)


def assert_reached(document):
    """The kernel's interval holds the replay's, and is wider only by its charges for rounding."""
    replay, kernel = Replay(document), [float(end) for end in document["roots"][0]["bounds"].values()]
    lower, upper = replay.log_z
    assert replay.skipped == set()
    assert not lower < kernel[0]
    assert not upper > kernel[1]
    assert stored.agree([float(lower), float(upper)], kernel, 1e-8)


def choices_in(document):
    return [choice for record in document["steps"] for choice in record.get("choices", [])]


@pytest.mark.parametrize("name", [name for name in ACCEPTED if any(rule in name for rule in RULES)])
def test_the_stored_bounds_are_reached(name):
    assert_reached(stored_transcript(name))


def test_cases_within_cases_are_reached():
    couplings = [[0, 1, 0.7], [1, 2, -0.4], [0, 2, 0.2], [2, 3, 1.1], [3, 4, -0.9], [2, 4, 0.3]]
    model = certify.load({"kind": "ising", "n": 5, "couplings": couplings}).model
    pieces = Product(np.array([0, 0, 1, 1]), [[Reduce(np.arange(2), [])], [Reduce(np.arange(1), [])]])
    assert_reached(transcript_of(model, [Split(2, [[pieces], [Reduce(np.arange(4), [])]]), Reduce(np.arange(1), [])]))


def test_a_replay_refuses_changed_steps():
    document = stored_transcript("grid.structured")
    for choice in choices_in(document):
        choice["numbers"]["data"] = [2 * chance for chance in choice["numbers"]["data"]]
    with pytest.raises(Refused, match="a law is not one"):
        Replay(document)


def test_batches_are_joined_so_that_their_numbers_stand_once(monkeypatch):
    whole = stored_transcript("grid.mini-bucket-lower")

    def one_at_a_time(self, code, numbers=None):
        while len(code):
            end = machine.HEADER + code[4] + code[5]
            run(self, code[:end], numbers)
            code = code[end:]

    run = machine.TableMachine.run
    monkeypatch.setattr(machine.TableMachine, "run", one_at_a_time)
    assert stored_transcript("grid.mini-bucket-lower") == whole
    assert len(choices_in(whole)) == 1


@pytest.mark.parametrize("name", [name for name in ACCEPTED if ".boundary" in name])
def test_a_sweep_lists_both_machines_and_then_its_bases(name):
    (sweep,) = (record for record in stored_transcript(name)["steps"] if record["step"] == "sweep")
    spins = len(sweep["arguments"]["places"]["data"])
    made = [(choice["choice"], choice.get("machine")) for choice in sweep["choices"]]
    assert made[: 3 * spins] == [("perform", 0), ("copy_doubled", 1), ("perform", 1)] * spins
    assert set(made[3 * spins :]) == {("basis", None)}
    columns = sweep["choices"][-1]["columns"]
    basis = np.reshape(columns["data"], columns["shape"])
    assert np.allclose(basis.T @ basis, np.eye(basis.shape[1]))
