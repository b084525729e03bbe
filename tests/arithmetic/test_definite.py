import numpy as np
import pytest
from flint import arb, arb_mat
from hypothesis import given
from hypothesis import strategies as st

from certify.kernel.arithmetic.definite import gram_defect, log_gram_determinant, psd_defect

seeds = st.integers(0, 10**6).map(np.random.default_rng)


@given(seeds, st.integers(1, 8), st.sampled_from([0, 1e-15, 1e-3]))
def test_the_defect_bounds_the_exact_residual(random, n, noise):
    factor = random.normal(size=(n, n))
    matrix = factor @ factor.T + noise * random.normal(size=(n, n))
    exact = arb_mat(factor.tolist())
    residual = arb_mat(matrix.tolist()) - exact * exact.transpose()
    assert sum(map(abs, residual.entries())) <= gram_defect(matrix, factor) < n * n * (5 * noise + 1e-12)


def test_every_block_of_rows_counts():
    assert 600 <= gram_defect(2 * np.eye(600), np.eye(600)) < 600.001
    logarithm, norms = log_gram_determinant(np.diag(np.arange(1.0, 601)))
    assert arb(float(logarithm.lo)) < 2 * arb(601).lgamma() < arb(float(logarithm.hi))
    assert norms.mid == pytest.approx(np.arange(1.0, 601) ** 2)


@pytest.mark.parametrize(
    ("matrix", "least"),
    [
        ([[-1, 0], [0, -1]], 2),  # its determinant is positive
        ([[1, 1 + 1e-12], [1 + 1e-12, 1]], 1.99e-12),
        ([[1, 5], [0, 1]], 3),  # eigh reads only the lower triangle
    ],
)
def test_what_is_not_semidefinite_is_charged(matrix, least):
    assert psd_defect(np.array(matrix, float)) >= least


def test_a_singular_semidefinite_matrix_costs_only_rounding():
    assert 0 <= psd_defect(np.ones((5, 5))) < 1e-12
    assert np.isnan(psd_defect(np.array([[np.inf]])))


@given(seeds, st.integers(1, 8), st.sampled_from([0, 1e-3, 0.02]))
def test_the_determinant_is_enclosed(random, n, skew):
    factor = np.linalg.qr(random.normal(size=(n, n)))[0] * random.uniform(1, 2, n) + skew * random.normal(size=(n, n))
    logarithm, _ = log_gram_determinant(factor)
    assert arb(float(logarithm.lo)) <= (arb_mat(factor.tolist()).det() ** 2).log() <= arb(float(logarithm.hi))


def test_a_singular_factor_has_no_determinant_bound():
    assert not log_gram_determinant(np.ones((2, 2)))[0].lo > -np.inf
