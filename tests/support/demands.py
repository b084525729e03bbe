"""Certificates that ask too much. Each function gives a model, the text of a statement, and words of the refusal."""

import json

import certify

DEMANDS = {}


def demand(function):
    DEMANDS[function.__name__.replace("_", " ")] = function
    return function


def written(name, folder):
    """The paths of the model and the certificate, and the words."""
    document, statement, words = DEMANDS[name]()
    model, certificate = folder / "model.json", folder / "certificate.json"
    model.write_text(json.dumps(document))
    certificate.write_text(f'{{"version":1,"digest":"{certify.load(document).digest}","statement":{statement}}}')
    return model, certificate, words


def log_z(*proofs):
    return json.dumps({"about": "log-z", "proofs": proofs})


def complete(n):
    return {"kind": "ising", "n": n, "couplings": [[i, j, 0.1] for i in range(n) for j in range(i)]}


def loose(n):
    return {"kind": "ising", "n": n, "couplings": [[0, 1, 0.1]]}


def exact(n, sliced=()):
    """The tables of `complete(n)`, merged in turn."""
    tables = n * (n - 1) // 2
    merges = [0, 1, *(tensor for k in range(2, tables) for tensor in (k, tables + k - 2))]
    return {"rule": "exact", "merges": merges, "sliced": list(sliced)}


def nested(depth):
    return '{"about":"log-z","proofs":[' + '{"rule":"reduce","order":[],"proofs":[' * depth + "]}" * (depth + 1)


@demand
def nesting_101_deep():
    return loose(2), nested(101), "limit on nesting"


@demand
def nesting_a_million_deep():
    return loose(2), nested(10**6), "limit on nesting"


@demand
def a_wide_contraction():
    return complete(60), log_z(exact(60)), "--memory"


@demand
def too_many_slices():
    return complete(50), log_z(exact(50, range(45))), "limit on work"


@demand
def a_wide_reduction():
    return complete(40), log_z({"rule": "reduce", "order": [0], "proofs": []}), "--memory"


@demand
def a_reduction_beyond_any_machine():
    return complete(70), log_z({"rule": "reduce", "order": [0], "proofs": []}), "too large for any machine"


@demand
def a_wide_mini_bucket():
    regions = {"arities": [40], "scopes": [*range(40)], "heads": [40], "parents": [-1], "homes": [0]}
    regions |= {name: [] for name in ("sources", "targets", "link_arities", "link_scopes")}
    proof = {"rule": "mini-bucket", "order": [*range(40)], "regions": regions, "weights": [1], "shifts": []}
    return loose(40), log_z(proof), "--memory"


@demand
def a_huge_semidefinite_matrix():
    return loose(50_000), log_z({"rule": "sdp", "diagonal": [1] * 50_001}), "--memory"


@demand
def a_huge_core():
    return loose(50_000), log_z({"rule": "quadratic", "order": [], "diagonal": []}), "--memory"


@demand
def a_huge_encoding():
    encoding = {"fillers": [], "pairs": [], "multipliers": []}
    return loose(50_000), log_z({"rule": "potts-sdp", "encoding": encoding, "diagonal": []}), "--memory"


@demand
def many_monomials():
    proof = {"rule": "sum-of-squares", "monomials": [0] * 10**5, "polynomials": [], "size": 1, "subsets": []}
    return loose(2), log_z(proof | {"tables": [], "proof": exact(3)}), "--memory"


@demand
def too_many_bytes():
    return loose(2), log_z() + " " * 250_000_000, "limit on a certificate's size"


@demand
def many_empty_lists():
    return loose(2), '{"about":"count","proofs":[' + "[]," * 50_000_000 + "[]]}", "--memory"


@demand
def many_numbers():
    return loose(2), '{"about":"log-z","proofs":[{"rule":"sdp","diagonal":[' + "0.1," * 60_000_000 + "1]}]}", "--memory"


@demand
def many_pairs():
    return loose(2), '{"about":"marginals","pairs":[' + "0,1," * 7_000_000 + "0,1]}", "--memory"
