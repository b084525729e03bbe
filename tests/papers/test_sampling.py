"""`certify sample`, and the reader of tables."""

import itertools
import json
import math

import numpy as np
import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

import certify
from certify.formats.matrix_file import read_matrix

SIGMA = [[1, 0.5, -0.25], [0.5, 1, 0.125], [-0.25, 0.125, 1]]
BETAS = st.sampled_from([0, 1e-3, 0.5, 21.8202, 1e9])


@st.composite
def correlation_matrices(draw, sizes):
    n, rank = draw(sizes), draw(st.integers(1, 8))
    vectors = np.random.default_rng(draw(st.integers(0, 1000))).standard_normal((n, rank))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    upper = np.triu(np.clip(vectors @ vectors.T, -1, 1), 1)
    return upper + upper.T + np.eye(n)


def true_moment(sigma, beta, i, j):
    return arb(1) if i == j else 2 / arb.pi() * (arb(sigma[i][j]) / (1 + arb(beta))).asin()


@given(correlation_matrices(st.integers(1, 6)), BETAS, st.integers(0, 100))
def test_moments_are_enclosed_and_the_samples_agree(sigma, beta, seed):
    count = 20_000
    result = certify.sample(sigma, beta, count=count, seed=seed)
    for i, j in np.ndindex(sigma.shape):
        assert result.moments.lo[i, j] <= true_moment(sigma, result.beta, i, j) <= result.moments.hi[i, j]
    assert result.moments.radius.max() < 1e-8
    assert 0 <= result.beta - beta < 1e-11
    x = result.samples.astype(float)
    assert np.array_equal(x.T @ x / count, result.observed_moments)
    # By Hoeffding's inequality each mean misses by this much with probability below 1e-5.
    assert max(abs(result.observed_moments - result.moments.mid).max(), abs(x.mean(0)).max()) < 5 / count**0.5


@given(correlation_matrices(st.integers(1, 3)), st.integers(1, 3), BETAS)
def test_the_entropy_is_enclosed(sigma, copies, beta):
    """Up to three signs have a law in closed form, and independent copies add."""
    result, n, truth = certify.sample(np.kron(np.eye(copies), sigma), beta, count=1), len(sigma), arb(0)
    for x in itertools.product((-1, 1), repeat=n):
        terms = (true_moment(sigma, result.beta, i, j) * x[i] * x[j] for i in range(n) for j in range(i))
        p = sum(terms, arb(1)) / 2**n
        truth -= copies * p * p.log()
    assert result.entropy[0] <= truth <= result.entropy[1]
    if beta:
        assert result.entropy[0] > copies * n * float(certify.entropy(beta).sharp[0]) - 1e-9


def test_the_gaussian_ceiling_holds_where_it_is_the_better_one():
    """Equal correlations make the signs independent given one Gaussian, so the entropy is a few integrals."""
    n, rho = 40, 0.05
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    up = np.array([float((-arb(g * (rho / (2 - 2 * rho)) ** 0.5)).erfc()) / 2 for g in nodes])
    law = [weights @ (up**k * (1 - up) ** (n - k)) / weights.sum() for k in range(n + 1)]
    truth = -sum(math.comb(n, k) * p * np.log(p) for k, p in enumerate(law))
    low, high = certify.sample(np.full((n, n), rho) + (1 - rho) * np.eye(n), 0, count=1).entropy
    assert low < truth < high < n * np.log(2) - 0.1


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".json"])
def test_the_command_writes_the_seeded_samples(cli, tmp_path, suffix):
    (source := tmp_path / "sigma.json").write_text(json.dumps(SIGMA))
    arguments = "sample", source, "--beta", 1, "-n", 51, "--seed", 7
    assert cli(*arguments, "-o", tmp_path / f"x{suffix}").status == 0
    written = read_matrix(tmp_path / f"x{suffix}").tolist()
    assert written == json.loads(cli(*arguments, "--json").out)["samples"]
    assert written != certify.sample(SIGMA, 1, count=51, seed=8).samples.tolist()


@pytest.mark.parametrize(
    ("matrix", "options", "reason"),
    [
        ([[1, 0.5]], {}, "1 rows and 2 columns"),
        ([[2, 0], [0, 1]], {}, r"entry \(0, 0\) is 2.0, not 1"),
        ([[1, 1.5], [1.5, 1]], {}, "outside"),
        ([[1, 0.5], [0.4, 1]], {}, "not symmetric"),
        (1.51 * np.eye(3) - 0.51, {}, "least eigenvalue is about -0.02"),
        ([[1, np.nan], [0, 1]], {}, "not a finite number"),
        (SIGMA, {"beta": -1}, "beta"),
        (SIGMA, {"beta": np.nan}, "beta"),
        (SIGMA, {"count": 0}, "count"),
        (SIGMA, {"count": 10**12}, "count"),
        (SIGMA, {"seed": -1}, "seed"),
    ],
)
def test_refusals(matrix, options, reason):
    with pytest.raises(certify.InputError, match=reason):
        certify.sample(matrix, **{"beta": 1} | options)


def test_rounding_and_a_numbered_header_are_forgiven():
    rounded = np.corrcoef(np.random.default_rng(0).standard_normal((20, 5))).astype(np.float32)
    assert "raised" in certify.sample(rounded, 0).notes[-1]
    assert certify.sample([[0, 1, 2], *SIGMA], 1).entropy == certify.sample(SIGMA, 1).entropy


@pytest.mark.parametrize(
    "text",
    [
        "1,-0.5\n0.25,1",
        "\ufeffa,b\r\n1,-0.5\r\n\r\n0.25,1\r\n",
        "sep=;\n1;-0,5;\n0,25;1;\n;;\n",
        "A title\n\n\tx\ty\nx\t1\t−0.5\ny\t.25\t1\n",
        ",0,1\n0,1.0,-0.5\n1,0.25,1.0\n",
        '"","V1","V2"\n"1",1,-0.5\n"2",0.25,1\n',
        '"V1" "V2"\n"1" 1 -0.5\n"2" 0.25 1\n',
        "# saved by NumPy in 2 rows\n 1.0e+00  -5.0e-01\n 2.5e-01   1.0e+00\n",
        "[[1, -0.5], [0.25, 1]]",
        '{"names": ["a", "b"], "matrix": [[1, -0.5], [0.25, 1]]}',
        '{"a": {"0": 1, "1": 0.25}, "b": {"0": -0.5, "1": 1}}',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "table").write_bytes(text.encode())
    assert read_matrix(tmp_path / "table").tolist() == [[1, -0.5], [0.25, 1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no numbers"),
        (b"1,O\n0,1\n", "line 1, entry 2: 'O'"),
        (b"NA,NA\n0,1\n", "line 1, entry 1"),
        (b"1,0\n#DIV/0!,1\n", "line 2, entry 1"),
        (b"1,0\n\n0\n", "line 3 has 1 entries"),
        (b"[[1, 0], [0]]", "same length"),
        (b'[[1, "0"], [0, 1]]', r"entry \(0, 1\) is '0'"),
        (b"[[1, 0],", "not valid JSON"),
        ("1,0".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04", "workbook"),
        (b"\x93NUMPY\x01\x00", "EOF"),
        (b"\x93NUMPY\x01\x00\x04\x00{((\n", "header"),
    ],
)
def test_bad_tables(tmp_path, content, cause):
    (tmp_path / "table").write_bytes(content)
    with pytest.raises(certify.InputError, match=f"table: .*{cause}"):
        read_matrix(tmp_path / "table")


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[1.0]], dtype=object))
    with pytest.raises(certify.InputError, match="Object arrays"):
        read_matrix(tmp_path / "objects.npy")
