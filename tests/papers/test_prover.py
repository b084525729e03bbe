"""The expression language, its special functions and the prover, against Arb."""

import json
from fractions import Fraction

import pytest
from flint import acb, arb
from hypothesis import given, settings
from hypothesis import strategies as st

import certify
from certify.papers.expressions import DEFINITIONS, OPERATIONS, evaluate, parse, variable
from certify.papers.outcomes import working_precision
from certify.papers.prover import root
from certify.papers.reals import to_decimals
from tests.papers.arb_values import ball, coin_entropy, normal_cdf, sharp_entropy

IN_ARB = "exp", "log", "sqrt", "sin", "cos", "tan", "asin", "atan", "sinh", "cosh", "tanh", "atanh", "erf"
SMOOTH = {name: getattr(arb, name) for name in IN_ARB}
SMOOTH |= {"Phi": normal_cdf, "H": lambda m: coin_entropy((1 - m) / 2), "abs": abs}


def enclosed(text, **values):
    with working_precision(30):
        return ball(to_decimals(evaluate(text, **values), 45))


@pytest.mark.parametrize("name", SMOOTH)
@settings(max_examples=10)
@given(x=st.floats(0.01, 0.99))
def test_functions_and_their_derivatives(name, x):
    assert enclosed(f"{name}(x)", x=x).contains(SMOOTH[name](arb(x)))
    slope = parse(f"abs({name}(x))^x/(1 - x)", {"x": variable("x")})
    step, at = Fraction(1, 10**15), Fraction(x)
    quotient = (slope.value({"x": at + step}) - slope.value({"x": at - step})) / (2 * step)
    assert abs(slope.derivative("x").value({"x": at}) - quotient) < 1e-15


@pytest.mark.parametrize("beta", [1e-6, 0.3, 1, 21.8202, 1e7])
def test_the_sharp_entropy(beta):
    ours = enclosed("h(b)", b=beta)
    assert ours.overlaps(sharp_entropy(arb(beta)))
    assert ours.rad() < ours * 1e-30


@pytest.mark.parametrize("threshold", [0.5, 2, 5])
def test_the_truncated_entropy(threshold):
    def integrand(m, analytic):
        return coin_entropy((1 - m) / 2, analytic) * (-((m * threshold) ** 2) / 2).exp()

    # The integrand is below 1, so stopping 2^-60 short of its singularity loses less than that.
    integral = acb.integral(integrand, 0, 1 - arb(2) ** -60, abs_tol=1e-20).real + arb(0, 2.0**-60)
    assert integral.rad() < 1e-15
    assert enclosed("eta(T)", T=threshold).overlaps(2 * threshold * integral / (2 * arb.pi()).sqrt())


@pytest.mark.parametrize(
    ("verdict", "statement", "ranges"),
    [
        ("proved", "2/pi/(1+b) >= 0.02", "b=1..30"),
        ("refuted", "2/pi/(1+b) >= 0.02", "b=1..30.831"),
        ("proved", "0.1 + 0.2 == 0.3", ""),
        ("proved", "-2^2 == -4 < 2^3^2 == 512", ""),
        ("refuted", "1 < 2 < 2", ""),
        ("proved", "b >= 0.1", "b=0.1..1"),
        ("refuted", "b > 0.1", "b=0.1..1"),
        ("proved", "exp(x) >= 1 + x", "x=-inf..inf"),
        ("refuted", "exp(x) > 1 + x", "x=-inf..inf"),
        ("refuted", "log(x) < 30", "x=1..inf"),
        ("refuted", "(x - 0.123456789)^2 > 1e-20", "x=0..1"),
        ("proved", "x*y <= (x^2 + y^2)/2 + 0.05", "x=0..1 y=0..1"),
        ("refuted", "x*y < c", "c=log(2) x=0..1 y=0..1"),
        ("proved", "y <= 0.1", "e=0.1 y=0..e"),
        ("proved", "x^1.5 <= 1.1", "x=0..1"),
        ("proved", "9^9^9^9 > 1", ""),
        ("proved", "0^0 == 1 == x^0", "x=-1..1"),
        ("refuted", "0^x == 0", "x=0..1"),
        ("undecided", "0^x >= 0", "x=-1..1"),
        ("proved", "exp(x) <= 1", "x=−inf..0"),
        ("undecided", "pi == 4*atan(1)", ""),
        ("undecided", "x^2 >= 2", "x=sqrt(2)..2"),  # a point just outside the range is no witness
        ("undecided", "x/x >= 0", "x=-1..1"),
        ("undecided", "0*log(x) >= 0", "x=-2..-1"),
        ("undecided", "1/(x^2 - 2)^2 > 0", "x=0..2"),
    ],
)
def test_verdicts(verdict, statement, ranges):
    assert certify.prove(statement, *ranges.split(), time_limit=600).verdict == verdict


@settings(max_examples=6)
@given(st.lists(st.integers(-9, 9), min_size=4, max_size=4), st.sampled_from([-1, 1]))
def test_a_bound_just_either_side_of_the_true_minimum(numbers, side):
    a, b, c, d = numbers
    # The least value is d, at x = a/7; the square is expanded so that plain intervals cannot see it.
    text = f"(x^2 - 2*x*({a}/7) + ({a}/7)^2)*exp({b}*x/9 + sin({c}*x)) + {d} >= {d} + {side}e-2"
    outcome = certify.prove(text, "x=-1.5..1.5", time_limit=600)
    assert outcome.verdict == ("proved" if side < 0 else "refuted")
    if side > 0:
        x = arb(outcome.witness["x"])
        assert (x - arb(a) / 7) ** 2 * (b * x / 9 + (c * x).sin()).exp() < arb("1e-2")


@pytest.mark.parametrize(
    "name", ["text", "values", "self", "span", "digits", "number", "variable", "nan", "x", "y", "e", "pi", "exp", "_"]
)
def test_a_name_is_only_a_name(name):
    """`tanh` and `phi` are written with x, exp and pi."""
    statement = f"tanh(t) + phi(t) < {name}"
    for first, second in (("2", "-1"), ("2..3", "-1..3")):
        assert certify.prove(statement, f"{name}={first}", "t=0..1", time_limit=600).verdict == "proved"
        assert certify.prove(statement, f"{name}={second}", "t=0..1", time_limit=600).witness[name] == "-1"
    assert certify.prove("t <= 2", f"{name}=2", f"t=0..{name}").verdict == "proved"


def test_more_digits_decide_more():
    statement = "exp(1e-60) - 1 > 1e-60"
    assert [certify.prove(statement, digits=digits).verdict for digits in (30, 130)] == ["undecided", "proved"]


def test_a_root_needs_a_change_of_sign():
    assert ball(to_decimals(root("x^2 - 2", "x=0..3"), 45)).contains(arb(2).sqrt())
    for expression in ("x^2 + 1", "1/(x^2 - 2)"):
        with pytest.raises(ValueError, match=r"zero"):
            root(expression, "x=0..3")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["open('made', 'w') > 0"], "cannot read"),
        (["pi.real > 0"], "cannot read"),
        (["exit(1) > 0"], "no function 'exit'"),
        (["1 > 0 # or not"], "cannot read"),
        (["2x > 1", "--for", "x=1..2"], "products with *"),
        (["1e99999999 > 0"], "cannot read"),
        (["True > 0"], "cannot read"),
        (["x > 0"], "give it a range"),
        (["exp(1, 2) > 0"], "takes 1 argument"),
        (["1 + 1"], "compares nothing"),
        (["1 = 1"], "equality with =="),
        (["+".join("1" * 990) + ">0"], "nested too deeply"),
        (["x > 0", "--for", "x=2..1"], "smaller number"),
        (["x > 0", "--for", "x=1...2"], "a range is written"),
        (["x > 0", "--for", "x=log(0)..2"], "cannot be evaluated"),
        (["x > 0", "--for", "x=1", "--for", "x=2"], "already has a range"),
        (["π > 3", "--for", "π=0..1"], "is read as pi"),
        (["ℯ > 2", "--for", "ℯ=0..1"], "is read as e"),
        (["y < 0.5", "--for", "kappa=0..1", "--for", "y=0..kappa"], "can use kappa only if"),
        (["y <= e", "--for", "y=0..e", "--for", "e=0.1"], "can use e only if"),
        (["x <= 2", "--for", "inf=2", "--for", "x=0..inf"], "inf is a reserved word"),
        (["x <= 2", "--for", "x=0..inf", "--for", "inf=2"], "inf is a reserved word"),
        (["lambda > 0", "--for", "lambda=1..2"], "lambda is a reserved word"),
        (["True > 0", "--for", "True=-1"], "True is a reserved word"),
        (["x < inf", "--for", "x=0..1"], "only be the end of a range"),
        (["x > 0", "--for", "x=inf"], "only be the end of a range"),
        (["h(1 + h) < 0.7", "--for", "h=1..2"], "not a function here"),
    ],
)
def test_bad_statements(cli, arguments, cause):
    run = cli("prove", *arguments)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


def test_the_command(cli):
    assert cli("prove", "-x <= 1", "--for", "x=-1..1").status == 0
    assert cli("prove", "-tanh(1) > 5").status == 1
    assert "Usage:" in cli("prove", "-h").out
    assert cli("prove", "x/(1+x) < 1", "--for", "x=0..inf", "--time-limit", 0.01).status == 3
    run = cli("prove", "2/pi/(1+b) >= 0.02", "--for", "b=1..31", "--json")
    assert (run.status, json.loads(run.out)["witness"]) == (1, {"b": "31"})


def test_every_function_is_in_the_manual(request):
    manual = (request.config.rootpath / "docs/audit.md").read_text(encoding="utf-8")
    assert [name for name in OPERATIONS | DEFINITIONS if name.isidentifier() and f"`{name}" not in manual] == []
