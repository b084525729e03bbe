"""Random models, and random work for the table machine: mostly valid, and hostile as often as is asked."""

import itertools
import math

import numpy as np

from certify.errors import Rejected
from certify.kernel.arguments import WHOLE
from certify.kernel.tables.instructions import FULL_WEIGHT
from certify.kernel.tables.machine import ADD, AVERAGE, DROP, LOAD, PEEL, SHIFT, SUM
from certify.kernel.tables.pool import ADDRESS
from certify.kernel.tables.remainders import Retreat

REGISTERS, WORDS = 200, 10**5
BAD_WHOLES = [-(2**63), -2, -1, 0, 1, 2, 3, 5, REGISTERS, FULL_WEIGHT - 1, FULL_WEIGHT + 1, 2**63 - 1]
BAD_REALS = [0, -0.25, -1, 0.5, 2, 1e-320, 1e17, 1e90, 1e200, 1e308, -math.inf, math.inf, math.nan]


def random_document(random, spins=False):
    """A few variables with 2 to 4 states and perhaps zeros, or a few spins with or without fields."""
    n, size = int(random.integers(2, 5)), float(random.choice([0.1, 1, 3]))
    if spins:
        pairs = [pair for pair in itertools.combinations(range(n), 2) if random.random() < 0.8]
        fields = size * random.normal(size=n) * (random.random() < 0.7)
        couplings = [[*pair, size * random.normal()] for pair in pairs]
        return {"kind": "ising", "n": n, "couplings": couplings, "fields": fields.tolist(), "offset": random.normal()}
    states, zeros, factors = random.choice([2, 2, 2, 3, 4], n), random.choice([0, 0, 0.2]), []
    for _ in range(random.integers(1, 6)):
        scope = random.permutation(n)[: random.integers(1, 4)]
        table = np.exp(size * random.normal(size=states[scope].prod()))
        factors.append({"scope": scope.tolist(), "table": (table * (random.random(len(table)) >= zeros)).tolist()})
    return {"kind": "factors", "states": states.tolist(), "factors": factors, "offset": random.normal()}


def instruction(kind, a=0, b=0, c=0, first=(), second=()):
    return [kind, a, b, c, len(first), len(second), *first, *second]


def running(*instructions, numbers=()):
    return lambda machine: machine.run(np.array([word for each in instructions for word in each], np.int64), numbers)


def in_shares(logits, whole=WHOLE):
    """Whole numbers for each row, which add up to `whole`."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares = (weights / weights.sum(axis=-1, keepdims=True) * (whole - 1)).astype(np.int64)
    shares[..., 0] += whole - shares.sum(axis=-1)
    return shares


class Choices:
    """Whole choices come from the seed. Real ones are read off a tape, which an optimiser may change."""

    def __init__(self, seed, hostility=0.0, tape=None):
        self.random, self.hostility, self.read = np.random.default_rng(seed), hostility, 0
        self.tape = np.random.default_rng([seed, 1]).normal(size=500) if tape is None else tape

    def reals(self, *shape):
        start, self.read = self.read, self.read + math.prod(shape)
        return self.tape.take(np.arange(start, self.read), mode="wrap").reshape(shape)

    def one(self, options):
        return options[self.random.integers(len(options))]

    def some(self, options, chance=0.5):
        return [options[k] for k in self.random.permutation(len(options)) if self.random.random() < chance]

    def strikes(self):
        return self.random.random() < self.hostility

    def damaged(self, array):
        """Now and then, with one entry replaced by a bad number or by another entry."""
        if not (isinstance(array, np.ndarray) and array.size and self.strikes()):
            return array
        array, bad = array.copy(), BAD_WHOLES if array.dtype == np.int64 else BAD_REALS
        array.flat[self.random.integers(array.size)] = self.one(self.one([bad, array.ravel()]))
        return array


class Pilot:
    """Aims at an upper bound if `side` is 1, a lower one if it is −1, and both if it is 0."""

    def __init__(self, machine, choices, side, may_remove_two=True):
        self.machine, self.choices, self.aim, self.may_remove_two = machine, choices, side, may_remove_two
        self.states, self.stubborn = machine._model.states, choices.random.random() < 0.5

    @property
    def side(self):
        return self.choices.one([-1, 1]) if self.choices.strikes() else self.aim

    @property
    def variables(self):
        return np.flatnonzero(self.machine._pool.holders >= 0).tolist()

    def tables(self, variable=None):
        live = np.flatnonzero(self.machine._pool.registers[:, ADDRESS]).tolist()
        return [table for table in live if variable is None or variable in self.scope(table)]

    def scope(self, table):
        return self.machine.table(table)[0]

    def vacant(self, skipped=0):
        return int(np.flatnonzero(self.machine._pool.registers[:, ADDRESS] == 0)[skipped])

    def do(self, *operands, numbers=(), **lists):
        """A stubborn pilot goes on after a rejection."""
        choices = self.choices
        code, numbers = choices.damaged(np.array(instruction(*operands, **lists))), np.array(numbers, float).ravel()
        if choices.strikes():
            code, numbers = choices.one([(code[: choices.one(range(len(code)))], numbers), (code, numbers[:-1])])
        try:
            self.machine.run(code, choices.damaged(numbers))
        except Rejected:
            if not self.stubborn:
                raise

    def load(self, variable=None):
        for number, (scope, _) in enumerate(self.machine._model.factors):
            if not self.machine._handle.loaded[number] and (variable is None or variable in scope):
                self.do(LOAD, self.vacant(), number)

    def add(self, tables, *leading):
        others = self.choices.some(sorted({v for table in tables for v in self.scope(table)} - set(leading)), 1)
        self.do(ADD, total := self.vacant(), first=[*leading, *others], second=tables)
        return total

    def drop(self, table, kept=()):
        if (side := self.side) and (variables := [v for v in self.scope(table) if v not in kept]):
            self.do(DROP, table, self.choices.one(variables), side)

    def meddle(self):
        """One instruction that removes no variable."""
        choices, tables = self.choices, self.tables()
        kind = choices.one([SHIFT, SHIFT, ADD, PEEL, DROP]) if tables else SHIFT
        if kind == SHIFT:
            scope = choices.some(self.variables)[:2]
            self.do(SHIFT, self.vacant(), self.vacant(1), first=scope, numbers=choices.reals(*self.states[scope]))
        elif kind == ADD:
            self.add(choices.some(tables))
        elif kind == DROP:
            self.drop(choices.one(tables))
        elif (scope := self.scope(table := choices.one(tables))) and self.states[scope[0]] == 2:
            self.do(PEEL, table, self.vacant(), choices.one([-1, 0, 1]))

    def remove(self, variable):
        choices, side = self.choices, self.side
        self.load(variable)
        for _ in range(choices.one(range(3))):
            self.meddle()
        ways = [self.sum] + [self.sum_odd] * 2 * int(self.states[variable] == 2)
        choices.one(ways + {1: [self.split], 0: [], -1: [self.average]}[side] * 2)(variable)

    def sum(self, variable):
        self.do(SUM, first=[FULL_WEIGHT], second=[self.add(self.tables(variable), variable)])

    def split(self, variable):
        tables = self.choices.some(self.tables(variable), 1)
        parts = [self.add(tables[k::2], variable) for k in range(2)]
        self.do(SUM, first=1 + in_shares(self.choices.reals(2), FULL_WEIGHT - 2), second=parts)

    def average(self, variable):
        scope = [*self.choices.some([v for v in self.variables if v != variable])[:2], variable]
        parts = [self.add([table], variable, *scope[:-1]) for table in self.tables(variable)]
        law = in_shares(self.choices.reals(*self.states[scope])) / WHOLE
        self.do(AVERAGE, self.vacant(), first=scope, second=parts, numbers=law)

    def sum_odd(self, spin):
        """Make its tables odd and drop from some. Then perhaps remove another variable, which spoils the marks."""
        choices, peeled = self.choices, []
        for again in (False, True):
            for table in [table for table in self.tables(spin) if table not in peeled]:
                if -math.inf not in self.machine.table(table)[1]:
                    self.do(PEEL, odd := self.add([table], spin), self.vacant(), 0)
                    peeled.append(odd)
            if again:
                break
            for table in choices.some(peeled):
                self.drop(table, kept=[] if choices.random.random() < 0.1 else [spin])
            if self.may_remove_two and (others := choices.some([v for v in self.variables if v != spin])):
                peeled = [table for table in peeled if others[0] not in self.scope(table)]
                self.load(others[0])
                self.sum(others[0])
        self.sum(spin)

    def remove_some(self, chance):
        for variable in self.choices.some(self.variables, chance):
            if variable in self.variables and self.states[variable] > 1:
                self.remove(variable)
        self.load()

    def drop_all(self):
        self.load()
        for _ in range(4):
            self.meddle()
        for table in self.tables():
            for _ in self.scope(table):
                self.drop(table)


def sweep_arguments(n, choices):
    """A retreat, places, and bases that leave out a little or a lot."""

    def remove_one(machine):
        pilot = Pilot(machine, choices, 1, may_remove_two=choices.strikes())
        if pilot.variables and not choices.strikes():
            pilot.remove(choices.one(pilot.variables))
        if choices.strikes():
            pilot.load()

    def finish(machine):
        pilot = Pilot(machine, choices, 1)
        pilot.remove_some(choices.one([0.5, 1]))
        pilot.drop_all()
        if not choices.strikes():
            pilot.add(pilot.tables())

    def basis(matrix, _):
        columns = np.linalg.svd(matrix)[0][:, : choices.one([1, 2, 8])]
        columns = np.linalg.qr(columns + tilt * choices.reals(*columns.shape))[0]
        matrix[:] = 0  # it must be a copy
        if choices.strikes():
            return choices.one([columns.T, columns[:, 0], columns[:, :0], columns * 1.01, columns * (1 + 1e-7)])
        return choices.damaged(columns)

    tilt = choices.one([0, 0.01, 0.3])
    return Retreat(REGISTERS, WORDS, remove_one, finish), choices.damaged(choices.random.permutation(n)), basis
