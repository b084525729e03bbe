"""Forging certificates: random damage to their JSON, and a search for a witness that pushes a bound past the truth."""

import json
import math
import random
from functools import cache

from certify.errors import InputError, Rejected
from certify.kernel.budget import Budget
from tests.support import stored
from tests.support.verdicts import gaps

WHOLE_NUMBERS = (0, 1, -1, 2, -2, 3, 7, 13, 26, 41, 63, 64, 512, 1000, 2**31, 2**32 + 1, 2**44, 2**62, -(2**62))
WHOLE_NUMBERS += (2**63 - 1, -(2**63), 2**63, 2**64 - 1, 2**64, 10**30)
REALS = (0.0, 5e-324, 2.3e-308, 1e-200, 1e-100, 2.0**-40, 1e-17, 1e-9, 0.5, 1 - 2.0**-53, 1.0, 1 + 2.0**-52, 8.0, 30.0)
REALS += (300.0, 710.0, 1e6, 2.0**53, 1e17, 1e50, 9e99, 1e154, 1e200, 1e308, 1.7976931348623157e308)
ODDITIES = (None, True, "", "upper", "lower", "at_least", "at_most", "energy", "linear", "magnetisation", "\x1b[2J")
ODDITIES += ([], [[]], {}, [0], [0.5], 0, 1.5, math.nan, math.inf, "__init__", "../proof", "trivial")
MEMORY = 2e8


def places(node):
    """Every (container, key) below this node."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def _copy(node):
    return json.loads(json.dumps(node))


@cache
def _parts():
    """What other certificates hold, by the name of its field. A list's items go under the name None."""
    parts = {}
    for path in stored.files("accepted"):
        for node, key in places(json.loads(path.read_bytes())):
            if isinstance(key, str) or isinstance(node[key], dict):
                parts.setdefault(key if isinstance(key, str) else None, []).append(node[key])
    return parts


def _other_number(number, rng):
    if isinstance(number, int):
        return rng.choice((number + 1, number - 1, -number, rng.randrange(10), rng.choice(WHOLE_NUMBERS)))
    nudged = number + rng.gauss(0, 10 ** rng.uniform(-16, 1))
    return rng.choice((nudged, -number, number * 10 ** rng.uniform(-3, 3), rng.choice(REALS) * rng.choice((1, -1))))


def _is_number(value):
    return type(value) in (int, float)


def _change_list(items, rng):
    """The changes that keep a list's length, and its sum or its set of items, get past the most checks."""
    i, j, way = rng.randrange(len(items)), rng.randrange(len(items)), rng.randrange(10)
    if way >= 5 and all(map(_is_number, items)):
        amount = _other_number(items[i], rng)
        if way == 5:
            items[:] = [amount] * len(items)
        elif way == 6:
            items[:] = [item * amount for item in items]
        elif way == 7:
            amount = rng.choice((amount, items[i - 1]))
            items[i - 1], items[i] = items[i - 1] - amount, items[i] + amount
        else:
            items[i] = amount
    elif way % 5 == 0:
        rng.shuffle(items)
    elif way % 5 == 1:
        items[i], items[j] = items[j], items[i]
    elif way % 5 == 2:
        items[i] = _copy(items[j])
    elif way % 5 == 3:
        del items[i : rng.choice((i + 1, i + 2, len(items)))]
    else:
        items += _copy(items[i : rng.choice((i + 1, i + 2, i + 3, len(items)))])


def _change_value(document, rng):
    fields = [(node, key) for node, key in places(document["statement"]) if isinstance(key, str)]
    fields = [
        (node, key) for node, key in fields if _is_number(node[key]) or (isinstance(node[key], list) and node[key])
    ]
    node, key = rng.choice(fields or [(document, "version")])
    if _is_number(node[key]):
        node[key] = _other_number(node[key], rng)
    else:
        _change_list(node[key], rng)


def _change_structure(document, rng):
    spots = [(node, key) for node, key in places(document) if isinstance(key, str) or not _is_number(node[key])]
    (node, key), (other, other_key), way = rng.choice(spots), rng.choice(spots), rng.randrange(8)
    alike = _parts().get(key if isinstance(key, str) else None, ODDITIES)
    if way == 0:
        del node[key]
    elif way == 1:
        node[key] = _copy(rng.choice(ODDITIES))
    elif way == 2:
        node[key], other[other_key] = _copy(other[other_key]), _copy(node[key])
    elif way == 3 and isinstance(node, dict):  # a field that a relative has, such as an optional one
        name = "rule" if "rule" in node else "about"
        kin = [part for part in _parts()[None] + _parts()["statement"] if part.get(name) == node.get(name)]
        field, value = rng.choice([*rng.choice(kin or [{"unknown": 1}]).items()])
        node[field] = _copy(value)
    elif way in (4, 5) and (rules := [(n, k) for n, k in spots if isinstance(n[k], dict) and "rule" in n[k]]):
        node, key = rng.choice(rules)
        node[key] = _nested(node[key], rng)
    else:  # another rule's name, or another certificate's subtree
        node[key] = _copy(rng.choice(alike))


def _nested(proof, rng):
    """The proof inside rules that change little or nothing, so that it may still fit."""
    for _ in range(rng.choice((1, 1, 1, 2, 3, 150))):
        proof = rng.choice(
            (
                {"rule": "reduce", "order": [], "proofs": [proof]},
                {"rule": "decimate", "rounds": [], "proofs": [proof]},
                {"rule": "triangles", "literals": [], "multipliers": [], "proof": proof},
                {"rule": "quadratic", "order": [], "diagonal": [], "core": [proof]},
                {"rule": "stars", "spins": [], "couplings": [], "proof": proof},
                {"rule": "split", "variable": 0, "branches": [[proof], []]},
            )
        )
    return proof


def forged(path, seed):
    """The text of the certificate at `path`, with a few changes."""
    rng, document = random.Random(seed), json.loads(path.read_bytes())
    for _ in range(rng.choice((0, 1, 1, 1, 1, 2, 3))):
        _change_value(document, rng)
    if document == json.loads(path.read_bytes()) or rng.random() < 0.1:
        _change_structure(document, rng)
    return json.dumps(document)


def judged(path, text):
    """The outcome (unreadable, rejected or true), and the `gaps` of a true answer. All else is an exception."""
    try:
        found = stored.verified(path, text, Budget(memory=MEMORY))
    except InputError:
        return "unreadable", []
    except Rejected:
        return "rejected", []
    distances = gaps(stored.model_of(path), *found)
    assert distances is not None, f"a false answer for {path.name}: {text}"
    return "true", distances


def pushed(path, seed, steps):
    """Search the real numbers of the witness for the narrowest answer, by a (1 + 1) evolution strategy.

    Yields the outcome of each attempt and the best gaps so far, or nothing if the witness has no real numbers.
    """
    rng, document = random.Random(seed), json.loads(path.read_bytes())
    reals = [(node, key) for node, key in places(document["statement"]) if isinstance(node[key], float)]
    best, size = judged(path, None)[1], 0.1
    for _ in range(steps if reals else 0):
        moved = rng.sample(reals, rng.choice((1, rng.randint(1, len(reals)))))
        before = [node[key] for node, key in moved]
        for node, key in moved:
            node[key] += rng.gauss(0, size) * rng.choice((1, abs(node[key])))
        outcome, distances = judged(path, json.dumps(document))
        if len(distances) >= len(best) and sum(distances) < sum(best):
            best, size = distances, min(2 * size, 100.0)
        else:
            size = 0.85 * size if size > 1e-5 else 1.0
            for (node, key), value in zip(moved, before, strict=True):
                node[key] = value
        yield outcome, best
