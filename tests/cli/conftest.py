import json
import os
import subprocess
import sys

import pytest

PAIR = {"kind": "ising", "n": 2, "couplings": [[0, 1, 0.5]], "fields": [0.1, 0]}
FILES = {
    "a.json": json.dumps(PAIR),
    "b.json": json.dumps(PAIR | {"beta": 2}),
    "c.json": json.dumps(PAIR | {"beta": 3}),
    "m.uai": "MARKOV 2 2 2 1 2 0 1 4 1 2 3 4",
    "m.uai.evid": "1 0 1",
    "seen.evid": "1 1 0",
    "spins.csv": "1,1\n1,-1\n-1,-1\n",
    "more.csv": "1,1\n-1,1\n",
    "sigma.csv": "1,0.5\n0.5,1\n",
    "weights.csv": "1,2\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(document, name="model.json"):
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return save


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with small inputs for every command."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def process(folder):
    """Run the command in a process of its own."""

    def run(line, environment=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [sys.executable, "-m", "certify", *line.split()]
        if line.startswith(("check ", "sweep ", "fit ")):
            command += ["--time-limit", "1e5"]  # it has the real clock
        return subprocess.run(command, env=os.environ | dict(environment), **options)

    return run
