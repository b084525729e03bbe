"""The variational principle, its units, and the relaxation R + n."""

from fractions import Fraction

import sympy

from certify.kernel.arithmetic.scalar import exp, log
from certify.papers.findings import (
    Findings,
    agree,
    claim,
    contradicted,
    correction,
    entry,
    exactly,
    support,
    tested,
    value,
)
from certify.papers.instances import (
    MODELS,
    SMALL,
    expect,
    laws,
    moment,
    monomial,
    normalised,
    pairs,
    random_law,
    semidefinite,
    shannon,
    states,
    subsets,
)
from certify.papers.outcomes import CORRECTED, CORRECTED_TESTED, REFUTED, TESTED, Outcome
from certify.papers.prover import decide
from certify.papers.symbolic import equal, formula, identity

J = sympy.Symbol("J", real=True)


def moment_matching() -> Outcome:
    """In the family of all monomials, θ(μ) is the Fourier transform of ln p."""
    cases = []
    for name, n, law in laws():
        theta = {s: sum(log(p) * monomial(x, s) for x, p in law.items()) / 2**n for s in subsets(n)[1:]}
        fitted = normalised({x: exp(sum(w * monomial(x, s) for s, w in theta.items())) for x in law})
        cases.append((name, all(agree(moment(fitted, *s), moment(law, *s)) for s in theta)))
    return tested("finite potentials match interior moments", cases)


def gibbs_principle() -> Outcome:
    cases = []
    for model in SMALL:
        rivals = [model.gibbs(), *(random_law(model.n, seed) for seed in range(2))]
        best, *others = (expect(law, model.energy) + shannon(law) for law in rivals)
        cases.append((model.name, agree(best, model.log_z()) and all(other < best for other in others)))
    return tested("energy + entropy is log Z at the Gibbs law, and less at others", cases)


def low_temperature() -> Outcome:
    excess = ((m, beta, m.log_z(beta) - beta * max(m.levels)) for m in SMALL for beta in (1, 30, 1000))
    holds = ((f"{m.name}, β = {beta}", gap > 0 and gap < m.n * log(2)) for m, beta, gap in excess)
    return tested("log Z exceeds the largest energy by between 0 and n ln 2", holds)


@entry(
    "P15",
    "Li–Risteski, §1",
    "The law of largest entropy with given moments is in the exponential family.",
    CORRECTED_TESTED,
    "The moments must lie in the relative interior of the moment polytope.",
)
def maximum_entropy() -> Findings:
    reachable = not sympy.factor(1 - formula("tanh(J)", J=J)).is_positive
    yield claim(exactly("some coupling J has tanh J = 1", reachable and None, "1 − tanh J > 0", n=2, moment=1))
    yield correction(moment_matching())


@entry(
    "P16",
    "Li–Risteski, §1",
    "At low temperature log Z tends to the largest energy.",
    CORRECTED_TESTED,
    "Their ratio tends to 1. Their difference tends to the log of the number of maximisers, at least ln 2.",
)
def low_temperature_limit() -> Findings:
    gap = sympy.limit(formula("log(4*cosh(J)) - J", J=J), J, sympy.oo)
    yield claim(exactly("log Z − J → 0 for one coupling J", gap.is_zero, f"the limit is {gap}", n=2))
    yield correction(low_temperature())


@entry("P17", "Li–Risteski, Lemma 4.1", "log Z is the largest energy + entropy.", TESTED, "In nats; not in bits (P18).")
def variational_formula() -> Findings:
    yield claim(gibbs_principle())


@entry(
    "P18",
    "Li–Risteski, footnotes 2 and 6, Observation 4.1",
    "The uniform law on n spins has entropy n.",
    CORRECTED,
    "That is in bits, and the model's base is e: it is n ln 2. With + n the relaxation is still an upper bound.",
)
def bits_and_nats() -> Findings:
    yield claim("n*H(0) == n", "n=1")
    yield correction(identity("-2^n*2^(-n)*log(2^(-n))", "n*log(2)", "n"))
    yield support("log(2) < 1")
    yield value("(R + n)/log Z at J = 0", "1/log(2)")


@entry(
    "P19",
    "Li–Risteski, Definition 4.1",
    "Ẽ[x_i²] = 1 and Q ⪰ 0 define the pseudo-moments of spins.",
    CORRECTED,
    "Add Ẽ[1] = 1. Without it a mean can be any number, and a field makes the relaxation unbounded.",
)
def pseudo_moments() -> Findings:
    refuted = semidefinite([[4, 2], [2, 1]])
    yield claim(exactly("Q ⪰ 0 excludes a mean of 2", not refuted, Q="[[4, 2], [2, 1]]"))
    yield correction(equal("with Ẽ[1] = 1, Q has the minor 1 − Ẽ[x]²", sympy.Matrix([[1, J], [J, 1]]).det(), 1 - J**2))


@entry(
    "P20",
    "Li–Risteski, §4",
    "M′ is a polytope, and imposes every constraint that true moments obey.",
    REFUTED,
    "It is a spectrahedron, with a curved boundary, and it misses the triangle inequalities.",
)
def not_a_polytope() -> Findings:
    sigma = [[1 if i == j else Fraction(-1, 2) for j in range(3)] for i in range(3)]
    total, least = sum(sigma[i][j] for i, j in pairs(3)), min(sum(x[i] * x[j] for i, j in pairs(3)) for x in states(3))
    detail = f"the moments sum to {total}, and no state gives less than {least}"
    yield claim(
        exactly("M′ obeys the triangle inequality", not semidefinite(sigma) or total >= least, detail, n=3, X_ij="-1/2")
    )
    x, y = sympy.symbols("x y")
    yield support(
        equal("M′ has a disc as a section", sympy.Matrix([[1, x, y], [x, 1, 0], [y, 0, 1]]).det(), 1 - x**2 - y**2)
    )


@entry("P21", "Li–Risteski, equation (2)", "log Z ≤ R + n.", TESTED, "So is R + n ln 2, with equality at J = 0.")
def upper_bound() -> Findings:
    yield claim(tested("log Z ≤ R + n ln 2", ((m.name, m.log_z() <= m.relaxation() + m.n * log(2)) for m in MODELS)))


@entry(
    "P22",
    "Li–Risteski, §4",
    "The log-determinant entropy comes with no worst-case guarantee.",
    REFUTED,
    "None was known, but the paper's own theorems give one: the log-determinant bound is below R + n (S21), "
    "so it inherits every factor proved for (2).",
)
def log_det_guarantee() -> Findings:
    below = decide("log(v + 1/3)/2 + log(pi*e/2)/2 < 1", "v=0..1")  # with Hadamard's inequality, for any n
    yield claim(contradicted("the log-determinant entropy can exceed n", [below], variance="any"))


@entry(
    "P23",
    "Li–Risteski, proof of Observation 4.1",
    "For independent fair signs, (x_i − x_j)² = 1 with probability ½.",
    CORRECTED,
    "The value is 4. Its mean is 2 and its pseudo-mean at most 4, so the ratio ½ stands.",
)
def cut_value() -> Findings:
    squares = [(x - y) ** 2 for x, y in states(2)]
    yield claim(exactly("half of the four squares are 1", squares.count(1) == 2, squares=squares))
    yield correction(exactly("half of them are 4 and half 0", sorted(squares) == [0, 0, 4, 4]))
    yield correction("2 - 2*X <= 4", "X=-1..1")


@entry(
    "P24",
    "Li–Risteski, Observation 4.1",
    "For the cut family, R + n is within a factor 2 of log Z.",
    CORRECTED,
    "It needs J ≥ 0. Then, with W = ΣJ, R ≤ 4W, and fair coins give log Z ≥ 2W + n ln 2.",
)
def cut_factor() -> Findings:
    yield claim("n <= 2*log(2 + 2*exp(4*J))", "n=2", "J=-1")  # R = 0 when J ≤ 0
    yield correction("4*w + 1 <= 2*(2*w + log(2))", "w=0..inf")  # per spin
    yield value("the ratio for one pair with J = −1", "2/log(2 + 2*exp(-4))")
    yield value("for a path of three, with n ln 2 for n", "3*log(2)/log(2*(1 + exp(-4))^2)")


@entry(
    "P33",
    "Li–Risteski, throughout",
    "The factors hold with the sums taken over all i and j.",
    CORRECTED,
    "Exclude i = j. Ordered pairs do no harm: they replace J_ij by J_ij + J_ji.",
)
def diagonal_terms() -> Findings:
    yield claim("J + 1 <= 50*(J + log(2))", "J=-log(2)")  # one spin: log Z = 0, so no factor is enough
    yield correction(identity("a*x*y + b*y*x", "(a + b)*x*y", "a b x y"))


@entry(
    "P34",
    "Li–Risteski, footnote 5",
    "As transcribed, Δ·|J_ij| ≤ (Δ/n²)·Σ|J| describes the Δ-dense models.",
    REFUTED,
    "Δ cancels, and all |J_ij| must be equal. Presumably |J_ij| ≤ (Δ/n²)·Σ|J| is meant, with error ε·Σ|J|.",
)
def density_condition() -> Findings:
    yield claim("D*2 <= D/2^2*(2 + 1 + 1 + 2)", "D=1000")  # J = [[2, 1], [1, 2]] is as dense as can be
    yield support(identity("D*J/(D/n^2*total)", "J*n^2/total", "D J n total"))
