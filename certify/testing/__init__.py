"""Testing an estimator against proved intervals. docs/testing.md describes these names.

Hypothesis strategies for models are in `certify.testing.strategies`, which is not imported here.
"""

from certify.testing.assertions import (
    Refuted,
    Undecided,
    assert_estimate,
    assert_lower_bound,
    assert_marginals,
    assert_upper_bound,
)

__all__ = ["Refuted", "Undecided", "assert_estimate", "assert_lower_bound", "assert_marginals", "assert_upper_bound"]
