"""What the scheduler runs, when, and for how long."""

import itertools

import pytest

import certify
from tests.scheduler.simulation import Simulation, Step, converging, improving

SPARSE, DENSE = certify.generate("lattice", 8, periodic=True), certify.generate("sk", 100)
UPPER, LOWER = ("quadratic", "mini-bucket", "incomplete"), ("mean-field", "rounding", "incomplete", "mini-bucket")
CHEAP = {"cheap lower bound": converging(200, 0.05), "cheap upper bound": converging(200, 0.05)}
EVEN = CHEAP | {f"{m} ({side})": improving(30, 28) for side, ms in (("upper", UPPER), ("lower", LOWER)) for m in ms}


def exact(predicted, taken):
    planning = Step(0.05, result=(object(), predicted))
    return EVEN | {"exact (planning)": planning, "exact": Step(taken, lambda _: 0.0, stubborn=True)}


@pytest.mark.parametrize(("upper", "lower"), list(itertools.product(UPPER, LOWER)))
def test_the_best_solver_of_each_side_gets_most_of_the_time(upper, lower):
    best = [f"{upper} (upper)", f"{lower} (lower)"]
    run = Simulation(SPARSE, EVEN | dict.fromkeys(best, improving(20, 10)))
    assert all(run.seconds[name] > 5 for name in best)
    assert run.ledger.bounds.width < 24


def test_a_slow_starter_overtakes_in_its_second_trial():
    run = Simulation(SPARSE, EVEN | {"mini-bucket (upper)": improving(45, 2), "incomplete (upper)": improving(99, 90)})
    assert run.seconds["mini-bucket (upper)"] > 6


def test_a_solver_that_is_far_behind_gets_one_trial():
    run = Simulation(SPARSE, EVEN | {"mini-bucket (upper)": improving(150, 140)})
    assert run.names.count("mini-bucket (upper)") == 1


def test_a_short_limit_has_no_trials_and_goes_to_the_favourite():
    run = Simulation(DENSE, EVEN, seconds=1)
    assert {turn.name for turn in run.running_at(0.2)} == {"rounding (lower)", "quadratic (upper)"}
    assert "mean-field (lower)" not in run.names


def test_a_slower_machine_gets_longer_trials():
    quick, slow = (Simulation(SPARSE, EVEN, speed=speed).first("quadratic (upper)") for speed in (1, 0.4))
    assert slow.end - slow.start > 2 * (quick.end - quick.start)


def test_a_model_that_takes_too_long_to_plan_for_goes_to_incomplete_first():
    run = Simulation(certify.generate("grid", 70), EVEN, seconds=2)
    assert {turn.name for turn in run.running_at(1)} == {"incomplete (lower)", "incomplete (upper)"}


def test_a_side_that_has_converged_hands_its_core_to_the_other():
    run = Simulation(SPARSE, EVEN | {f"{method} (lower)": converging(30, 0.1) for method in LOWER})
    assert [turn.name.split()[1] for turn in run.running_at(8)] == ["(upper)", "(upper)"]


def test_a_run_in_which_everything_converges_ends_early():
    assert Simulation(SPARSE, dict.fromkeys(EVEN, converging(30, 0.1))).time < 1


@pytest.mark.parametrize(("cores", "jobs"), [(1, 2), (2, 2), (4, 4), (6, 6), (64, 7)])
def test_further_cores_are_used_and_the_memory_is_not_given_out_twice(cores, jobs):
    run = Simulation(SPARSE, EVEN, cores=cores)
    at_once = [run.running_at(turn.start) for turn in run.turns if turn.name not in CHEAP and turn.start > 0.1]
    assert max(map(len, at_once)) == jobs
    assert max(sum(turn.portion for turn in turns) for turns in at_once) == pytest.approx(1)


def test_a_large_dense_model_gets_further_cores_as_threads_of_blas():
    assert Simulation(certify.generate("sk", 600), EVEN, cores=8).blas == [4, 1]
    assert Simulation(DENSE, EVEN, cores=8).blas == [1, 1]


def test_a_quick_exact_answer_is_all_that_runs():
    assert Simulation(SPARSE, exact(0.3, 0.3)).names == ["exact (planning)", "exact"]


def test_cheap_bounds_come_before_a_long_exact_answer():
    run = Simulation(SPARSE, exact(6, 6))
    assert run.names == ["exact (planning)", "exact", *CHEAP]
    assert all(run.first(name).end < 1.2 for name in CHEAP)
    assert run.ledger.settled


def test_a_contraction_that_overruns_leaves_better_bounds_than_the_cheap_ones():
    run = Simulation(SPARSE, exact(3, 30))
    assert run.ledger.bounds.width < 60
    assert run.time == pytest.approx(10, abs=0.05)


def test_a_width_that_is_asked_for_is_not_kept_waiting_by_a_contraction():
    run = Simulation(SPARSE, exact(7, 7), width=250)
    assert run.ledger.settled
    assert run.time < 5


def test_cheap_bounds_may_use_a_little_time_past_the_limit_and_no_more():
    assert (
        Simulation(SPARSE, dict.fromkeys(CHEAP, Step(0.2, lambda _: 9, stubborn=True)), 0.01).ledger.bounds.width < 19
    )
    assert Simulation(SPARSE, dict.fromkeys(CHEAP, Step(9, stubborn=True)), 0.01).time < 0.35


def test_nothing_that_needs_numba_starts_without_the_time_to_load_it():
    run = Simulation(SPARSE, dict.fromkeys(EVEN, converging(30, 0.01)), seconds=0.4, loading=0.5)
    assert {name.split()[0] for name in run.names} == {"exact", "splitting", "cheap", "quadratic", "rounding"}


def test_a_boundary_that_is_all_but_exact_ends_the_run():
    run = Simulation(SPARSE, EVEN | {"boundary (planning)": Step(0.1, result=print), "boundary": converging(1e-5, 3)})
    assert run.time < 3.2


def test_named_methods_all_run_and_nothing_else_does():
    methods = ("sdp", "logdet", "trw", "quadratic", "rounding")
    run = Simulation(SPARSE, {f"{m} (upper)": improving(30, 28) for m in methods}, seconds=1, methods=methods)
    assert {name.split()[0] for name in run.names} == {*methods, "cheap"}


def test_only_the_side_that_is_wanted_is_worked_on():
    assert not [name for name in Simulation(SPARSE, EVEN, side="upper").names if "lower" in name]
