"""Couplings of either sign. The paper leaves these proofs to an appendix; the constants here are our own.

proofs/audit.md defines the roundings, and the numbers T, α, η and γ.
"""

import math
from collections.abc import Callable
from fractions import Fraction

from certify.kernel.arithmetic.scalar import Real, hull, log, normal_pdf, pi, sqrt
from certify.papers.entries.ferromagnets import UNITS
from certify.papers.expressions import Number, evaluate
from certify.papers.findings import Findings, claim, entry, exactly, support, tested, value
from certify.papers.instances import MODELS, NAMED, WholeCouplings
from certify.papers.outcomes import PROVED, TESTED, Outcome
from certify.papers.prover import root
from certify.papers.reals import asin

SLOPE = "((2*Phi(T) - 1)/T)"
RESIDUAL = f"((2*Phi(T) - 1 - 2*T*phi(T))/T^2 + 2*Phi(-T) - {SLOPE}^2)"
ALPHA = f"({SLOPE}^2 - (k - 1)*{RESIDUAL})"
KRIVINE_BETA = "(2/(k*sinh(g) - (k - 2)*sin(g)) - 1)"  # the noise that goes with γ = g


def truncated_moment(threshold: Number) -> Callable[[Number], Real]:
    """K(ρ), the pair moment after truncation at T: a Hermite series, and what its terms leave of the variance."""
    hermite = [1, threshold]
    for j in range(1, 19):
        hermite.append(threshold * hermite[j] - j * hermite[j - 1])
    scale, slope = 2 * normal_pdf(threshold) / threshold, evaluate(SLOPE, T=threshold)
    squares = {j: (scale * hermite[j - 2]) ** 2 / math.factorial(j) for j in range(3, 22, 2)}
    rest = evaluate(RESIDUAL, T=threshold) - sum(squares.values())
    return lambda rho: slope**2 * rho + sum(s * rho**j for j, s in squares.items()) + hull(0, rest) * rho**23


def truncation_bound(model: WholeCouplings, threshold: Number) -> Real:
    matrix, pair_moment = model.correlations(), truncated_moment(threshold)
    return model.weigh(lambda i, j: pair_moment(matrix[i][j])) + model.n * evaluate("eta(T)", T=threshold)


def _factor_holds(colours: Callable[[WholeCouplings], int]) -> Outcome:
    cases = []
    for model in MODELS:
        square = 2 * log(colours(model)) + 2
        bound = truncation_bound(model, sqrt(square))
        cases.append((model.name, model.relaxation() + model.n <= (square + 1) * bound and bound <= model.log_z()))
    return tested("(R + n)/(2 ln k + 3) ≤ the truncation bound ≤ log Z", cases)


@entry(
    "P31",
    "Li–Risteski, Theorems 2.3 and 4.2",
    "R + n is within a factor O(log n) of log Z.",
    TESTED,
    "The factor 2 ln n + 3 works: this is P32 with k = n colours.",
)
def log_n_factor() -> Findings:
    yield claim(_factor_holds(lambda model: model.n))


@entry(
    "P32",
    "Li–Risteski, Theorems 2.4 and 4.3",
    "R + n is within a factor O(log χ) of log Z.",
    TESTED,
    "The factor 2 ln k + 3 works for k ≥ 2 colours. proofs/audit.md has the proof, whose constants are proved here.",
)
def chromatic_factor() -> Findings:
    yield claim(_factor_holds(lambda model: model.colours))
    least = "sqrt(2*log(2) + 2)"  # T² = 2 ln k + 2, so 1/k = exp(1 − T²/2)
    yield support("4*phi(sqrt(2))*(1/T + (T - 1/T)*exp(1 - T^2/2)) < 0.7", f"T={least}..4")
    yield support("log(T) + 1 - T^2/2 < log(0.01)", "T=4..inf")
    yield support("4*phi(sqrt(2))*(1/T + 0.01) < 0.7", "T=4..inf")
    yield support("0.7/T^2 < 0.3", f"T={least}..inf")
    yield support("(1 - 1/T^2)*log(2) > 1/(T^2 + 1)", f"T={least}..inf")


@entry(
    "D4",
    "Derived: roundings for Theorem 4.3",
    "With k = 2, 3, 4, 10, 16, 100 or 1000 colours, Krivine's rounding has a smaller factor than truncation at "
    "P(|g| > T) = 1/k, which in turn beats 2 ln k + 3.",
    PROVED,
    "Krivine's factor grows like the cube root of k, so truncation wins in the end.",
)
def rounding_factors() -> Findings:
    for k in (2, 3, 4, 10, 16, 100, 1000):
        threshold, cases = root("log(2*k*Phi(-T))", "T=0.5..3.5", k=k), []
        yield value(f"k = {k}: T", threshold)
        widest = root(f"{KRIVINE_BETA} - 0.005", "g=0.1..1", k=k)
        for label, c in UNITS.items():
            truncation = evaluate(f"max(1/{ALPHA}, {c}/eta(T))", T=threshold, k=k)
            gamma = root(f"2*g/pi - h({KRIVINE_BETA})/{c}", "g=0.6*top..top", k=k, top=widest)
            krivine = pi() / (2 * gamma)
            cases.append(krivine < truncation and truncation < 2 * log(k) + 3)
            yield value(f"k = {k}, {label}: truncation", truncation)
            yield value(f"k = {k}, {label}: Krivine", krivine)
        yield claim(exactly(f"Krivine < truncation < 2 ln k + 3 at k = {k}", all(cases) or None))


def _rounding_bounds(model: WholeCouplings) -> dict[str, Real]:
    matrix, gamma = model.correlations(), Fraction(1, 2)
    signs = model.weigh(lambda i, j: 2 / pi() * asin(matrix[i][j] * Fraction(4, 5)))
    linear = 2 * gamma / pi() * model.weigh(lambda i, j: matrix[i][j])
    means = [entry * Fraction(4, 5) for entry in matrix[0]]
    return {
        "sign": signs + model.n * evaluate("h(1/4)"),
        "truncation": truncation_bound(model, Fraction(1)),
        "Krivine": linear + model.n * evaluate(f"h({KRIVINE_BETA})", g=gamma, k=model.colours),
        "product": model.weigh(lambda i, j: means[i] * means[j]) + sum(evaluate("H(m)", m=m) for m in means),
    }


@entry(
    "D5",
    "Derived: roundings for Theorem 4.3",
    "The sign, truncation, Krivine and product roundings each bound log Z from below.",
    TESTED,
)
def rounding_bounds() -> Findings:
    bounds = ((m, name, bound) for m in MODELS for name, bound in _rounding_bounds(m).items())
    yield claim(tested("the bound is at most log Z", ((f"{m.name}: {name}", x <= m.log_z()) for m, name, x in bounds)))
    yield from (value(f"log Z of {model.name}", model.log_z()) for model in NAMED)
