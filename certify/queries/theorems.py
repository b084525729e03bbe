"""`certify.theorems`: Li and Risteski's approximation theorems, carried out on one instance. See docs/papers.md."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from certify.arrays import Ints
from certify.certificate import Certificate
from certify.errors import OutOfTime, TooLarge
from certify.formats.instance import Instance
from certify.kernel.arithmetic.elementary import log
from certify.kernel.arithmetic.floats import down, up
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising, Model
from certify.kernel.proof import Proof
from certify.kernel.questions.log_z import LogZ
from certify.queries.session import Session
from certify.queries.stated import certificate_for
from certify.rules.sdp import Sdp
from certify.rules.truncation import Truncation
from certify.solvers import guarantees
from certify.solvers.ledger import Ledger


@dataclass
class Theorem:
    """It promises relaxation − baseline ≤ factor·(rounding − baseline), and log Z lies between the two."""

    name: str
    statement: str  # its hypothesis and its rounding, in a few words
    factor: float
    baseline: float  # the constant in the energy, which the theorem leaves out
    relaxation: float = math.inf  # a proved upper bound on log Z
    rounding: float = -math.inf  # a proved lower bound, if there was time and memory for it
    proof: Proof | None = field(default=None, repr=False)  # of `rounding`

    @property
    def ratio(self) -> float:
        """An upper bound on (relaxation − baseline) / (rounding − baseline)."""
        kept = down(self.rounding - self.baseline)
        return up(up(self.relaxation - self.baseline) / kept) if kept > 0 else math.inf

    @property
    def kept(self) -> bool:
        """Whether the proved ratio is within the promised factor."""
        return self.ratio <= self.factor


@dataclass(frozen=True)
class Theorems(Bounds):
    """The theorems that apply, and the interval for log Z that they give together."""

    theorems: list[Theorem] = field(kw_only=True)
    proofs: list[Proof] = field(kw_only=True, repr=False)  # the relaxation's, then every rounding's
    certificate: Certificate = field(kw_only=True, repr=False)
    instance: Instance = field(kw_only=True, repr=False)
    notes: tuple[str, ...] = field(kw_only=True)


def theorems(model: Any, *, time_limit: float = 10.0, memory: float = 2.0) -> Theorems:
    """Each theorem whose hypothesis the model meets, with its promised factor and the ratio proved on this model."""
    with Session(model, time_limit, memory, ()) as session:
        return session.returned(_theorems(session))


def _theorems(session: Session) -> Theorems:
    instance = session.instance
    ledger, spins, found = Ledger(instance.model, session.budget), instance.model.as_ising, list[Theorem]()
    if spins is None or spins.n == 0:
        notes = ["the theorems are about Ising models: at least one free spin, pair terms at most, and no zeros"]
    else:
        session.run("theorems", partial(_carry_out, spins, found, ledger))
        notes = [] if found else ["there was no time to try the theorems"]
    bounds = ledger.bounds.printable()
    found = [replace(theorem, relaxation=bounds.upper) for theorem in found]
    notes += [f"{theorem.name}: its rounding needs more time or memory" for theorem in found if theorem.proof is None]
    if found and "sdp" not in ledger.by_method and not _trivially_relaxed(instance.model):
        notes.append("the relaxation needs more time or memory; the trivial upper bound stands in for it")
    proofs = [proof for proof in (ledger.upper.proof, *(theorem.proof for theorem in found)) if proof is not None]
    return Theorems(
        bounds.lower,
        bounds.upper,
        theorems=found,
        proofs=proofs,
        certificate=certificate_for(instance, LogZ(proofs), bounds),
        instance=instance,
        notes=(*notes, *session.all_notes()),
    )


def _carry_out(model: Ising, found: list[Theorem], ledger: Ledger, budget: Budget) -> None:
    special, general = list(_special_cases(model, budget)), list(_general_case(model, budget))
    found += [theorem for theorem, _ in (*special, *general)]
    for theorem, rounding in special:
        _round(theorem, rounding, ledger)
    vectors, diagonal = guarantees.relaxed_spins(model, general[-1][1], budget.within(budget.remaining / 3))
    for theorem, colours in general:
        _round(theorem, partial(Truncation, colours, np.round(vectors.T, 6).ravel()), ledger)
    if not _trivially_relaxed(ledger.model):
        ledger.submit("sdp", Sdp(diagonal))


def _special_cases(model: Ising, budget: Budget) -> Iterator[tuple[Theorem, Callable[[], Proof]]]:
    """The signs are those after beta and the evidence, so any file that amounts to a cut or a ferromagnet counts."""
    couplings, fields = model.couplings, model.fields
    if np.all(couplings <= 0):
        total = math.fsum(np.abs(np.append(couplings, fields)))
        # A file of kind `cut` has baseline 0, up to the rounding of its conversion.
        baseline = 0.0 if math.isclose(model.offset, total, rel_tol=1e-13) else model.offset - total
        statement = "cuts with no negative weight; fair coins"
        yield Theorem("Observation 4.1", statement, 2.0, baseline), partial(guarantees.independent, model, 0.0)
    if guarantees.is_ferromagnet(model) and not fields.any():
        statement = f"ferromagnets; signs of N(0, Σ + {guarantees.PAPERS_NOISE}·I)"
        yield Theorem("Theorem 4.1", statement, 50.0, model.offset), partial(guarantees.signs_with_noise, model, budget)
    if guarantees.is_ferromagnet(model):
        mean = math.copysign(guarantees.BALANCED_MEAN, fields.sum())
        statement = f"ferromagnets; independent spins of mean {mean:.4f}"
        yield Theorem("Theorem 4.1, sharp", statement, 1.81, model.offset), partial(guarantees.independent, model, mean)


def _general_case(model: Ising, budget: Budget) -> Iterator[tuple[Theorem, Ints]]:
    """O(log n) is O(log χ) with a colour for each spin. The extra spin needs its own only if there are fields."""
    own_colours = np.append(np.arange(model.n), model.n if model.fields.any() else 0)
    for name, order, colours in (
        ("Theorem 4.2", "O(log n)", own_colours),
        ("Theorem 4.3", "O(log χ)", guarantees.colouring(model, budget)),
    ):
        k = int(colours.max()) + 1
        statement = f"{order}, as 2 ln k + 3 with k = {k:,}; clipped Gaussian means"
        yield Theorem(name, statement, float((2 * log(k) + 3).hi), model.offset), colours


def _trivially_relaxed(model: Model) -> bool:
    """Whether the trivial bound is the relaxation's optimum."""
    return isinstance(model, Ising) and guarantees.is_ferromagnet(model)


def _round(theorem: Theorem, rounding: Callable[[], Proof], ledger: Ledger) -> None:
    try:
        proof = rounding()
        lower = ledger.submit(theorem.name, proof).printable().lower
    except (OutOfTime, TooLarge):
        return
    if lower > -math.inf:
        theorem.proof, theorem.rounding = proof, lower
