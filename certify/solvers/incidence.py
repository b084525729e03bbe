"""What touches each variable, in flat arrays that compiled loops can walk."""

from typing import NamedTuple

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.kernel.model import FactorGraph, Ising


class Spins(NamedTuple):
    """Spin v is coupled to neighbours[k] by couplings[k], for k from starts[v] up to starts[v + 1]."""

    starts: Ints
    neighbours: np.ndarray
    couplings: Floats
    fields: Floats

    @staticmethod
    def of(model: Ising) -> "Spins":
        i, j = model.pairs.T.astype(np.min_scalar_type(model.n))  # NumPy sorts short integers in linear time
        ends = np.concatenate((j, i))
        order = np.argsort(ends, kind="stable")
        neighbours = np.concatenate((i, j))[order].astype(np.uint32)
        starts = starts_of(np.bincount(ends, minlength=model.n))
        return Spins(starts, neighbours, np.tile(model.couplings, 2)[order], np.array(model.fields))

    @property
    def size(self) -> int:
        return len(self.couplings) + len(self.fields)


class Tables(NamedTuple):
    """A slot is a place in a scope. Variable v fills slots[k], for k from starts[v] up to starts[v + 1]."""

    states: Ints
    first_state: Ints  # where each variable begins in an array over all states of all variables
    scope_starts: Ints
    scopes: Ints  # the variable in each slot
    owners: Ints  # the table of each slot
    strides: Ints  # how far apart the entries for neighbouring states of each slot are
    table_starts: Ints
    values: Floats
    starts: Ints
    slots: Ints

    @staticmethod
    def of(model: FactorGraph) -> "Tables":
        owners = np.repeat(np.arange(len(model.arities)), model.arities)
        return Tables(
            np.array(model.states),
            starts_of(model.states),
            model.scope_starts,
            np.array(model.scopes),
            owners,
            model.strides,
            model.table_starts,
            np.require(model.values, requirements=["C", "W"]),
            starts_of(np.bincount(model.scopes, minlength=model.n)),
            np.argsort(model.scopes, kind="stable"),
        )

    @property
    def size(self) -> int:
        return len(self.values) + len(self.states)

    def entries(self, state: Ints) -> Ints:
        """The entry that a state selects in each table."""
        return self.table_starts[:-1] + np.add.reduceat(self.strides * state[self.scopes], self.scope_starts[:-1])
