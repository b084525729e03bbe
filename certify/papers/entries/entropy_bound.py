"""The entropy of the sign of a Gaussian: Theorem 3.2, and its proof step by step."""

import itertools
from fractions import Fraction

import sympy

from certify.kernel.arithmetic.scalar import Real, pi
from certify.papers.expressions import evaluate
from certify.papers.findings import Findings, agree, claim, correction, entry, special_case, support, tested, value
from certify.papers.instances import SMALL, WholeCouplings, laws, marginal, pairs, shannon, states
from certify.papers.outcomes import CORRECTED, CORRECTED_TESTED, PROVED, REFUTED, TESTED
from certify.papers.prover import decide, root
from certify.papers.reals import asin
from certify.papers.symbolic import equal, formula, identity, positive

THEOREM = "Li–Risteski, Theorems 2.1, 3.1, 3.2"
PROOF = "Li–Risteski, proof of Theorem 3.2"
ALL_BETA = "b=1/sqrt(3)..inf"
S = "(3^(1/4)*sqrt(b))"  # the proof's c and D


@entry(
    "P5",
    THEOREM,
    "As transcribed, the entropy is at least n·F(β) for all β ≥ 1/√3, with F = (3^¼·√β − 1)²/(25·√(3β)).",
    REFUTED,
    "F is unbounded, and a spin holds at most ln 2 nats. The bound is true for all n and Σ exactly while F ≤ h (D1). "
    "The proof gives √3·β in place of √(3β) (P6, P13), so this may be a slip of the transcription.",
)
def entropy_as_printed() -> Findings:
    yield support(identity("F(b)", f"({S} - 1)^2/(25*sqrt(3*b))", "b"))
    yield claim("F(b) <= log(2)", "b=355")  # one spin is a fair coin
    yield claim("F(b) <= 1", "b=703")  # and reading the entropy in bits does not help
    yield support("F(b) <= h(b)", "b=1/sqrt(3)..353.2576")
    yield support("F(b) > h(b)", "b=353.2577..inf")
    yield support("F(b) <= h(b)/log(2)", "b=1/sqrt(3)..701.2705")
    yield support("F(b) > h(b)/log(2)", "b=701.2706..inf")
    yield value("it stops being true at β", root("F(b) - h(b)", "b=353.2576..353.2577"))
    yield value("or in bits, at β", root("F(b) - h(b)/log(2)", "b=701.2705..701.2706"))
    yield value("F passes ln 2 at β", root("F(b) - log(2)", "b=300..400"))
    yield value("F passes 1 at β", root("F(b) - 1", "b=600..800"))


@entry(
    "P6",
    f"{THEOREM}, corrected",
    "The entropy is at least n·Fc(β) for all β ≥ 1/√3, with Fc = (3^¼·√β − 1)²/(25·√3·β).",
    PROVED,
    "Fc lies below the sharp bound h (D1) everywhere, in nats and so in bits.",
)
def entropy_corrected() -> Findings:
    yield support(identity("Fc(b)", f"({S} - 1)^2/(25*sqrt(3)*b)", "b"))
    yield claim("Fc(b) < h(b)", ALL_BETA)
    yield value("Fc(21.8202)", "Fc(b0)")
    yield value("F(21.8202)", "F(b0)")


def _entropy_of_three(model: WholeCouplings, beta: Fraction) -> Real:
    """Three signs have no odd moments, so their pair moments fix their law."""
    sigma = model.correlations()
    moments = {(i, j): 2 / pi() * asin(sigma[i][j] / (1 + beta)) for i, j in pairs(3)}
    return shannon({x: (1 + sum(m * x[i] * x[j] for (i, j), m in moments.items())) / 8 for x in states(3)})


@entry(
    "D1",
    "Derived: the sharp form of Theorem 3.2",
    "The entropy is at least n·h(β), where h(β) = E H(2Φ(g/√β) − 1), and no larger constant works.",
    TESTED,
    "Given the part N(0, Σ), the signs are independent, with entropy n·h(β) on average. proofs/audit.md has the proof.",
)
def entropy_sharp() -> Findings:
    cases = itertools.product((model for model in SMALL if model.n == 3), map(Fraction, ("0.01", "1", "400")))
    holds = ((f"{m.name}, β = {b}", _entropy_of_three(m, b) >= evaluate("3*h(b)", b=b)) for m, b in cases)
    yield claim(tested("the entropy of three signs is at least 3·h(β)", holds))
    # H(m) ≥ (1 − m²) ln 2 gives a closed form. Beyond 7/8, H ≥ −q ln q ≥ 4q ln 2 with q = (1 − m)/2 ≤ 1/16.
    yield support("Hbits(m) >= 1 - m^2", "m=0..7/8")
    yield support(special_case(decide("h(b) >= (1 - 2/pi*asin(1/(1+b)))*log(2)", "b=0.1..3")))
    yield support(tested("h(1) = 1/2", [("β = 1", agree(evaluate("h(1)"), 0.5))]))
    yield value("h(1/√3)", "h(1/sqrt(3))")
    yield value("h(21.8202)", "h(b0)")


@entry(
    "P8",
    PROOF,
    "H(Y) ≥ H(Y | S), because conditioning does not decrease entropy.",
    CORRECTED_TESTED,
    "The inequality is right and its reason is backwards: conditioning does not increase entropy.",
)
def conditioning() -> Findings:
    yield claim("H(1) >= H(m)", "m=0")  # a fair coin, given itself
    gaps = (
        (name, shannon(marginal(p, 0)) + shannon(marginal(p, 1)) - shannon(marginal(p, 0, 1))) for name, _, p in laws()
    )
    yield correction(tested("H(Y) ≥ H(Y | S)", ((name, gap >= 0) for name, gap in gaps)))


@entry(
    "P9",
    PROOF,
    "Where |g₁| ≤ cD, the noise flips the sign with probability at least q (P12).",
    CORRECTED,
    "The set S must be defined by g₁² ≤ cD, as the Markov step and the tail step both assume.",
)
def missing_square() -> Findings:
    yield claim("Phi(-sqrt(3)*b/sqrt(b)) >= q0", "b=b0")
    yield correction(identity(f"{S}/sqrt(b)", "3^(1/4)", "b"))
    yield correction("Phi(-3^(1/4)) >= q0")
    yield value("cD at β = 21.8202", "sqrt(3)*b0")
    yield value("the chance of a flip at g₁ = cD", "Phi(-sqrt(3*b0))")


@entry(
    "P10",
    PROOF,
    "At least (1 − 1/c)·n indices have g₁² ≤ cD, with probability at least 1 − 1/D.",
    TESTED,
    "Markov's inequality, twice. It needs c, D ≥ 1, which is where β ≥ 1/√3 comes from.",
)
def markov_step() -> Findings:
    yield claim(special_case(decide("2*Phi(sqrt(c*D)) - 1 >= 1 - 1/D", "c=1..20", "D=1..20")))  # Σ all ones
    yield claim(special_case(decide("(2*Phi(c) - 1)^4 >= 1 - 1/c", "c=1..20")))  # Σ = I, n = 4, D = c
    yield support(identity("3^(1/4)*sqrt(1/sqrt(3))", "1"))


@entry(
    "P12",
    PROOF,
    "A normal tail beyond x = √(cD/β) is at least q = φ(x)·(1/x − 1/x³).",
    PROVED,
    "The gap decreases to 0. The proof's choice x² = √3 is the one that makes q largest.",
)
def normal_tail() -> Findings:
    x = positive("x")
    q, tail, density = (formula(text, x=x) for text in ("phi(x)*(1/x - 1/x^3)", "Phi(-x)", "phi(x)"))
    yield claim(equal("the gap has derivative −3φ(x)/x⁴", (tail - q).diff(x), -3 * density / x**4))
    yield claim(equal("the gap tends to 0", sympy.limit(tail, x, sympy.oo), sympy.limit(q, x, sympy.oo)))
    yield support(equal("q has derivative φ(x)·(3/x⁴ − 1)", q.diff(x), density * (3 / x**4 - 1)))
    yield value("q", "q0")
    yield value("the true tail", "Phi(-3^(1/4))")


@entry(
    "P13",
    PROOF,
    "As transcribed, the last calculation, with c = D = 3^¼·√β, gives F.",
    CORRECTED,
    "It gives κ·(1 − 1/c)² with κ = −ln(1 − q) > 1/25, hence Fc. That implies F only for small β.",
)
def last_calculation() -> Findings:
    yield claim(f"kappa*(1 - 1/{S})^2 >= F(b)", "b=b0")
    yield correction(identity(f"(1 - 1/{S})*({S} - 1)/{S}", "25*Fc(b)", "b"))
    yield correction("kappa >= 1/25")
    yield value("κ", "kappa")
    yield value("κ in bits", "kappa/log(2)")
    yield value("F follows for β up to", "(25*kappa)^2")
    yield value("or in bits, up to", "(25*kappa/log(2))^2")


@entry(
    "P14",
    "Li–Risteski, §1 and footnote 2",
    "The entropy is within a constant factor of the largest possible.",
    PROVED,
    "It is at least n·h(β) (D1), and the largest is at most n ln 2.",
)
def constant_factor_entropy() -> Findings:
    yield claim("h(b)/log(2) >= 0.62", ALL_BETA)
    yield value("the ratio at β = 21.8202", "h(b0)/log(2)")
