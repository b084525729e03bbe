"""The slides' log-determinant bound B, and its limit at zero temperature."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

from certify.kernel.arithmetic.scalar import Real
from certify.papers.expressions import evaluate
from certify.papers.findings import Findings, agree, claim, correction, entry, support, tested, value
from certify.papers.instances import SMALL, Law, Matrix, covariance, laws, log_det, random_law, shannon
from certify.papers.outcomes import CORRECTED_TESTED, TESTED, Outcome
from certify.papers.symbolic import identity

CONSTANT = "(log(pi*e/2)/2)"
LEAST, MOST = f"(log(1/3)/2 + {CONSTANT})", f"(log(4/3)/2 + {CONSTANT})"  # the entropy term of B, per spin


def _entropy_term(cov: Matrix) -> Real:
    return log_det(cov, Fraction(1, 3)) / 2 + len(cov) * evaluate(CONSTANT)


def _entropy_is_bounded() -> Outcome:
    """With the variational formula, this is B ≥ Φ."""
    cases = [*laws(), *((model.name, model.n, model.gibbs()) for model in SMALL)]
    holds = ((name, shannon(law) <= _entropy_term(covariance(law, n))) for name, n, law in cases)
    return tested("H ≤ ½ ln det(cov + I/3) + (n/2) ln(πe/2)", holds)


def _smoothed(law: Law, places: tuple[int, int]) -> Law:
    """The density of x + u on the cells of side ½, with the two values of a spin put at these places."""
    density: Law = {}
    for x, p in law.items():
        for cell in itertools.product(*((2 * places[spin > 0] - 1, 2 * places[spin > 0]) for spin in x)):
            density[cell] = density.get(cell, 0) + p
    return density


@entry("S18", "Slides, Gaussian as maximum entropy", "h(x) ≤ ½ ln det cov + (n/2) ln 2πe.", TESTED)
def gaussian_entropy() -> Findings:
    classics = [("uniform", "0", "1/12"), ("exponential", "1", "1"), ("Laplace", "1 + log(2)", "2")]
    room = ((name, evaluate(f"log(2*pi*e*{variance})/2 - ({h})")) for name, h, variance in classics)
    yield claim(tested("on the line", ((name, gap > 0) for name, gap in room)))
    gaps = ((name, log_det(covariance(p, n), Fraction(1, 12)) - 2 * shannon(p), n) for name, n, p in laws())
    holds = ((name, gap + n * evaluate("log(2*pi*e)") > 0) for name, gap, n in gaps)
    yield claim(tested("for spins with uniform noise", holds))


@entry(
    "S19",
    "Slides, From discrete to differential entropy",
    "Adding uniform noise on [−½, ½] turns the entropy into an equal differential entropy.",
    TESTED,
    "For values 0, 1 and for ±1 alike, since the unit boxes do not overlap.",
)
def smoothing() -> Findings:
    cases = ((name, n, law, places) for name, n, law in laws() if n < 4 for places in [(0, 1), (-1, 1)])
    holds = ((name, agree(shannon(_smoothed(law, places)) / 2**n, shannon(law))) for name, n, law, places in cases)
    yield claim(tested("−∫ p ln p = H(x)", holds))


@entry(
    "S20",
    "Slides, Log-determinant relaxation",
    "Φ(θ) ≤ B, the maximum of ⟨θ, μ⟩ + ½ ln det(cov + I/3), plus (n/2) ln(πe/2).",
    TESTED,
    "The constants are right, but come from smoothing x/2 + u. The slides' x + u gives only I/12 and (n/2) ln 2πe.",
)
def log_det_constant() -> Findings:
    yield claim(_entropy_is_bounded())
    yield support(identity("log(v/4 + 1/12) + log(2*pi*e)", "log(v + 1/3) + log(pi*e/2)", "v"))
    yield support("log(v + 1/12) + log(2*pi*e) > log(v + 1/3) + log(pi*e/2)", "v=0.001..1")
    yield value("½ ln(πe/2)", CONSTANT)
    yield value("B per spin at θ = 0", MOST)
    yield value("the same from x + u", "log(13/12*2*pi*e)/2")
    yield value("the truth, ln 2", "log(2)")


def _outer_points() -> Iterator[tuple[str, Matrix]]:
    yield from ((name, covariance(law, n)) for name, n, law in laws())
    yield from ((model.name, model.correlations()) for model in SMALL)


@entry(
    "S21",
    "Slides, a consequence of the log-determinant relaxation",
    "Per spin, B exceeds the linear maximum by between ½ ln(πe/6) and ½ ln(2πe/3).",
    TESTED,
    "Because 3⁻ⁿ ≤ det(cov + I/3) ≤ (4/3)ⁿ. At weak coupling B is worse than R + n ln 2.",
)
def log_det_sandwich() -> Findings:
    least, most = evaluate(LEAST), evaluate(MOST)
    terms = ((name, _entropy_term(cov) / len(cov)) for name, cov in _outer_points())
    yield claim(tested("the entropy term is in that range", ((name, least < x and x < most) for name, x in terms)))
    yield support(f"{MOST} > log(2)")
    yield value("at least", least)
    yield value("at most", most)


@entry(
    "S22",
    "Slides, Link to SDP relaxation",
    "Φ(βθ)/β ≤ (1/β)·max{…} + C for all β > 0, if the undefined C is the proposition's (n/2) ln(πe/2).",
    CORRECTED_TESTED,
    "C must be (n/2β) ln(πe/2). Otherwise the limit, too, would be off by C.",
)
def scaled_constant() -> Findings:
    yield claim(f"log(2)/b <= log(4/3)/(2*b) + {CONSTANT}", "b=0.1")  # one free spin
    yield correction(_entropy_is_bounded())


@entry(
    "S23",
    "Slides, Link to SDP relaxation",
    "As β → ∞, B(βθ)/β tends to the semidefinite relaxation.",
    TESTED,
    "For the values, with an error of at most 0.8697·n/β (S21). The optimisers approach the optimal face.",
)
def sdp_limit() -> Findings:
    cases = []
    for model, beta in itertools.product(SMALL, (10, 1000)):
        r = model.relaxation()
        reached, ceiling = r.a + _entropy_term(model.correlations()) / beta, r.b + model.n * evaluate(MOST) / beta
        cases.append((f"{model.name}, β = {beta}", reached > r and ceiling < r + Fraction(model.n, beta)))
    yield claim(tested("R < B(βθ)/β < R + n/β", cases))


@entry(
    "S24",
    "Slides, Log-determinant relaxation",
    "The relaxation is a concave program.",
    TESTED,
    "Strictly, so its optimiser is unique. It is tractable if the outer set has a short description.",
)
def concavity() -> Findings:
    cases = []
    for name, n, law in laws():
        other = random_law(n, 10)
        mixture = {x: (law[x] + other[x]) / 2 for x in law}
        a, b, middle = (_entropy_term(covariance(p, n)) for p in (law, other, mixture))
        cases.append((name, 2 * middle > a + b))
    yield claim(tested("the objective at a midpoint exceeds the mean of its ends", cases))
