"""The stored certificates, checked as if doubles had 16 bits, so that every charge for rounding can be seen.

A real charge is far smaller than the differences between machines, and no comparison of bounds would miss it if it
were deleted. Magnified, each one moves some recorded answer. Run this in a process of its own:

    python -m tests.magnified            prints the answers
    python -m tests.magnified --record   rewrites certificates/magnified.json, after a deliberate change to a charge
"""

import json
import os
import sys

UNIT, TINY = 2.0**-16, 2.0**-18
TOLERANCE = 2e-12


def magnify():
    """Call this before the rest of certify is imported, because other modules copy the two constants."""
    os.environ["NUMBA_DISABLE_JIT"] = "1"  # so that no kernel is cached with them
    from certify.kernel.arithmetic import floats

    floats.UNIT, floats.TINY, floats.require_ieee = UNIT, TINY, lambda: None

    from certify.kernel.passes import chain

    from certify.kernel.contraction import sums as contraction
    from certify.kernel.questions import walks
    from certify.machine import Machine
    from certify.rules import layer

    Machine.cores = 1  # the charge for adding up slices depends on how many threads share them
    chain.FLOOR *= 1e133
    contraction.LN2_DOUBT *= 2.0**65
    walks.PAD *= 2.0**18
    layer.WAVE_ERROR *= 2.0**-14  # or it would swamp the bound that it is part of


if __name__ == "__main__":
    magnify()
    from tests import stored

    if "--record" in sys.argv:
        stored.record("magnified", stored.answers())
    else:
        print(json.dumps(stored.answers()))
