"""The table machine and the sweep: whatever they are told to do, they refuse it or keep the truth."""

import math
from contextlib import suppress

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.errors import Rejected, TooLarge
from certify.kernel.budget import Budget
from certify.kernel.goal import Goal
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.steps.basic import trivial
from certify.kernel.steps.boundary import sweep
from certify.kernel.tables.instructions import FULL_WEIGHT as ONE
from certify.kernel.tables.instructions import shift
from certify.kernel.tables.machine import ADD, AVERAGE, DROP, LOAD, PEEL, SHIFT, SUM, eliminate, largest_energy
from certify.kernel.tables.remainders import Retreat
from certify.machine.jit import checked_kernel
from certify.testing.strategies import factor_models, ising_models
from tests.kernel.driver import drive_largest_energy, drive_machine, drive_sweep, tally
from tests.kernel.pilot import REGISTERS, WORDS, Choices, Pilot, running
from tests.kernel.pilot import instruction as op
from tests.support import oracle


@pytest.mark.parametrize("drive", [drive_machine, drive_largest_energy, drive_sweep])
def test_random_work_is_refused_or_gives_the_truth(drive):
    counts = tally(drive, range(runs := 400 if drive is drive_machine else 150))
    assert counts["false"] == 0
    assert counts["finite"] > 0.4 * runs
    assert counts["refused"] > 0.1 * runs


@given(ising_models(max_spins=5) | factor_models(max_variables=4), st.integers(0, 10**6), st.integers(-1, 1))
def test_awkward_models_keep_the_truth_too(document, seed, side):
    goal = Goal(certify.load(document).model, Budget())
    with suppress(Rejected):
        trivial(eliminate(goal, REGISTERS, WORDS, lambda machine: Pilot(machine, Choices(seed), side).remove_some(1)))
    assert oracle.contains(goal.bounds, oracle.log_z(document))


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.sampled_from([-1, 1, 1]))
def test_odd_tables_that_share_their_spins_keep_the_truth(seed, side):
    choices, pairs = Choices(seed), [[0, 1], [0, 1], [0, 1], [0, 2], [1, 2]]
    factors = [{"scope": pair, "log_table": (choices.reals() * [1, -1, -1, 1]).tolist()} for pair in pairs]
    document = {"kind": "factors", "states": [2, 2, 2], "factors": factors[: choices.one([2, 3, 5])]}

    def work(machine):
        (pilot := Pilot(machine, choices, side)).load()
        pilot.sum_odd(0)
        for spin in pilot.variables:
            pilot.sum(spin)

    trivial(eliminate(goal := Goal(certify.load(document).model, Budget()), REGISTERS, WORDS, work))
    assert oracle.contains(goal.bounds, oracle.log_z(document))
    assert math.isfinite(goal.bounds.upper if side > 0 else goal.bounds.lower)


@pytest.mark.parametrize("removed_between", [False, True])
def test_a_table_that_has_dropped_a_variable_is_odd_only_until_the_next_removal(removed_between):
    """Two tables x₀x₁. With the mark kept, the bound would be 4·cosh²(1), and Z is 4·cosh(2)."""
    model = FactorGraph.of_factors([2, 2], [((0, 1), [1.0, -1, -1, 1])] * 2)
    code = [op(LOAD, 0, 0), op(LOAD, 1, 1), op(PEEL, 0, 2, 0), op(DROP, 0, 1, 1)]
    if removed_between:
        code += [op(ADD, 3, first=[1, 0], second=[1, 2]), op(SUM, first=[ONE], second=[3]), op(PEEL, 3, 1, 0)]
    else:
        code += [op(ADD, 3, first=[0, 1], second=[1]), op(PEEL, 3, 1, 0)]
    code += [op(ADD, 4, first=[0] if removed_between else [0, 1], second=[0, 3]), op(SUM, first=[ONE], second=[4])]
    trivial(eliminate(goal := Goal(model, Budget()), 5, WORDS, running(*code)))
    assert goal.bounds.upper == pytest.approx(
        math.log(4 * (math.e * math.cosh(1) if removed_between else math.cosh(2)))
    )


MODEL = FactorGraph.of_factors([2, 3, 2, 1], [((0, 1), np.arange(6.0)), ((0,), [-np.inf, 1]), ((1, 2), np.zeros(6))])
LOADS = [op(LOAD, k, k) for k in range(3)]
HALVES = [0.5, 0.5]
GUARDS = [
    ("not there to load", [op(LOAD, 3, 0)], []),
    ("not there to load", [op(LOAD, 3, -1)], []),
    ("not there to load", [op(LOAD, 3, 3)], []),
    *(("not free", [op(ADD, register)], []) for register in (0, -1, 8)),
    *(("holds no table", [op(ADD, 3, second=[register])], []) for register in (4, -6, 8)),
    ("holds no table", [op(ADD, 3, first=[0], second=[1, 1])], []),
    *(("variable is not there", [op(ADD, 3, first=[variable])], []) for variable in (-2, 3, 4)),
    ("variable is not there", [op(SUM, first=[ONE, ONE], second=[0, 1]), op(ADD, 3, first=[0])], []),
    ("repeats a variable", [op(ADD, 3, first=[0, 0])], []),
    ("added to itself", [op(ADD, 3, second=[3])], []),
    ("lacks one of its variables", [op(ADD, 3, first=[0, 2], second=[0])], []),
    *(("gave no number", [op(SHIFT, 3, 4)], [number]) for number in (math.nan, math.inf, -math.inf, 1e301)),
    ("gave no number", [op(SHIFT, 3, 4), op(ADD, 5, second=[3, 4])], [1e300]),
    ("out of range", [op(SHIFT, 3, 4)], [1e200]),
    ("past its numbers", [op(SHIFT, 3, 4, first=[1])], HALVES),
    ("only a spin", [op(PEEL, 2, 3)], []),
    ("only a spin", [op(ADD, 3), op(PEEL, 3, 4)], []),
    *(("gave no number", [op(PEEL, 1, 3, anchor)], []) for anchor in (-1, 0)),
    ("does not have", [op(DROP, 1, 1, 1)], []),
    ("no variable to remove", [op(ADD, 3), op(SUM, first=[ONE], second=[3])], []),
    ("begin with one variable", [op(SUM, first=[ONE, ONE], second=[0, 2])], []),
    *(("above 0", [op(SUM, first=[ONE, weight], second=[0, 1])], []) for weight in (0, -1, ONE + 1)),
    ("add up to 1", [op(SUM, first=[ONE // 2, ONE // 2 - 1], second=[0, 1])], []),
    ("still has it", [op(SUM, first=[ONE], second=[0])], []),
    ("still has it", [op(AVERAGE, 3, first=[0], second=[0])], HALVES),
    *(("bad variable", [op(AVERAGE, 3, first=scope)], HALVES * 2) for scope in ([-2], [4], [0, 0])),
    *(
        ("law is not one", [op(AVERAGE, 3, first=[0], second=[0, 1])], law)
        for law in ([0.5, 0.25], [0.75, 0.5], [-0.5, 1.5], [0.3, 0.7], [1, 1e-30], [math.nan, 1])
    ),
    ("begin with its variable", [op(AVERAGE, 3, first=[0], second=[2])], HALVES),
    ("lacks a variable of the law", [op(AVERAGE, 3, first=[2, 0], second=[0, 1])], HALVES * 2),
    ("bad length", [[ADD, 3, 0, 0, -1, 0]], []),
    ("bad length", [[ADD, 3, 0, 0, 0, 2**63 - 1]], []),
    ("cut short", [[ADD, 3]], []),
    ("cut short", [op(SUM)], []),
    ("cut short", [op(SUM, first=[ONE], second=[0, 1])], []),
]


@pytest.mark.parametrize(("reason", "code", "numbers"), GUARDS)
def test_each_guard_of_an_instruction(reason, code, numbers):
    for take in eliminate, largest_energy:
        with pytest.raises(Rejected, match=reason):
            take(Goal(MODEL, Budget()), 8, WORDS, running(*LOADS, *code, numbers=numbers))


@pytest.mark.parametrize(
    ("reason", "registers", "words", "code"),
    [
        ("never loaded", 8, WORDS, LOADS[:2]),
        ("still has it", 8, WORDS, [LOADS[0], op(SUM, first=[ONE], second=[0])]),
        ("must not be negative", -1, WORDS, []),
        ("must not be negative", 8, -1, []),
        ("--memory", 8, 12, LOADS),
        ("--memory", 2**60, WORDS, LOADS),
    ],
)
def test_each_guard_of_the_machine(reason, registers, words, code):
    with pytest.raises(Rejected, match=reason):
        eliminate(Goal(MODEL, Budget()), registers, words, running(*code))


@pytest.mark.parametrize(("reason", "width", "terms"), [("too large", 32, 0), ("too long", 20, 2**14 + 1)])
def test_what_would_take_too_much_is_not_begun(reason, width, terms):
    with pytest.raises(TooLarge, match=reason):
        eliminate(
            Goal(Ising.of_terms(32), Budget()), 1, 2**21, running(op(ADD, first=range(width), second=[0] * terms))
        )


def test_a_failure_cannot_be_caught_and_ignored():
    def work(machine):
        with suppress(Rejected):
            running(*LOADS, op(ADD, 3, first=[0], second=[1, 0]))(machine)  # it has lost two tables by now
        with pytest.raises(Rejected, match="earlier instruction"):
            running(op(ADD, 4))(machine)

    with pytest.raises(Rejected, match="an instruction failed"):
        eliminate(Goal(MODEL, Budget()), 8, WORDS, work)


@checked_kernel
def shift_by(handle, scope, numbers):
    shift(handle.pool, 0, 1, scope, numbers)
    return 0


def test_a_shift_cancels_whatever_type_its_numbers_have():
    """Compiled code can hand over an unsigned number, whose negative wraps around."""
    arguments, goal = (np.empty(0, np.int64), np.ones(1, np.uint64)), Goal(Ising.of_terms(1), Budget())
    trivial(eliminate(goal, 2, WORDS, lambda machine: machine.call(shift_by, *arguments)))
    assert oracle.contains(goal.bounds, arb(2).log())
    assert goal.bounds.width < 1e-12


FIELD = Ising.of_terms(1, sites=[0], fields=[1.0])
REMOVAL = op(SUM, first=[ONE], second=[0])


@pytest.mark.parametrize("code", [[], [op(DROP, 0, 0, -1)], [REMOVAL]])
def test_the_largest_energy_takes_maxima_over_everything(code):
    assert 1 <= largest_energy(Goal(FIELD, Budget()), 1, WORDS, running(op(LOAD), op(DROP, 0, 0, 1))) < 1 + 1e-12
    with pytest.raises(Rejected, match="only take maxima"):
        largest_energy(Goal(FIELD, Budget()), 1, WORDS, running(op(LOAD), *code))


PAIR = Ising.of_terms(2, [(0, 1)], [1.0])
BACK = [op(LOAD), REMOVAL], [REMOVAL]


def swept(model=PAIR, back=BACK, finish=([REMOVAL], []), places=(0, 1)):
    def in_turn(programs):
        programs = iter(programs)
        return lambda machine: running(*next(programs), numbers=HALVES)(machine)

    sweep(goal := Goal(model, Budget()), Retreat(4, WORDS, in_turn(back), in_turn(finish)), np.array(places), None)
    return goal.bounds


def test_the_sweep_that_the_guards_are_tried_on_is_accepted():
    assert oracle.contains(bounds := swept(), (4 * arb(1).cosh()).log())
    assert bounds.width < 1e-12


MEAN = op(AVERAGE, 1, first=[0], second=[0])


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("spins without zeros", {"model": FactorGraph.of_factors([3], [])}),
        ("spins without zeros", {"model": FactorGraph.of_factors([2], [((0,), [-np.inf, 0])])}),
        ("at most 32768", {"model": Ising.of_terms(2**15 + 1)}),
        ("too large", {"model": Ising.of_terms(2, [(0, 1)], [301.0])}),
        ("out of range", {"places": (0, 2)}),
        ("distinct", {"places": (1, 1)}),
        ("1 entries", {"places": (0,)}),
        ("one removal", {"back": [[op(LOAD)]]}),
        ("one removal", {"back": [[op(LOAD), REMOVAL, REMOVAL]]}),
        (
            "one removal",
            {"model": Ising.of_terms(2, [], [], [1], [1]), "back": [[op(ADD, first=[0]), REMOVAL, op(LOAD, 1)]]},
        ),
        ("one constant", {"finish": [[]]}),
        ("one constant", {"finish": [[REMOVAL, op(ADD, 1)]]}),
        ("not there to load", {"finish": [[op(LOAD, 1)]]}),
        ("needs an upper bound", {"finish": [[op(DROP, 0, 1, -1)]]}),
        (
            "needs an upper bound",
            {"back": [[op(LOAD), MEAN, op(ADD, 2, first=[1], second=[0, 1]), op(ADD, 0, first=[1], second=[2])]]},
        ),
    ],
)
def test_each_guard_of_the_sweep(reason, change):
    with pytest.raises(Rejected, match=reason):
        swept(**change)
