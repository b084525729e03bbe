"""Driving the kernel with random and with optimised sequences of steps, against the oracle."""

import itertools
import math
from collections import Counter
from contextlib import suppress

import numpy as np
from flint import arb

import certify
from certify.errors import Rejected
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network
from certify.kernel.goal import Goal
from certify.kernel.paper_steps.convexity import blend
from certify.kernel.paper_steps.encoding import encode, encoded_ceiling
from certify.kernel.paper_steps.gaussian import gaussian_entropy
from certify.kernel.paper_steps.polynomials import add_polynomials
from certify.kernel.paper_steps.truncation import clipped_means
from certify.kernel.steps.basic import on_spins, on_tables, trivial
from certify.kernel.steps.boundary import sweep
from certify.kernel.steps.cases import product, split
from certify.kernel.steps.contraction import contract
from certify.kernel.steps.laws import gaussian_signs, product_law, summed_layer
from certify.kernel.steps.local import recouple
from certify.kernel.steps.squares import lifted, squares
from certify.kernel.steps.states import binary, prune, recode, settle
from certify.kernel.steps.symmetry import count, mirror
from certify.kernel.tables.machine import eliminate, largest_energy
from tests.kernel.pilot import REGISTERS, WORDS, Choices, Pilot, in_shares, random_document, sweep_arguments
from tests.support import oracle

NONE = np.empty(0, np.int64)
MOST_VARIABLES = 6


def table_calls(goal, choices, side, depth):
    """For each step that takes any model, a function that makes up its arguments."""
    model, graph, random, reals = goal.model, goal.model.as_factors, choices.random, choices.reals
    n, states = graph.n, int(graph.states.sum())

    def prove(_, case):
        take_steps(case, choices, side, depth - 1)

    def labels():
        found = np.arange(n)
        for scope, _ in graph.factors:
            found[np.isin(found, found[list(scope)])] = found[scope[0]]
        return found % 2

    def merges():
        waiting, tables = [], len(Network.of(graph, goal.budget).scopes)
        pool = list(range(tables))
        for made in range(tables, 2 * tables - 1):
            waiting += [pool.pop(random.integers(len(pool))) for _ in range(2)]
            pool.append(made)
        return np.array(waiting, np.int64)

    def copies():
        lists = [choices.some([*range(k), *choices.some(range(k), 0.3)], 1) for k in graph.states]
        return np.array(list(map(len, lists)), np.int64), np.array(list(itertools.chain(*lists)), np.int64)

    def encoding():
        return reals(int(np.sum(graph.values == -np.inf))), random.integers(max(states, 1), size=4), reals(2) ** 2

    terms = len(graph.values) if model is graph else len(model.pairs) + n
    return {
        on_tables: tuple,
        trivial: tuple,
        settle: tuple,
        binary: tuple,
        prune: lambda: (choices.one([0, 1, 9]), choices.one([None, 0])),
        recode: copies,
        split: lambda: (choices.one(range(n + 1)), prove),
        product: lambda: (labels(), 2, prove),
        blend: lambda: (0.5 + np.tanh(reals()) / 2, reals(terms), prove),
        contract: lambda: (merges(), np.array(choices.some(range(n), 0.2), np.int64), 0, lambda _: 1),
        eliminate: lambda: (REGISTERS, WORDS, lambda machine: Pilot(machine, choices, side).remove_some(0.7)),
        encode: encoding,
        encoded_ceiling: lambda: (*encoding(), reals(states - n + 1, 2)),
    }


def spin_calls(model, choices, side):
    """The same for the steps on Ising models."""
    n, random, reals = model.n, choices.random, choices.reals
    order, gone = random.permutation(n), choices.one(range(n + 1))
    pairs, tips = np.column_stack(np.triu_indices(n - gone + 1, 1)), np.append(order[1:], n)[:, None]

    def star():
        centres, legs = choices.one([(order[:1], lifted(model)[order[0], tips]), (NONE, np.empty((n, 0)))])
        return tips, reals(n * (n - 1) // 2, 1), centres, legs, side > 0

    def orthogonal():
        return np.vstack((np.linalg.qr(reals(n, n))[0] * np.exp(reals(n)), reals(n)))

    def polynomials():
        return random.integers(2**n, size=3), reals(6), 2, random.integers(n, size=4), reals(8) ** 2

    return {
        on_spins: tuple,
        mirror: lambda: (order[0],),
        count: lambda: (random.integers(n, size=n),),
        recouple: star,
        squares: lambda: (np.tril(reals(n + 1, n)), order[:gone], np.exp(reals(gone)), pairs, reals(len(pairs))),
        product_law: lambda: (in_shares(reals(n, 2)).ravel(),),
        summed_layer: lambda: (in_shares(reals(n - 1, 2)).ravel(), order[:1], float(np.exp(reals() - 1)), 3 * gone),
        gaussian_signs: lambda: (order, reals(n), reals(n * (n - 1) // 2)),
        gaussian_entropy: lambda: (orthogonal(), np.exp(-(reals(n) ** 2)), choices.one([None, abs(reals())])),
        clipped_means: lambda: (reals(2, n + 1), gone + 1),
        add_polynomials: polynomials,
        sweep: lambda: sweep_arguments(n, choices),
    }


def take_steps(goal, choices, side, depth):
    """Random steps until one closes the goal. One that is refused is passed over, as a rule might."""
    for left in range(depth, 0, -1):
        if goal.model.n > MOST_VARIABLES:
            break
        calls = table_calls(goal, choices, side, left)
        if goal.model.n and goal.model.as_ising:
            calls |= spin_calls(goal.model.as_ising, choices, side)
        with suppress(Rejected):
            take = choices.one(list(calls))
            if (result := take(goal, *map(choices.damaged, calls[take]()))) is None:
                return
            goal = result[0] if isinstance(result, tuple) else result
    trivial(goal)


def drive_steps(goal, choices):
    take_steps(goal, choices, choices.one([-1, 0, 1]), depth=4)
    return goal.bounds


def drive_machine(goal, choices):
    side, chance = choices.one([-1, -1, 0, 1, 1]), choices.one([0.5, 1, 1])
    trivial(eliminate(goal, REGISTERS, WORDS, lambda machine: Pilot(machine, choices, side).remove_some(chance)))
    return goal.bounds


def drive_largest_energy(goal, choices):
    return Bounds(upper=largest_energy(goal, REGISTERS, WORDS, lambda machine: Pilot(machine, choices, 1).drop_all()))


def drive_sweep(goal, choices):
    sweep(goal, *sweep_arguments(goal.model.n, choices))
    return goal.bounds


def problem(drive, seed):
    """A model, and the true value of what `drive` bounds."""
    document = random_document(np.random.default_rng([seed, 2]), spins=drive is drive_sweep or seed % 2 == 0)
    if drive is drive_largest_energy:
        largest = max(oracle.weights(document).values(), key=arb.mid)
        return certify.load(document).model, -math.inf if largest.is_zero() else largest.log()
    return certify.load(document).model, oracle.log_z(document)


def attempt(drive, model, truth, choices, counts, log=None):
    """Counts the outcome. What was proved before a refusal must hold too."""
    try:
        bounds = drive(goal := Goal(model, Budget(), log), choices)
    except Rejected:
        counts["refused"] += 1
        bounds = goal.bounds
    counts["runs"] += 1
    counts["false"] += not oracle.contains(bounds, truth)
    counts["finite"] += math.isfinite(bounds.lower) or math.isfinite(bounds.upper)
    return bounds


def tally(drive, seeds, log=None):
    counts = Counter()
    for seed in seeds:
        attempt(drive, *problem(drive, seed), Choices(seed, (0, 0.005, 0.05)[seed % 3]), counts, log)
    return counts


def climb(drive, seed, rounds, counts):
    """Keeps the sequence of steps, and moves their real arguments to push one end of the bound past the truth."""
    model, truth = problem(drive, seed)

    def margins(tape):
        bounds = attempt(drive, model, truth, Choices(seed, tape=tape), counts)
        return float(truth) - bounds.lower, bounds.upper - float(truth)

    attempt(drive, model, truth, first := Choices(seed), counts)
    random, start = np.random.default_rng([seed, 3]), first.tape[: first.read]
    for end, initial in enumerate(margins(start) if first.read else ()):
        tape, best, stride = start, initial, 0.5
        if not 1e-9 < initial < math.inf:
            continue
        for _ in range(rounds):
            moved = random.random(len(tape)) < max(random.random(), 1 / len(tape))
            trial = np.clip(tape + stride * random.normal(size=len(tape)) * moved, -30, 30)
            if (margin := margins(trial)[end]) < best:
                tape, best, stride = trial, margin, stride * 1.5
            else:
                stride *= 0.92
        counts.update(climbs=1, gained=int(best < initial - 1e-6), close=int(best < 1e-3))


def climbs(drive, seeds, rounds):
    counts = Counter()
    for seed in seeds:
        climb(drive, seed, rounds, counts)
    return counts
