"""A second reading of each format: naive, without validation, in Arb, and sharing no code with certify.

A reader returns the numbers of states, and a function from a state to its log weight, which is None for weight 0.
"""

import io
import json
import math
import random
import re
from itertools import product

import numpy as np
import scipy.sparse
from flint import arb


def real(word):
    word = str(word).lower().replace("d", "e").replace("−", "-")
    return None if word in ("-inf", "-infinity") else arb(word)


def whole(word):
    return int(float(str(word).lower().replace("d", "e").replace("−", "-")))


def log(word):
    return None if real(word) == 0 else real(word).log()


def rows_of(text, marks=""):
    rows = [line.split("#")[0].split() for line in text.split("\n")]
    return [row for row in rows if row and row[0][0].lower() not in marks]


def polynomial(n, terms, binary=False):
    """`terms` are (coefficient, variables...)."""
    value = (0, 1) if binary else (-1, 1)
    return [2] * n, lambda x: sum((c * math.prod(value[x[v]] for v in spins) for c, *spins in terms), arb(0))


def tables(states, factors, offset=0):
    """`factors` are (scope, function from the index to the log entry), the last variable changing fastest."""

    def energy(x):
        logs = [
            entry(int(np.ravel_multi_index([0, *(x[v] for v in s)], [1, *(states[v] for v in s)])))
            for s, entry in factors
        ]
        return None if any(term is None for term in logs) else sum(logs, arb(offset))

    return states, energy


def listed(words, entry):
    return lambda k: entry(words[k])


def read_json(text):
    d = json.loads(text, parse_float=str)
    if d.get("kind") == "factors":
        factors = [
            ([*map(whole, f["scope"])], listed(f["table"], log) if "table" in f else listed(f["log_table"], real))
            for f in d["factors"]
        ]
        return tables([*map(whole, d["states"])], factors, real(d.get("offset", 0)))
    if "kind" in d:
        terms = [(real(d.get("offset", 0)),), *((real(h), i) for i, h in enumerate(d.get("fields", [])))]
        for i, j, w in d.get("couplings", []):
            pair = whole(i), whole(j)
            terms += [(2 * real(w),), (-2 * real(w), *pair)] if d["kind"] == "cut" else [(real(w), *pair)]
        return polynomial(whole(d["n"]), terms)
    if "variable_ids" in d:
        at, scale = sorted(map(whole, d["variable_ids"])).index, -real(d["scale"])
        terms = [(scale * real(t["coeff"]), at(whole(t["id"]))) for t in d["linear_terms"]]
        for t in d["quadratic_terms"]:
            terms.append((scale * real(t["coeff"]), at(whole(t["id_tail"])), at(whole(t["id_head"]))))
        return polynomial(
            len(d["variable_ids"]), [*terms, (scale * real(d["offset"]),)], d["variable_domain"] != "spin"
        )
    pairs = zip(d["quadratic_biases"], d["quadratic_head"], d["quadratic_tail"], strict=True)
    terms = [(-real(w), whole(i), whole(j)) for w, i, j in pairs] + [(-real(d["offset"]),)]
    terms += [(-real(h), i) for i, h in enumerate(d["linear_biases"])]
    return polynomial(len(d["variable_labels"]), terms, d["variable_type"] == "BINARY")


def read_uai(text, entry=log):
    words = iter([word for row in rows_of(text, "c") for word in row][1:])

    def counted():
        return [next(words) for _ in range(whole(next(words)))]

    states = [*map(whole, counted())]
    scopes = [[*map(whole, counted())] for _ in range(whole(next(words)))]
    factors = [(scope, listed(counted(), entry)) for scope in scopes]
    assert next(words, None) is None
    return tables(states, factors)


def read_fg(text):
    words, states, blocks = iter([word for row in rows_of(text) for word in row]), {}, []
    for _ in range(whole(next(words))):
        labels = [whole(next(words)) for _ in range(whole(next(words)))]
        states |= {label: whole(next(words)) for label in labels}
        blocks.append((labels, {whole(next(words)): next(words) for _ in range(whole(next(words)))}))
    assert next(words, None) is None
    order = sorted(states)
    factors = [([order.index(v) for v in scope[::-1]], lambda k, t=t: log(t.get(k, 0))) for scope, t in blocks]
    return tables([states[label] for label in order], factors)


def triples(rows, base=0):
    return [(real(w), whole(i) - base, whole(j) - base) for i, j, w in rows]


def read_maxcut(text):
    (n, _), *rows = rows_of(text, "c%")
    return [2] * whole(n), lambda x: sum((w for w, i, j in triples(rows, 1) if x[i] != x[j]), arb(0))


def read_qpbo(text):
    (n, m), *rows = rows_of(text, "c%")
    sign = 1 if whole(m) < 0 else -1
    terms = [(sign * q, *pair) for q, i, j in triples(rows, 1) for pair in {(i, j), (j, i)}]
    return polynomial(abs(whole(n)), terms, whole(n) >= 0)


def read_coo(text):
    terms = triples(rows_of(text))
    labels = sorted({v for _, *pair in terms for v in pair})
    return polynomial(
        len(labels),
        [(-w, *map(labels.index, {i, j})) for w, i, j in terms],
        "=binary" in re.sub(r"\s", "", text.lower().replace(":", "=")),
    )


def read_qubo(text):
    head, *rows = rows_of(text, "c")
    rows = rows if len(head) > 3 else rows[1:]
    terms = [(-w, i, j) for w, i, j in triples(rows)]
    return polynomial(1 + max((max(i, j) for _, i, j in terms), default=-1), terms, True)


def read_cnf(text):
    words = re.sub(" %( ?0)?$", "", " ".join(word for row in rows_of(text, "c") for word in row)).split()
    weights = {whole(r[3]): r[4] for r in rows_of(text.lower()) if r[:3] == ["c", "p", "weight"] and r[3:]}
    clauses = [[]]
    for literal in map(whole, words[4:]):
        clauses[-1].append(literal) if literal else clauses.append([])

    def energy(x):
        true = {v + 1 if state else -v - 1 for v, state in enumerate(x)}
        logs = [log(weights.get(literal, 1)) for literal in true]
        possible = all(true & set(clause) for clause in clauses[:-1]) and all(term is not None for term in logs)
        return sum(logs, arb(0)) if possible else None

    return [2] * whole(words[2]), energy


def once_each(entries):
    return [(w, *pair) for pair, w in {frozenset((i, j)): w for w, i, j in entries if not w.is_zero()}.items()]


def read_mtx(text):
    kind = text.lower().split("matrixmarket")[1].split()[1:4]
    (n, *_), *rows = rows_of(re.sub(r"(?i)%%MatrixMarket(\s+\w+){4}", "", text), "%")
    n = whole(n)
    if kind[0] == "array":
        places = [(i + 1, j + 1) for j in range(n) for i in range(j if kind[2] == "symmetric" else 0, n)]
        rows = [(*place, w) for place, (w,) in zip(places, rows, strict=True)]
    return polynomial(n, once_each(triples([(*row, 1)[:3] for row in rows], 1)))


def read_npz(data):
    arrays = np.load(io.BytesIO(data))
    arrays = {"J": arrays} if isinstance(arrays, np.ndarray) else dict(arrays)
    if "format" in arrays:
        indices = {name: a.astype(int) for name, a in arrays.items() if name in ("shape", "indices", "indptr")}
        rows = np.repeat(np.arange(len(indices["indptr"]) - 1), np.diff(indices["indptr"]))
        arrays = {
            "J": scipy.sparse.coo_array(
                (arrays["data"].astype(float), (rows, indices["indices"])), tuple(indices["shape"])
            ).toarray()
        }
    matrix = arrays.pop("J") if "J" in arrays else arrays.popitem()[1]
    terms = once_each((arb(float(w)), *pair) for pair, w in np.ndenumerate(matrix))
    terms += [(arb(float(h)), i) for i, h in enumerate(arrays.get("h", []))]
    return polynomial(len(matrix), [*terms, (arb(float(arrays.get("offset", 0))),)])


def read_evidence(data):
    words = [whole(word) for row in rows_of(decoded(data), "c") for word in row]
    return dict(zip(words[-2:0:-2], words[:1:-2], strict=False)) if words else {}


def decoded(data):
    return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")


READERS = {"json": read_json, "uai": read_uai, "lg": lambda text: read_uai(text, real), "fg": read_fg}
READERS |= {"maxcut": read_maxcut, "biqmac-quadratic": read_qpbo, "qpbo": read_qpbo, "qubo": read_qubo}
READERS |= {"coo": read_coo, "coo-spin": read_coo, "cnf": read_cnf, "mtx": read_mtx}


def read(data, name, format=None):
    kind = format or name.lower().rpartition(".")[2]
    return read_npz(data) if kind in ("npz", "npy") else READERS[kind](decoded(data))


def stored_energy(model, x):
    graph = model.as_factors
    logs = [graph.offset, *(float(table[tuple(x[v] for v in scope)]) for scope, table in graph.factors)]
    return None if -math.inf in logs else sum(map(arb, logs))


def assert_same_energy(model, reading, most_states=16):
    """What the slack promises: at each state the stored energy is within it of the one in the file."""
    states, energy = reading
    extra = model.n - len(states)  # the variables that split long clauses
    assert model.states.tolist() == states + [2] * extra
    dice = random.Random(0)
    few = math.prod(states) <= most_states
    for x in product(*map(range, states)) if few else ([*map(dice.randrange, states)] for _ in range(most_states)):
        stored = [stored_energy(model, [*x, *rest]) for rest in product((0, 1), repeat=extra)]
        stored, meant = [term for term in stored if term is not None], energy(x)
        assert len(stored) == (meant is not None), x
        assert meant is None or abs(stored[0] - meant) <= arb(model.slack) + arb("1e-50") * abs(meant), x
