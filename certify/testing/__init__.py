"""Testing an estimator against proved intervals."""
