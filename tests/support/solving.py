"""Running one solver on one model, and making sure that it proved something."""

import functools

import certify
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.solvers.ledger import Ledger
from tests.support import oracle

_tallies = []


def require_proof(model, proved):
    """The trivial interval contains log Z too, so containment shows nothing without a proof, unless none is needed."""
    if Ledger(model, Budget()).settled:
        return
    if _tallies:
        _tallies[-1].append(bool(proved))
    else:
        assert proved, "nothing was proved"


def mostly_proved(test):
    """Above `given`, where a method may decline a model or not beat the trivial bound: most examples need a proof."""

    @functools.wraps(test)
    def tallied(*arguments, **options):
        _tallies.append(tally := [])
        try:
            test(*arguments, **options)
        finally:
            _tallies.pop()
        assert sum(tally) > len(tally) / 2, f"only {sum(tally)} of {len(tally)} examples were proved"

    return tallied


def solved(document, solve, seconds=0.1, required=True, **options):
    """The ledger after `solve`, every proof of which was accepted and contains the brute-force value.

    There must be one, unless the test knows that the method does not apply and says that none is `required`.
    """
    ledger, truth = Ledger(certify.load(document).model, Budget()), oracle.log_z(document)
    submit = ledger.submit

    def submit_and_compare(method, proof):
        bounds = submit(method, proof)
        assert oracle.contains(bounds, truth), (method, bounds, truth)
        return bounds

    ledger.submit = submit_and_compare
    solve(ledger, Budget().within(seconds), **options)
    assert ledger.setbacks.rejections == []
    if required:
        require_proof(ledger.model, any(bounds != Bounds() for bounds in ledger.by_method.values()))
    return ledger
