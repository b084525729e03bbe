"""The quick paths give what the careful ones give, bit for bit and word for word."""

import json
import math
import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

import certify
from certify.errors import InputError
from certify.formats import documents, packed, words
from certify.formats.numbers import nearest
from tests.formats.damage import WORDS, damaged, originals

FACTORS = (
    '{"kind": "factors", "name": "a: b", "states": [2, 3], "factors": [{"scope": [0], "table": [1, 0.5]} ,'
    '{"log_table": [-0, "-inf", -0.0], "scope": [1]}, {"scope": [], "table": [2e-3]}], "claims": [{"at_most": 0.1}]}'
)
ISING = '{"kind": "ising", "n": 3, "couplings": [[0, 1, 0.5], [1, 2, -1e-3]\n, [2, 0, 7]], "fields": [0.1, -0, 2]}'
EDGES = ["-0", "-0.0", "1e-299", "2e-324", "-1E-0400", "1e-1000", "1e309", f"0.{'0' * 23}1e-299", f"0.{'0' * 30}1e-299"]


@pytest.fixture
def outcomes(write, monkeypatch):
    """What comes of a file with the quick paths, in the smallest pieces, and without them."""

    def decline(*_):
        raise ValueError

    def outcome(path, format):
        try:
            instance = certify.load(path, format=format)
        except InputError as error:
            return str(error)
        parts = [
            part.tobytes() if isinstance(part, np.ndarray) else repr(part) for part in vars(instance.base).values()
        ]
        return parts, instance.beta, instance.name, instance.claims

    def both(name, content, format=None):
        path = write(name, content)
        with monkeypatch.context() as patch:
            patch.setattr(packed, "_PIECE_BYTES", 1)
            patch.setattr(words, "_PIECE_BYTES", 8)
            quick = outcome(path, format)
        with monkeypatch.context() as patch:
            patch.setattr(packed, "document", decline)
            patch.setattr(words, "_plain_doubles", lambda *_: None)
            return quick, outcome(path, format)

    return both


def test_ordinary_files_take_the_quick_paths(monkeypatch):
    assert isinstance(documents.parse(FACTORS)["factors"], packed.FactorColumns)
    assert isinstance(documents.parse(ISING)["couplings"], packed.Lists)
    monkeypatch.delattr(words, "_doubles")
    assert words.Words(" 1\t-2.5\n\n3e2 ").values.tolist() == [1, -2.5, 300]


@pytest.mark.parametrize(
    "text",
    [
        FACTORS,
        ISING,
        ISING.replace("7]]", "7], ]"),
        ISING.replace("7]]", "7],, [0, 1, 1]]"),
        ISING.replace('"n"', '"couplings": [], "n"'),
        ISING.replace('"n"', '"\\u006e": 3, "n"'),
        ISING.replace("[[0, 1, 0.5]", '[["],", 1, 0.5]'),
        FACTORS.replace("}],", "},],"),
        FACTORS.replace('"scope": []', '"scope": [0], "sc\\u006fpe": []'),
        FACTORS.replace('"table": [2e-3]', '"scope": []'),
        FACTORS.replace('"table": [2e-3]', '"table": [1], "log_table": [0]'),
        FACTORS.replace(', "table": [2e-3]', ""),
        *(ISING.replace("0.5", edge) for edge in EDGES),
        *(FACTORS.replace("0.5", edge) for edge in EDGES),
        *(FACTORS.replace("-0.0", edge) for edge in EDGES),
    ],
)
def test_json_at_the_edges(outcomes, text):
    quick, careful = outcomes("a.json", text)
    assert quick == careful


def test_words_at_the_edges(outcomes):
    for word in [*WORDS, *map(str.encode, EDGES), b"1,", b"1]", b"[1]"]:
        quick, careful = outcomes("a.lg", b"MARKOV 1 2 1 1 0 2\n%b 1" % word)
        assert quick == careful


def test_damaged_files(outcomes):
    files = [("a.json", None, FACTORS.encode()), ("a.json", None, ISING.encode()), originals()["bayes"]]
    for seed in range(600):
        name, format, content = files[seed % len(files)]
        quick, careful = outcomes(name, damaged(content, random.Random(seed)), format)
        assert quick == careful, seed


def test_decimals_between_two_doubles_go_to_the_nearest():
    dice, decimals = random.Random(0), []
    for _ in range(2000):
        low = dice.uniform(1, 10) * 10.0 ** dice.choice((dice.randint(-290, 290), dice.randint(-3, 22)))
        with localcontext(prec=1000):
            middle = (Decimal(low) + Decimal(math.nextafter(low, math.inf))) / 2
        decimals += [f"{middle:e}", f"{middle:e}".replace("e", "1e"), f"{middle:.{dice.randint(15, 21)}e}"]
        decimals.append(str(dice.randrange(10 ** dice.randint(16, 22))))
    wanted = list(map(nearest, decimals))
    assert packed.document(f'{{"fields": [{", ".join(decimals)}]}}', json.loads)["fields"] == wanted
    assert words.Words(" ".join(decimals)).values.tolist() == wanted
