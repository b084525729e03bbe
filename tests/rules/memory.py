import tracemalloc

import pytest

from certify.errors import TooLarge
from certify.kernel.budget import Budget
from certify.kernel.proof import check


def assert_demands_what_it_takes(model, proof):
    """The rule refuses a budget that is smaller than the memory it was seen to use."""
    check(model, proof, Budget())  # so that no import is counted
    tracemalloc.start()
    try:
        check(model, proof, Budget())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    with pytest.raises(TooLarge):
        check(model, proof, Budget(memory=peak))
