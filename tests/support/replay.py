"""A second checker for small models, which knows no rule and imports nothing of `certify`.

It replays what `verify --steps` writes, as docs/certificates.md and proofs/calculus.md describe it. It works on weights
in Arb's balls, where the kernel works on their logarithms in doubles. A step that it does not know proves nothing.
"""

import math
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

from flint import arb

ZERO, ONE = arb(0), arb(1)
LOAD, ADD, SHIFT, PEEL, DROP, SUM, AVERAGE = range(7)


class Refused(Exception):
    pass


def require(condition, reason):
    if not condition:
        raise Refused(reason)


def weight_of(log):
    return ZERO if float(log) == -math.inf else arb(log).exp()


def power(weight, exponent):
    return ONE if exponent == 0 else ZERO if weight.is_zero() else weight**exponent


def rows(states, scope):
    """The joint states of a scope, with the last variable changing fastest."""
    return list(product(*(range(states[v]) for v in scope)))


@dataclass(frozen=True)
class Table:
    scope: tuple
    weights: dict
    odd: float = -1  # it is, or bounds, a table that is odd in its first spin until more variables than this are gone

    @staticmethod
    def of(states, scope, weight, odd=-1):
        """`weight` is given a dict from variables to their states."""
        require(len(set(scope)) == len(scope), "a scope repeats a variable")
        return Table(
            tuple(scope), {row: weight(dict(zip(scope, row, strict=True))) for row in rows(states, scope)}, odd
        )

    @staticmethod
    def listed(states, scope, entries):
        """It takes as many of the entries as it needs."""
        entries = iter(entries)
        return Table.of(states, scope, lambda _: next(entries))

    def __call__(self, x):
        return self.weights[tuple(x[v] for v in self.scope)]


@dataclass(frozen=True)
class Goal:
    """Z is the sum over all states of the product of the tables. It bounds the Z of `root` on the sides named."""

    root: int
    states: list
    tables: list
    sides: frozenset = frozenset({"lower", "upper"})

    def weight(self, x):
        return math.prod((table(x) for table in self.tables), start=ONE)

    def everything(self):
        return rows(self.states, range(len(self.states)))

    def with_states(self, origins):
        """Each variable has the old states that are listed for it. One with a single state leaves the tables."""
        states = [len(listed) for listed in origins]

        def moved(table):
            scope = [v for v in table.scope if states[v] > 1]
            return Table.of(states, scope, lambda x: table({v: origins[v][x.get(v, 0)] for v in table.scope}))

        return replace(self, states=states, tables=[moved(table) for table in self.tables])

    def keeping(self, variables):
        """The variables are renumbered in order."""
        tables = [Table(tuple(map(variables.index, table.scope)), table.weights) for table in self.tables]
        return replace(self, states=[self.states[v] for v in variables], tables=tables)


def root_of(number, model):
    data = {name: part["data"] for name, part in model.items() if isinstance(part, dict)}
    if model["kind"] == "ising":
        states, ends = [2] * len(data["fields"]), data["pairs"]
        logs = [([v], [-h, h]) for v, h in enumerate(data["fields"]) if h != 0]
        logs += [(ends[2 * k : 2 * k + 2], [w, -w, -w, w]) for k, w in enumerate(data["couplings"])]
    else:
        states, scopes, values = data["states"], iter(data["scopes"]), iter(data["values"])
        logs = [([next(scopes) for _ in range(arity)], values) for arity in data["arities"]]
    logs.append(([], [model["offset"]]))
    return Goal(number, states, [Table.listed(states, scope, map(weight_of, entries)) for scope, entries in logs])


class Machine:
    def __init__(self, goal):
        self.goal, self.states, self.sides, self.registers, self.removed = goal, goal.states, goal.sides, {}, []
        self.waiting = dict(enumerate(table for table in goal.tables if table.scope))

    def run(self, code, numbers):
        while code:
            kind, a, b, c, some, more = code[:6]
            first, second, code = code[6 : 6 + some], code[6 + some : 6 + some + more], code[6 + some + more :]
            {
                LOAD: lambda a, b, *_: self.put(a, self.waiting.pop(b)),
                ADD: lambda a, _b, _c, first, second: self.add(a, first, second),
                SHIFT: lambda a, b, c, first, _: self.shift(a, b, first, numbers[c:]),
                PEEL: lambda a, b, c, *_: self.peel(a, b, c),
                DROP: lambda a, b, c, *_: self.drop(a, b, c),
                SUM: lambda _a, _b, _c, first, second: self.sum_out(first, second),
                AVERAGE: lambda a, _b, c, first, second: self.average(a, first, numbers[c:], second),
            }[kind](a, b, c, first, second)

    def put(self, register, table):
        require(register not in self.registers, "a register is not free")
        require(not set(table.scope) & set(self.removed), "a variable is not there")
        self.registers[register] = table

    def is_odd(self, table):
        return table.odd >= len(self.removed)

    def add(self, total, scope, registers):
        terms = [self.registers.pop(register) for register in registers]
        odd = min((term.odd if term.scope[:1] == tuple(scope[:1]) else -1 for term in terms), default=-1)
        self.put(total, Table.of(self.states, scope, lambda x: math.prod((t(x) for t in terms), start=ONE), odd))

    def shift(self, plus, minus, scope, numbers):
        self.put(plus, table := Table.listed(self.states, scope, map(weight_of, numbers)))
        self.put(minus, Table.of(self.states, scope, lambda x: 1 / table(x)))

    def peel(self, register, rest, anchor):
        table = self.registers.pop(register)
        spin, *others = table.scope
        require(self.states[spin] == 2, "only a spin can be peeled")
        ends = (0, 0) if anchor < 0 else (1, 1) if anchor > 0 else (0, 1)
        common = Table.of(self.states, others, lambda x: math.prod(table(x | {spin: s}) for s in ends).sqrt())
        odd = math.inf if anchor == 0 else -1
        self.put(register, Table.of(self.states, table.scope, lambda x: table(x) / common(x), odd))
        self.put(rest, common)

    def over(self, table, variable, combine, odd=-1):
        """The table without the variable. `combine` is given the other states, and the weight of each of its own."""
        own, others = range(self.states[variable]), [v for v in table.scope if v != variable]
        return Table.of(self.states, others, lambda x: combine(x, [table(x | {variable: s}) for s in own]), odd)

    def drop(self, register, variable, side):
        table, extreme = self.registers.pop(register), arb.max if side >= 0 else arb.min
        odd = len(self.removed) if self.is_odd(table) and variable != table.scope[0] else -1
        self.put(register, self.over(table, variable, lambda _, weights: reduce(extreme, weights), odd))
        self.sides &= {"upper" if side >= 0 else "lower"}

    def sum_out(self, shares, registers):
        variable = self.registers[registers[0]].scope[0]
        require(min(shares) > 0 and max(shares) <= 2**40 <= sum(shares), "the weights do not add up to 1")
        for share, register in zip(shares, registers, strict=True):
            table, p = self.registers.pop(register), arb(share) / 2**40
            odd = len(registers) == 1 and self.is_odd(table)

            def total(_, weights, p=p, odd=odd):
                if odd:
                    return (largest := reduce(arb.max, weights, ONE)) + 1 / largest
                return power(sum(power(weight, 1 / p) for weight in weights), p)

            self.put(register, self.over(table, variable, total))
        self.remove(variable, {"upper"} if len(registers) > 1 else self.sides)

    def average(self, entropy, scope, numbers, registers):
        variable, law = scope[-1], Table.listed(self.states, scope, map(arb, numbers))
        own = range(self.states[variable])

        def perplexity(_, chances):
            require(sum(chances) == 1 and all(q >= 0 for q in chances), "a law is not one")
            return 1 / math.prod(power(q, q) for q in chances)

        def mean(x, weights):
            return math.prod(power(weights[s], law(x | {variable: s})) for s in own)

        self.put(entropy, self.over(law, variable, perplexity))
        for register in registers:
            self.put(register, self.over(self.registers.pop(register), variable, mean))
        self.remove(variable, {"lower"} if len(own) > 1 else self.sides)

    def remove(self, variable, sides):
        tables = [*self.registers.values(), *self.waiting.values()]
        require(variable not in self.removed and all(variable not in t.scope for t in tables), "a variable is in use")
        self.removed.append(variable)
        self.sides &= sides

    def left(self):
        require(not self.waiting, "a table was never loaded")
        constants = [table for table in self.goal.tables if not table.scope]
        goal = replace(self.goal, tables=[t for _, t in sorted(self.registers.items())] + constants, sides=self.sides)
        return goal.keeping([v for v in range(len(self.states)) if v not in self.removed])


class Replay:
    """Each step is the method of its name. Bounds are on Z, and an upper bound of None is none."""

    def __init__(self, document):
        self.goals = {root["goal"]: root_of(root["goal"], root["model"]) for root in document["roots"]}
        self.lower, self.upper = dict.fromkeys(self.goals, ZERO), dict.fromkeys(self.goals)
        self.pending, self.skipped = document["steps"][::-1], set()
        while self.pending:
            self.take(self.pending.pop())
        self.slack = arb(document["roots"][0]["model"]["slack"])

    @property
    def log_z(self):
        """Balls for the two ends."""
        lower, upper = (arb("-inf") if z.is_zero() else z.log() for z in (self.lower[0], self.upper[0]))
        return lower - self.slack, upper + self.slack

    def take(self, record):
        if record["goal"] not in self.goals or not hasattr(self, record["step"]):
            self.skipped.add(record["step"])
            return
        arguments = {name: v.get("data", v) if isinstance(v, dict) else v for name, v in record["arguments"].items()}
        if record["step"] == "eliminate":
            arguments = {"choices": record.get("choices", [])}
        if result := getattr(self, record["step"])(self.goals[record["goal"]], **arguments):
            self.goals[record["result"]] = result

    def close(self, goal, lower, upper):
        if "lower" in goal.sides:
            self.lower[goal.root] = lower.max(self.lower[goal.root])
        if "upper" in goal.sides and upper is not None:
            known = self.upper[goal.root]
            self.upper[goal.root] = upper if known is None else upper.min(known)

    def on_tables(self, goal):
        return goal

    def trivial(self, goal):
        tables, count = [list(table.weights.values()) for table in goal.tables], arb(math.prod(goal.states))
        means = math.prod(power(math.prod(weights), ONE / len(weights)) for weights in tables)
        self.close(goal, count * means, count * math.prod(reduce(arb.max, weights) for weights in tables))

    def eliminate(self, goal, choices):
        machine = Machine(goal)
        for choice in choices:
            machine.run(choice["code"], choice["numbers"]["data"])
        return machine.left()

    def contract(self, goal, **_):
        self.close(goal, z := sum(map(goal.weight, goal.everything())), z)

    def prune(self, goal, rounds, mirror):
        kept, factor = [list(range(k)) for k in goal.states], ONE
        if mirror is not None:
            require(goal.states[mirror] == 2, "a mirror needs two states")
            halves = [[goal.weight(x) for x in goal.everything() if x[mirror] == s] for s in (0, 1)]
            kept[mirror], factor = [1], 1 + arb.union(*ratios(halves[0][::-1], halves[1]))
        for _ in range(min(rounds, sum(goal.states))):
            before = list(kept)
            for table in goal.tables:
                places = list(enumerate(table.scope))
                positive = [row for row, weight in table.weights.items() if not weight.is_zero()]
                possible = [row for row in positive if all(row[k] in before[v] for k, v in places)]
                for k, v in places:
                    kept[v] = [s for s in kept[v] if any(row[k] == s for row in possible)]
        if not all(kept):
            return replace(goal, tables=[Table((), {(): ZERO})])
        return replace(pruned := goal.with_states(kept), tables=[*pruned.tables, Table((), {(): factor})])

    def settle(self, goal):
        return goal.keeping([v for v, k in enumerate(goal.states) if k > 1])

    def recode(self, goal, counts, origins):
        origins = iter(origins)
        lists = [[next(origins) for _ in range(count)] for count in counts]
        require([set(listed) for listed in lists] == [set(range(k)) for k in goal.states], "a state has no copy")
        gained = [(v, listed) for v, listed in enumerate(lists) if len(listed) > goal.states[v]]
        shares = [Table.listed(counts, [v], (ONE / listed.count(s) for s in listed)) for v, listed in gained]
        return replace(copied := goal.with_states(lists), tables=copied.tables + shares)

    def binary(self, goal):
        widths = [k.bit_length() - 1 for k in goal.states]
        require([2**width for width in widths] == goal.states, "a number of states is no power of 2")
        bits, states = [range(sum(widths[:v]), sum(widths[: v + 1])) for v in range(len(widths))], [2] * sum(widths)
        tables = [Table.listed(states, [b for v in t.scope for b in bits[v]], t.weights.values()) for t in goal.tables]
        return replace(goal, states=states, tables=tables)

    def split(self, goal, variable, prove):
        cases = self.proved(prove["cases"])
        require(len(cases) == goal.states[variable], "a state has no case")
        lower, upper = ZERO, ZERO
        for state, case in enumerate(cases):
            mine = [goal.weight(x) for x in goal.everything() if x[variable] == state]
            least, most = ratios(mine, map(case.weight, case.everything()))
            lower, upper = lower + least * self.lower[case.root], upper + most * self.upper[case.root]
        self.close(goal, lower, upper)

    def product(self, goal, labels, count, prove):
        cases = self.proved(prove["cases"])
        members = [[v for v, label in enumerate(labels) if label == piece] for piece in range(count)]
        require(sum(map(len, members)) == len(goal.states), "a variable is in no piece")
        pieces = list(zip(cases, members, strict=True))
        require(all(case.states == [goal.states[v] for v in own] for case, own in pieces), "a piece has other states")
        theirs = [math.prod(case.weight([x[v] for v in own]) for case, own in pieces) for x in goal.everything()]
        least, most = ratios(map(goal.weight, goal.everything()), theirs)
        lower, upper = (math.prod(found[case.root] for case in cases) for found in (self.lower, self.upper))
        self.close(goal, least * lower, most * upper)

    def proved(self, cases):
        """Take the steps of the cases, which come next. They end where one acts on a goal from before the first."""
        while self.pending and self.pending[-1]["goal"] >= cases[0]:
            self.take(self.pending.pop())
        return [self.goals[case] for case in cases]


def ratios(mine, theirs):
    """The least and the largest ratio between two lists of weights. So no equality of models is taken on trust."""
    pairs = [(a, b) for a, b in zip(mine, theirs, strict=True) if not (a.is_zero() and b.is_zero())]
    require(not any(b.is_zero() for _, b in pairs), "a case lacks a state")
    found = [a / b for a, b in pairs] or [ONE]
    return reduce(arb.min, found), reduce(arb.max, found)
