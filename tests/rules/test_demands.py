"""A short witness that makes large tables must declare what they cost."""

import tracemalloc

import numpy as np
import pytest

from certify.errors import Rejected, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.proof import check
from certify.rules.counting import Counting
from certify.rules.mini_bucket import MiniBucket
from certify.rules.reduce import Reduce
from certify.rules.regions import Regions


def copies_into_a_chain(n, scope, copies):
    """Mini-buckets for free spins: many regions on one scope, whose parent has every spin and starts a chain."""
    scopes = [scope] * copies + [range(first, n) for first in range(n)]
    parents = np.array([copies] * copies + list(range(copies + 1, copies + n)) + [-1])
    arities, none = np.array([len(each) for each in scopes]), np.empty(0, np.int64)
    regions = Regions(arities, np.concatenate(scopes), np.ones_like(arities), parents, none, none, none, none, none)
    return MiniBucket(np.arange(n), regions, np.ones(len(scopes)), np.empty(0))


@pytest.mark.parametrize(
    ("model", "proof"),
    [
        (Ising.of_terms(15), copies_into_a_chain(15, range(15), 60)),
        (Ising.of_terms(800, [(0, 799)], [1.0]), Counting(np.repeat([0, 1], 400), [])),
        (Ising.of_terms(18, [(0, k) for k in range(1, 18)], np.ones(17)), Reduce(np.array([0]), [])),
    ],
)
def test_a_proof_is_refused_with_less_memory_than_it_uses(model, proof):
    check(model, proof, Budget())  # so that compiling is not measured
    tracemalloc.start()
    check(model, proof, Budget())
    _, used = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    with pytest.raises(TooLarge):
        check(model, proof, Budget(memory=0.9 * used))


def test_a_region_that_could_not_be_interrupted_is_refused():
    with pytest.raises(Rejected, match="too long to be interrupted"):
        check(Ising.of_terms(24), copies_into_a_chain(24, range(2), 1025), Budget())
