"""Theorem 4.1: where β = 21.8202 and the factor 50 come from, and how far they can be improved."""

from certify.papers.expressions import evaluate
from certify.papers.findings import Findings, claim, contradicted, entry, support, tested, value
from certify.papers.instances import FERROMAGNETS, moment, pairs, semidefinite
from certify.papers.outcomes import PROVED, REFUTED, TESTED
from certify.papers.prover import decide, root

PROOF = "Li–Risteski, proof of Theorem 4.1"
UNITS = {"R + n": "1", "R + n ln 2": "log(2)"}


@entry(
    "P25", "Li–Risteski, §4.1", "A ferromagnet has no negative correlation (Griffiths).", TESTED, "Not needed: see P26."
)
def griffiths() -> Findings:
    laws = ((model, model.gibbs()) for model in FERROMAGNETS)
    yield claim(tested("E x_i x_j ≥ 0", ((m.name, moment(law, *pair) >= 0) for m, law in laws for pair in pairs(m.n))))


@entry(
    "P26",
    "Li–Risteski, equation (3)",
    "Requiring X_ij ≥ 0 strengthens relaxation (2) for a ferromagnet.",
    REFUTED,
    "The set shrinks and the value does not. The all-ones matrix is optimal in both, which equal ΣJ_ij + n.",
)
def griffiths_gains_nothing() -> Findings:
    best = decide("J*(1 - X) >= 0", "J=0..inf", "X=-1..1")
    yield claim(contradicted("(3) can be below (2)", [best], X="all ones"))
    yield support(tested("the all-ones matrix is feasible", ((n, semidefinite([[1] * n] * n)) for n in range(1, 6))))


@entry(
    "P27",
    PROOF,
    "At β = 21.8202 the entropy per spin and G/(1 + β) are both at least 0.02, which gives the factor 50.",
    PROVED,
    "True with F or Fc. The printed entropy inequality should have 0.02·n on its right.",
)
def factor_50() -> Findings:
    yield claim("F(b0) >= Fc(b0) >= 0.02")
    yield claim("G/(1+b0) >= 0.02")
    yield support("min(Fc(b), G/(1+b)) >= 0.02", "b=6.731..30.83")
    yield value("G/(1 + β)", "G/(1+b0)")
    yield value("the factor that this β gives", "1/min(Fc(b0), G/(1+b0))")
    yield value("50 needs β from", root("Fc(b) - 0.02", "b=1..20"))
    yield value("up to", "50*G - 1")


@entry(
    "P28",
    f"{PROOF}, explained",
    "β = 21.8202 is where Fc(β) = 0.64/(1 + β), to all its digits.",
    PROVED,
    "The paper does not explain it. Neither F nor G = 2/π gives this number, which suggests that Fc was meant.",
)
def beta() -> Findings:
    yield claim("Fc(b0 - d) < 0.64/(1 + b0 - d)", "d=0.00005")
    yield claim("Fc(b0 + d) > 0.64/(1 + b0 + d)", "d=0.00005")
    yield support("F(b) > 0.64/(1+b)", "b=9..inf")
    yield support("Fc(b) > G/(1+b)", "b=21.73..inf")
    yield value("Fc = 0.64/(1 + β) at β", root("Fc(b) - 0.64/(1+b)", "b=10..30"))


@entry(
    "P29",
    "Li–Risteski, Theorems 2.2 and 4.1",
    "For a ferromagnet the relaxation is within a factor 50 of log Z.",
    PROVED,
    "Very loose. The relaxation is W + n with W = ΣJ_ij, and log Z ≥ max(W, n ln 2). D2 has the exact worst case.",
)
def ferromagnet_factor() -> Findings:
    yield claim("1 + 1/log(2) <= 50")
    bounds = ((m, evaluate("max(W, n*log(2))", W=max(m.levels), n=m.n)) for m in FERROMAGNETS)
    yield support(tested("log Z ≥ max(W, n ln 2)", ((m.name, m.log_z() >= bound) for m, bound in bounds)))
    yield value("the factor from these two bounds", "1 + 1/log(2)")


@entry(
    "D2",
    "Derived: the sharp form of Theorem 4.1",
    "Over ferromagnets, the supremum of (W + cn)/log Z is 1/m², where c·m² = H(m).",
    TESTED,
    "Independent spins of mean m give the bound, and large complete graphs approach it (proofs/audit.md). "
    "D3 has the best that the paper's own rounding gives.",
)
def best_factor() -> Findings:
    for label, c in UNITS.items():
        mean = root(f"{c}*m^2 - H(m)", "m=0.5..0.9")
        ratios = ((m, (max(m.levels) + m.n * evaluate(c)) / m.log_z()) for m in FERROMAGNETS)
        yield claim(tested(f"{label} ≤ log Z/m²", ((m.name, ratio <= 1 / mean**2) for m, ratio in ratios)))
        yield value(f"the best factor for {label}", 1 / mean**2)


# What the rounding is known to keep of the energy, and of the entropy term.
INGREDIENTS = {
    "0.64 (invalid) and Fc": ("0.64/(1+b)", "Fc(b)"),
    "G and Fc": ("G/(1+b)", "Fc(b)"),
    "G and κ": ("G/(1+b)", "25*kappa*Fc(b)"),
    "G and κ, for R + n ln 2": ("G/(1+b)", "25*kappa*Fc(b)/log(2)"),
    "G and F": ("G/(1+b)", "F(b)"),
    "G and h": ("G/(1+b)", "h(b)"),
    "G and h, for R + n ln 2": ("G/(1+b)", "h(b)/log(2)"),
    "arcsin and h": ("2/pi*asin(1/(1+b))", "h(b)"),
    "arcsin and h, for R + n ln 2": ("2/pi*asin(1/(1+b))", "h(b)/log(2)"),
}


@entry(
    "D3",
    "Derived: the proof of Theorem 4.1, optimised",
    "The paper's own rounding gives a factor below 2.31 for R + n, and below 1.9 for R + n ln 2.",
    PROVED,
    "The energy's share falls with β and the entropy's rises, so the best β balances them.",
)
def sign_rounding_factors() -> Findings:
    yield claim("min(2/pi*asin(1/(1+b)), h(b)) > 1/2.31", "b=0.5902")
    yield claim("min(2/pi*asin(1/(1+b)), h(b)/log(2)) > 1/1.9", "b=0.3564")
    for label, (energy, entropy) in INGREDIENTS.items():
        balance = root(f"{energy} - {entropy}", "b=0.25..1" if "h(b)" in entropy else "b=5..30")
        yield value(f"{label}: β", balance)
        yield value(f"{label}: factor", f"1/({energy})", b=balance)
