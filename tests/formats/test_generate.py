import json
from collections import Counter

import numpy as np
import pytest

import certify
from certify.errors import InputError
from certify.families import FAMILIES
from tests.support import oracle


def degrees(document):
    pairs = [frozenset((i, j)) for i, j, _ in document["couplings"]]
    assert len(set(pairs)) == len(pairs)
    assert all(len(pair) == 2 for pair in pairs)
    return Counter(Counter(v for pair in pairs for v in pair).values())


@pytest.mark.parametrize(
    ("family", "size", "options", "expected"),
    [
        ("sk", 5, {}, {4: 5}),
        ("ferromagnet", 5, {}, {4: 5}),
        ("grid", 4, {}, {2: 4, 3: 8, 4: 4}),
        ("grid", 3, {"periodic": True}, {4: 9}),
        ("lattice", 3, {}, {3: 8, 4: 12, 5: 6, 6: 1}),
        ("lattice", 4, {"periodic": True}, {6: 64}),
        ("rbm", 5, {"hidden": 2}, {2: 5, 5: 2}),
        *(("regular", 12, {"degree": degree}, {degree: 12}) for degree in range(1, 12)),
    ],
)
def test_graphs(family, size, options, expected):
    assert degrees(certify.generate(family, size, **options)) == expected


def test_laws_and_strengths():
    def couplings(family, size, **options):
        return np.array(certify.generate(family, size, **options)["couplings"])[:, 2]

    assert couplings("sk", 100, coupling=2).std() == pytest.approx(0.2, rel=0.05)
    assert set(couplings("grid", 9, coupling=0.5, law="plus-minus")) == {-0.5, 0.5}
    assert 2.9 < -couplings("grid", 20, coupling=3, law="uniform").min() <= 3
    assert set(couplings("ferromagnet", 8, coupling=2)) == {0.25}
    assert couplings("ferromagnet", 8, law="normal").min() > 0
    assert 0.2 < max(certify.generate("grid", 9, field=0.25)["fields"]) <= 0.25


@pytest.mark.parametrize("family", FAMILIES)
def test_the_seed_fixes_the_model_and_shuffling_keeps_z(family):
    size = {"grid": 2, "lattice": 2, "potts": 2}.get(family, 6)
    first, again, other = (certify.generate(family, size, seed=seed, field=1) for seed in (1, 1, 2))
    shuffled = certify.generate(family, size, seed=1, field=1, shuffle=True)
    assert first == again
    assert len({certify.load(document).digest for document in (first, other, shuffled)}) == 3
    assert abs(oracle.log_z(first) - oracle.log_z(shuffled)) < 1e-40


def test_the_command_writes_what_the_function_returns(cli, tmp_path):
    document = certify.generate("potts", 3, seed=4, states=4, periodic=True)
    arguments = ("generate", "potts", 3, "--seed", 4, "--states", 4, "--periodic")
    assert json.loads(cli(*arguments).out) == document
    assert cli(*arguments, "-o", tmp_path / "a.json.gz").status == 0
    assert certify.load(tmp_path / "a.json.gz").digest == certify.load(document).digest


@pytest.mark.parametrize(
    ("family", "size", "options", "message"),
    [
        ("glass", 3, {}, "unknown family"),
        ("sk", 0, {}, "size is 0"),
        ("sk", "3", {}, "size is '3'"),
        ("sk", 10**6, {}, "limit"),
        ("lattice", 1000, {}, "limit"),
        ("sk", 3, {"degree": 2}, "no option degree"),
        ("sk", 3, {"coupling": float("nan")}, "finite"),
        ("regular", 5, {}, "no graph"),
        ("grid", 2, {"periodic": True}, "at least 3"),
    ],
)
def test_refusals(family, size, options, message):
    with pytest.raises(InputError, match=message):
        certify.generate(family, size, **options)
