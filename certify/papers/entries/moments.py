"""The constant G, and the pair moments of the sign of a Gaussian."""

import sympy

from certify.papers.findings import Findings, claim, contradicted, correction, entry, exactly, support, value
from certify.papers.outcomes import CORRECTED, PROVED, REFUTED
from certify.papers.prover import decide, root
from certify.papers.symbolic import equal, formula, identity, positive

t = positive("t")


@entry(
    "P1",
    "Li–Risteski, Definition 3.1",
    "G is the minimum of (2/π) arcsin(t)/t over [−1, 1].",
    CORRECTED,
    "G = 2/π is the infimum. It is approached as t → 0, where the quotient is undefined, and never reached.",
)
def G() -> Findings:
    above = decide("asin(t) >= t + t^3/7", "t=0..1")  # the quotient is even in t
    limit = equal("the quotient tends to G as t → 0", sympy.limit(formula("2/pi*asin(t)/t", t=t), t, 0), formula("G"))
    yield claim(contradicted("some t reaches the infimum", [above, limit], t="any but 0"))
    yield correction(above)
    yield correction(limit)
    yield value("G", "G")


@entry(
    "P2",
    "Li–Risteski, Definition 3.1",
    "G ≈ 0.64, if 0.64 is then used as a lower bound on (2/π) arcsin(t)/t.",
    REFUTED,
    "0.64 is a correct rounding, which is all that the paper says, but it is rounded up. Use 0.6366 in a bound.",
)
def G_as_a_bound() -> Findings:
    yield claim("2/pi*asin(t) >= 0.64*t", "t=0..1")
    yield claim("2/pi*asin(1/(1+b0)) >= 0.64/(1+b0)")
    yield support("0.635 < G < 0.645")
    yield support("2/pi*asin(t) >= 0.6366*t", "t=0..1")
    crossing = root("2/pi*asin(t)/t - 0.64", "t=0.1..0.5")
    yield value("0.64 fails for 0 < |t| below", crossing)
    yield value("so for every nonzero Σ_ij once β exceeds", 1 / crossing - 1)


@entry(
    "P3",
    "Li–Risteski, proof of Lemma 3.1",
    "For i ≠ j the moment is (2/π) arcsin(Σ_ij/(1 + β)).",
    PROVED,
    "The moment is 4·P(both > 0) − 1 and vanishes at correlation t = 0. By the first identity, the probability's "
    "derivative in t is the density at the origin. The proof's first equality in distribution lacks a sign(·).",
)
def arcsine_law() -> Findings:
    x, y = sympy.symbols("x y")
    density = formula("exp(-(x^2 - 2*t*x*y + y^2)/(2*(1-t^2)))/(2*pi*sqrt(1-t^2))", x=x, y=y, t=t)
    log_rate, along_x, along_y = (sympy.cancel(density.diff(v) / density) for v in (t, x, y))
    yield claim(
        equal("the density p has ∂p/∂t = ∂²p/∂x∂y", sympy.cancel(log_rate - along_x.diff(y) - along_x * along_y))
    )
    slope = formula("2/pi*asin(t)", t=t).diff(t)
    yield claim(equal("(2/π) arcsin t has derivative 4·p(0, 0)", slope, 4 * density.subs({x: 0, y: 0})))


@entry(
    "P4",
    "Li–Risteski, Lemma 3.1 and Theorems 2.1, 3.1",
    "G·Σ_ij/(1 + β) ≤ E x_i x_j ≤ Σ_ij/(1 + β).",
    CORRECTED,
    "Both inequalities fail at every negative correlation, and the second fails for i = j. "
    "They hold for i ≠ j between absolute values, and the sign is kept.",
)
def moment_inequality() -> Findings:
    yield claim("G*S/(1+b) <= 2/pi*asin(S/(1+b))", "S=-1..1", "b=1")
    yield claim("2/pi*asin(S/(1+b)) <= S/(1+b)", "S=-1..1", "b=1")
    yield correction("asin(t) >= t", "t=0..1")
    curvature = equal("arcsin″ t = t/(1 − t²)^(3/2)", sympy.asin(t).diff(t, 2), formula("t/(1-t^2)^1.5", t=t))
    yield correction(curvature)  # so arcsin is convex on [0, 1], and below its chord
    yield correction(identity("2/pi*asin(1)", "1"))
    yield value("moment at Σ_ij = −1, β = 1", "2/pi*asin(-1/2)")
    yield value("its printed lower bound", "-G/2")


@entry("P7", "Li–Risteski, proof of Theorem 3.2", "N(0, Σ + βI) is a sum of independent N(0, Σ) and N(0, βI).", PROVED)
def gaussian_split() -> Findings:
    n, b = sympy.Symbol("n", integer=True), positive("b")
    sigma, v = sympy.MatrixSymbol("Sigma", n, n), sympy.MatrixSymbol("v", n, 1)
    gap = v.T * (sigma + b * sympy.Identity(n)) * v - v.T * sigma * v - b * v.T * v
    yield claim(exactly("the exponents of the characteristic functions add", gap.expand().doit().is_ZeroMatrix or None))


@entry(
    "P30",
    "Li–Risteski, after Theorem 4.1",
    "Keeping each term of a signed sum within a constant factor need not keep the sum.",
    PROVED,
)
def signed_sums() -> Findings:
    yield claim("0.5*G - 0.4 < 0 < 0.5 - 0.4")
