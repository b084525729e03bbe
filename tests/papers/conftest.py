from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def _prover_reads_the_pretended_clock(machine, monkeypatch):
    monkeypatch.setattr("certify.papers.prover.time", SimpleNamespace(monotonic=machine.clock.now))
