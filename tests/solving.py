"""Running one solver on one model."""

import certify
from certify.checker.budget import Budget
from certify.solvers.ledger import Ledger
from tests import oracle


def solved(document, solve, seconds=0.1, **options):
    """The ledger after `solve`, every proof of which was accepted and contains the brute-force value."""
    ledger, truth = Ledger(certify.load(document).model, Budget()), oracle.log_z(document)
    submit = ledger.submit

    def submit_and_compare(method, proof):
        bounds = submit(method, proof)
        assert oracle.contains(bounds, truth), (method, bounds, truth)
        return bounds

    ledger.submit = submit_and_compare
    solve(ledger, Budget().within(seconds), **options)
    assert ledger.setbacks.rejections == []
    return ledger
