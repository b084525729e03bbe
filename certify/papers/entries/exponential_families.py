"""The slides on exponential families and conjugate duality."""

from fractions import Fraction

import sympy

from certify.kernel.arithmetic.scalar import exp, log
from certify.papers.entries.relaxation import gibbs_principle, low_temperature, moment_matching
from certify.papers.findings import Findings, agree, claim, correction, entry, exactly, special_case, tested
from certify.papers.instances import (
    covariance,
    expect,
    laws,
    marginal,
    monomial,
    normalised,
    pivots,
    random_law,
    shannon,
    states,
    subsets,
)
from certify.papers.outcomes import CORRECTED_TESTED, PROVED, TESTED
from certify.papers.symbolic import equal, formula, identity, positive

THETA, ODDS = sympy.Symbol("theta", real=True), positive("odds")
BERNOULLI = formula("log(1 + exp(t))", t=THETA)


@entry(
    "S1",
    "Slides, Simple examples",
    "A Gaussian needs θ_b < 0; powers up to m − 1 span m states; all monomials give every positive binary law.",
    TESTED,
)
def example_families() -> Findings:
    x, c = sympy.Symbol("x", real=True), positive("c")
    gaussian = sympy.integrate(sympy.exp(-c * x**2), (x, -sympy.oo, sympy.oo))
    yield claim(equal("∫exp(−cx²) = √(π/c), which is unbounded as c → 0", gaussian, sympy.sqrt(sympy.pi / c)))
    powers = ((m, [[Fraction(x**k) for k in range(m)] for x in range(m)]) for m in range(2, 8))
    yield claim(tested("the powers are independent", ((m, all(p > 0 for p in pivots(rows))) for m, rows in powers)))
    yield claim(moment_matching())


@entry(
    "S2",
    "Slides, Graph separation and Inference problems",
    "Separation gives conditional independence; MAP minimises word error, and thresholded marginals bit error.",
    TESTED,
    "That Ising MAP is a binary quadratic program is its definition.",
)
def markov_and_decoding() -> Findings:
    independent, words, bits = [], [], []
    for seed in range(5):
        left, right = random_law(2, seed), random_law(2, seed + 5)
        chain = normalised({x: left[x[:2]] * right[x[1:]] for x in states(3)})
        first, middle, last = marginal(chain, 0, 1), marginal(chain, 1), marginal(chain, 1, 2)
        independent.append((seed, all(p * middle[x[1:2]] == first[x[:2]] * last[x[1:]] for x, p in chain.items())))
    for name, n, law in laws():
        word_error = {y: sum(p for x, p in law.items() if x != y) for y in law}
        bit_error = {y: sum(p for x, p in law.items() for i in range(n) if x[i] != y[i]) for y in law}
        rounded = tuple(1 if marginal(law, i)[1,] > Fraction(1, 2) else -1 for i in range(n))
        words.append((name, word_error[max(law, key=law.__getitem__)] == min(word_error.values())))
        bits.append((name, bit_error[rounded] == min(bit_error.values())))
    yield claim(tested("the ends of a chain are independent given its middle", independent))
    yield claim(tested("MAP minimises word error", words))
    yield claim(tested("thresholding minimises bit error", bits))


@entry(
    "S3",
    "Slides, Properties of log partition function",
    "The gradient of Φ is the mean and its Hessian the covariance; Φ is convex, and its own biconjugate.",
    TESTED,
)
def cumulants() -> Findings:
    theta = sympy.Matrix(sympy.symbols("a b c"))
    features = [sympy.Matrix([monomial(x, subset) for subset in subsets(2)[1:]]) for x in states(2)]
    weights, total = [sympy.exp(theta.dot(f)) for f in features], sympy.Function("Z")(*theta)
    first = sum((w * f for w, f in zip(weights, features, strict=True)), sympy.zeros(3, 1))
    second = sum((w * f * f.T for w, f in zip(weights, features, strict=True)), sympy.zeros(3))
    z, slope = sum(weights), sympy.Matrix([total]).jacobian(theta)
    expected = sympy.hessian(total, theta) / total - slope.T * slope / total**2
    yield claim(equal("∇² log Z = ∇²Z/Z − ∇Z∇Zᵀ/Z²", sympy.hessian(sympy.log(total), theta), expected))
    yield claim(special_case(equal("∇Z = Z·E φ on two spins", sympy.Matrix([z]).jacobian(theta).T, first)))
    yield claim(special_case(equal("∇²Z = Z·E φφᵀ on two spins", sympy.hessian(z, theta), second)))
    yield claim(gibbs_principle())


@entry(
    "S4",
    "Slides, Classical example",
    "On the simplex, the dual of log-sum-exp is the negative entropy.",
    TESTED,
    "The displayed sum runs from 0 to |Xⁿ|, which is one term too many.",
)
def log_sum_exp_dual() -> Findings:
    cases = []
    for name, n, law in laws():
        rivals = [{x: log(p) + 1 for x, p in rival.items()} for rival in (law, random_law(n, 10))]
        best, other = (expect(law, theta.__getitem__) - log(sum(map(exp, theta.values()))) for theta in rivals)
        cases.append((name, agree(best, -shannon(law)) and other < best))
    yield claim(tested("⟨θ, μ⟩ − Φ(θ) is −H(μ) at θ = ln μ + 1, and less elsewhere", cases))


@entry("S6", "Slides, Proposition 1(a)", "In the relative interior, some θ(μ) matches the moments μ.", TESTED)
def interior_moments() -> Findings:
    yield claim(moment_matching())


@entry(
    "S7",
    "Slides, Proposition 1(b)",
    "The dual is −H(p(·; θ(μ))) on all of MARG.",
    CORRECTED_TESTED,
    "On the boundary there is no θ(μ). Take the limit from the interior.",
)
def boundary_moments() -> Findings:
    yield claim(exactly("some θ has this Bernoulli mean", BERNOULLI.diff(THETA).is_zero, "e^θ/(1 + e^θ) > 0", mean=0))
    inside = sympy.limit(formula("m*log(m) + (1-m)*log(1-m)", m=ODDS), ODDS, 0)
    yield correction(
        special_case(equal("the dual at 0 is the limit", sympy.limit(-BERNOULLI, THETA, -sympy.oo), inside))
    )


@entry(
    "S8",
    "Slides, Bernoulli example",
    "The Bernoulli dual is μ ln μ + (1 − μ) ln(1 − μ).",
    PROVED,
    "With 0 ln 0 = 0 at the ends. The checks write μ = r/(1 + r).",
)
def bernoulli_dual() -> Findings:
    yield claim(equal("θ = ln r is stationary", BERNOULLI.diff(THETA).subs(THETA, sympy.log(ODDS)), ODDS / (1 + ODDS)))
    yield claim(exactly("Φ is strictly convex", sympy.factor(BERNOULLI.diff(THETA, 2)).is_positive or None))
    yield claim(identity("r/(1+r)*log(r) - log(1+r)", "r/(1+r)*log(r/(1+r)) + 1/(1+r)*log(1/(1+r))", "r"))


@entry("S9", "Slides, Proposition 2", "The variational formula holds, and only the true means attain it.", TESTED)
def unique_maximiser() -> Findings:
    yield claim(gibbs_principle())


@entry(
    "S10",
    "Slides, Legendre mapping",
    "The map from θ to μ is one-to-one.",
    CORRECTED_TESTED,
    "The family must be minimal, and the image is the interior. The slides' own indicator family is not minimal.",
)
def legendre_map() -> Findings:
    means = [formula("exp(a)/(exp(a) + exp(b))", a=shift, b=shift) for shift in (0, 1)]
    yield claim(exactly("two indicator weights give different means", means[0] != means[1], theta="(0, 0) and (1, 1)"))
    definite = ((name, all(pivot > 0 for pivot in pivots(covariance(law, n)))) for name, n, law in laws())
    yield correction(tested("in a minimal family the Jacobian, a covariance, is positive definite", definite))


@entry(
    "S13",
    "Slides, Zero temperature limit",
    "Φ(βθ)/β tends to the integer optimum.",
    TESTED,
    "The excess is at most (n ln 2)/β.",
)
def zero_temperature() -> Findings:
    yield claim(low_temperature())
