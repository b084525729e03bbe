"""What Z is. Trusted. See proofs/model.md.

A model stores an energy in doubles, and a `slack`: a bound, over all states, on the distance between that energy
and the one the user meant. log Z moves by no more than the energy does, so every rounding in reading, converting
or conditioning a model is paid for by widening the final interval by the slack.
"""

from certify.kernel.model.forms import FactorGraph, Ising

Model = Ising | FactorGraph

__all__ = ["FactorGraph", "Ising", "Model"]
