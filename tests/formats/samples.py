"""One model, written in every format by code that shares nothing with the readers.

The model is a weighted graph, and Z sums exp(the weight of the cut), which every quadratic format can express.
All the coefficients are exact decimals, so the files agree exactly, except those that hold exponentials.
"""

import io
import json
from collections import defaultdict
from decimal import Decimal

import numpy as np
import scipy.sparse

EDGES = [(0, 1, Decimal("0.7")), (2, 1, Decimal("-1.3")), (0, 2, Decimal("2.125")), (3, 2, Decimal("0.01"))]


def lines(*rows):
    return "".join((row if isinstance(row, str) else " ".join(map(str, row))) + "\n" for row in rows).encode()


def as_json(document):
    return json.dumps(document, default=float).encode()


def saved(save, *arguments, **arrays):
    stream = io.BytesIO()
    save(stream, *arguments, **arrays)
    return stream.getvalue()


class Graph:
    """Each method writes one format. Every vertex must be on an edge, and no edge may repeat."""

    def __init__(self, n, edges):
        self.n, self.edges, self.m = n, edges, len(edges)
        self.half_total = sum(w for *_, w in edges) / 2
        self.spin = [(i, j, -w / 2) for i, j, w in edges]  # the cut, less half the total weight
        degree = defaultdict(Decimal)
        for i, j, w in edges:
            degree[i] += w
            degree[j] += w
        self.cost = [(i, i, -degree[i]) for i in range(n)] + [(i, j, 2 * w) for i, j, w in edges]  # −cut on 0/1

    def ising(self):
        fields, claims = [0] * self.n, [{"at_least": 0.5}, {"value": 4, "tolerance": 1e3}]
        extra = {"fields": fields, "offset": self.half_total, "beta": 1, "name": "sample", "claims": claims}
        return as_json({"kind": "ising", "n": self.n, "couplings": self.spin} | extra)

    def cut(self):
        return as_json({"kind": "cut", "n": self.n, "couplings": self.edges, "beta": 0.25})

    def factors(self):
        factors = [
            {"scope": [i, j]} | ({"log_table": [0, w, w, 0]} if k % 2 else {"table": [1, w.exp(), w.exp(), 1]})
            for k, (i, j, w) in enumerate(self.edges)
        ]
        return as_json({"kind": "factors", "states": [2] * self.n, "factors": factors})

    def uai(self, entry=lambda w: float(w.exp())):
        head = ["MARKOV", [self.n], [2] * self.n, [self.m], *((2, i, j) for i, j, _ in self.edges), ""]
        zero = entry(Decimal(0))
        return lines(*head, *((4, zero, x, x, zero) for x in (entry(w) for *_, w in self.edges)))

    def lg(self):
        return self.uai(str)

    def fg(self):
        weights = ((i, j, float(w.exp())) for i, j, w in self.edges)
        blocks = (f"\n2\n{3 * i} {3 * j}\n2 2\n4\n0 1\n2 {x}\n1 {x}\n3 1" for i, j, x in weights)
        return lines("# a comment", [self.m], *blocks)

    def maxcut(self):
        return lines((self.n, self.m), *((i + 1, j + 1, w) for i, j, w in self.edges))

    def biqmac(self, sign=1):
        rows = ((i + 1, j + 1, sign * (q if i == j else q / 2)) for i, j, q in self.cost)
        return lines((self.n, sign * len(self.cost)), *rows)

    def qpbo(self):
        return self.biqmac(-1)

    def qpbo_spins(self):
        return lines((-self.n, self.m), *((i + 1, j + 1, -w / 2) for i, j, w in self.spin))

    def coo(self):
        return lines("# vartype=BINARY", *self.cost)

    def coo_spins(self):
        return lines(*((2 * i, 2 * j, -w) for i, j, w in self.spin))

    def qubo(self):
        return lines("c a comment", ("p qubo 0", self.n, self.n, self.m), *self.cost)

    def dimod(self):
        heads, tails, biases = zip(*self.cost[self.n :], strict=True)
        return as_json(
            {"type": "BinaryQuadraticModel", "version": {"bqm_schema": "3.0.0"}, "use_bytes": False}
            | {"variable_labels": [["v", i] for i in range(self.n)], "variable_type": "BINARY", "offset": 0}
            | {"linear_biases": [q for *_, q in self.cost[: self.n]], "quadratic_biases": biases}
            | {"quadratic_head": heads, "quadratic_tail": tails}
        )

    def bqpjson(self):
        terms = [{"id_tail": 5 * i, "id_head": 5 * j, "coeff": -10 * w} for i, j, w in self.spin]
        return as_json(
            {"version": "1.0.0", "id": 0, "metadata": {}, "variable_ids": [5 * i for i in reversed(range(self.n))]}
            | {"variable_domain": "spin", "scale": 0.1, "offset": -10 * self.half_total}
            | {"linear_terms": [{"id": 0, "coeff": 0}], "quadratic_terms": terms}
        )

    def cnf(self):
        """A variable for each edge says whether it is cut, and carries its weight."""
        clauses, weights = [], []
        for k, (i, j, w) in enumerate(self.edges):
            a, b, cut = i + 1, j + 1, self.n + k + 1
            clauses += [(a, b, -cut, 0), (-a, -b, -cut, 0), (a, -b, cut, 0), (-a, b, cut, 0)]
            weights += [("c p weight", cut, float(w.exp()), 0), ("c p weight", -cut, 1, 0)]
        return lines(("p cnf", self.n + self.m, len(clauses)), *weights, *clauses)

    def mtx(self):
        rows = ((max(i, j) + 1, min(i, j) + 1, w) for i, j, w in self.spin)
        return lines("%%MatrixMarket matrix coordinate real symmetric", "% a comment", (self.n, self.n, self.m), *rows)

    def mtx_array(self):
        entries = map(repr, self.matrix().toarray().ravel().tolist())
        return lines("%%MatrixMarket matrix array real general", (self.n, self.n), *entries)

    def matrix(self):
        i, j, w = np.array(self.spin, float).T
        half = scipy.sparse.coo_array((w, (i.astype(int), j.astype(int))), (self.n, self.n))
        return (half + half.T).tocsr()

    def npz(self):
        return saved(np.savez, J=self.matrix().toarray(), h=np.zeros(self.n), offset=float(self.half_total))

    def npz_sparse(self):
        return saved(scipy.sparse.save_npz, self.matrix())

    def npy(self):
        return saved(np.save, np.triu(self.matrix().toarray()))


# For each writer: the file's name, the --format that it needs, and whether it can hold the constant half_total.
FILES = {
    "ising": ("ising.json", None, True),
    "cut": ("cut.json", None, True),
    "factors": ("factors.json", None, True),
    "uai": ("model.uai", None, True),
    "lg": ("model.LG", None, True),
    "fg": ("model.fg", None, True),
    "maxcut": ("graph.txt", "maxcut", True),
    "biqmac": ("quadratic.txt", "biqmac-quadratic", True),
    "qpbo": ("binary.qpbo", None, True),
    "qpbo_spins": ("spins.qpbo", None, False),
    "coo": ("binary.coo", None, True),
    "coo_spins": ("spins.coo", "coo-spin", False),
    "qubo": ("model.qubo", None, True),
    "dimod": ("dimod.json", None, True),
    "bqpjson": ("bqp.json", None, True),
    "cnf": ("model.cnf", None, True),
    "mtx": ("sparse.mtx", None, False),
    "mtx_array": ("dense.mtx", None, False),
    "npz": ("dense.npz", None, True),
    "npz_sparse": ("sparse.npz", None, False),
    "npy": ("dense.npy", None, False),
}
BINARY = ("npz", "npz_sparse", "npy")


def sample(writer, graph=None):
    return getattr(graph or Graph(4, EDGES), writer)()
