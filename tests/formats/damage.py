"""Seeded damage to files of every format. A damaged file must be refused with an InputError or read correctly."""

import gzip
import io
import json
import random
import re
import warnings
import zipfile
from functools import cache

import numpy as np

import certify
from certify.errors import InputError
from tests.formats import reference
from tests.formats.samples import FILES, lines, sample, saved

# fmt: off
WORDS = [
    *(b"0", b"1", b"2", b"3", b"4", b"7", b"-1", b"-2", b"-0", b"0.5", b"2.0", b"1e1", b"+1", b".5", b"1.", b"1D0"),
    *(b"1e-320", b"1e-400", b"-1e-400", b"1e99", b"1e308", b"1e400", b"-1e400", b"1e99999999999999999999", b"9" * 400),
    *(b"100000000", b"4294967296", b"9007199254740993", b"18446744073709551616", b"0.1000000000000000055511151231257"),
    *(b"nan", b"NaN", b"inf", b"-inf", b"-Infinity", b"null", b"true", b'""', b'"1"', b"[]", b"{}", b"[[", b"{", b"}"),
    *(b"1,5", b"1_0", b"0x10", b"1/2", b"--1", b"e", b",", b":", b"#", b"%", b"c", b"\n", b"\r", b"\t", b" ", b"\0"),
    *(b"\xff", b"\xef\xbb\xbf", b"\x1b[2J", b"\\ud800", "−1".encode(), "١".encode(), "\u00a0".encode(), b""),
]
# fmt: on
VALUES = [None, True, "", "-inf", "ising", -1, 0, 1, 2, 0.5, 1e300, float("nan"), 10**400, [], [[]], [0], [0, 1], {}]
BAYES = lines("BAYES", "3", "2 3 1", "3", "1 0", "2 0 1", "2 1 2", "2 .25 .75", "6 .5 .5 0 .125 .125 .75", "3 1 1 1")
FORMULA = lines("c a long clause", "p cnf 10 4", "1 -2 3 4 -5 6 7 8 -9 10 0", "-1 2 0 3", "3 -4 0", "5 -5 0", "%", "0")


@cache
def originals():
    """By kind: the file's name, its --format and its content."""
    files = {writer: (name, format, sample(writer)) for writer, (name, format, _) in FILES.items()}
    others = {"bayes": ("bayes.uai", None, BAYES), "formula": ("formula.cnf", None, FORMULA)}
    return files | others | {"evidence": ("model.evid", None, b"1\n2 1 2 0 1\n")}


def damage_bytes(data, dice):
    at, span = dice.randrange(len(data) + 1), dice.choice((1, 1, 2, 8, 40))
    before, here, after = data[:at], data[at : at + span], data[at + span :]
    flipped = bytes(byte ^ 1 << dice.randrange(8) for byte in here[:1]) + here[1:]
    middle = dice.choice((b"", 2 * here, here[::-1], flipped, flipped, dice.choice(WORDS) + here, dice.randbytes(span)))
    return before if dice.random() < 0.1 else before + middle + after


def damage_word(data, dice):
    words = list(re.finditer(rb"[\w.+-]+", data))
    if not words:
        return data
    word = dice.choice(words)
    return data[: word.start()] + dice.choice((dice.choice(WORDS), dice.choice(words)[0])) + data[word.end() :]


def damage_line(data, dice):
    rows = data.split(b"\n")
    row = rows.pop(dice.randrange(len(rows)))
    for _ in range(dice.randrange(3)):
        rows.insert(dice.randrange(len(rows) + 1), row)
    return b"\n".join(rows)


def damage_tree(data, dice):
    document = parent = json.loads(data)
    while True:
        key = dice.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key] and dice.random() < 0.7):
            break
        parent = parent[key]
    if dice.random() < 0.2:
        del parent[key]
    else:
        parent[key] = dice.choice((*VALUES, [parent[key]]))
    return json.dumps(document).encode()


def damage_archive(data, dice):
    """Inside the zip file, whose checksums would otherwise catch nearly everything."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = dice.choice(list(members))
    array = np.load(io.BytesIO(members[name]))
    changed = [array[None], array.ravel()[1:], array.astype(object), array.astype("U8"), np.array(dice.choice(VALUES))]
    if array.dtype.kind in "if":
        changed += [array.astype(dice.choice(("f4", ">f8", "i1", "c16", "?", "g"))), -array, array + 1]
    members[name] = dice.choice((saved(np.save, dice.choice(changed)), damage_bytes(members[name], dice)))

    def write(stream):
        with zipfile.ZipFile(stream, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)

    return saved(write)


def damaged(data, dice):
    if dice.random() < 0.5 and data.startswith((b"{", b"PK")):
        data = (damage_tree if data.startswith(b"{") else damage_archive)(data, dice)
        repeats = dice.choice((0, 0, 1))
    else:
        repeats = dice.choice((1, 1, 1, 2, 4))
    for _ in range(repeats):
        data = dice.choice((damage_bytes, damage_word, damage_word, damage_line))(data, dice)
    return data


def trial(seed, folder):
    """Damage one file and load it. Returns its kind, and "refused", "compared" or "loaded". Raises on any fault."""
    dice = random.Random(seed)
    kind = list(originals())[seed % len(originals())]
    name, format, original = originals()[kind]
    data = damaged(original, dice)
    path, content = folder / name, data
    if dice.random() < 0.1:
        path, content = folder / f"{name}.gz", gzip.compress(data, mtime=0)
        content = damage_bytes(content, dice) if dice.random() < 0.5 else content
    path.write_bytes(content)
    factors = {"kind": "factors", "states": [2, 3, 4], "factors": []}
    try:
        with warnings.catch_warnings(action="error"):
            instance = certify.load(factors, evidence=path) if kind == "evidence" else certify.load(path, format=format)
    except InputError as error:
        if not str(error).startswith(f"{path}: "):
            raise
        return kind, "refused"
    finally:
        path.unlink()
    if content is not data and not content.startswith(b"\x1f\x8b"):
        data = content  # no longer gzip at all
    if kind == "evidence":
        assert instance.evidence == reference.read_evidence(data)
    elif instance.base.n <= 200:
        with warnings.catch_warnings(action="ignore"):
            reference.assert_same_energy(instance.base, reference.read(data, name, format))
    else:
        return kind, "loaded"
    return kind, "compared"
