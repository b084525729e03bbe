"""`sdp`, `logdet` and `gaussian` over the smaller outer sets SDEF_k and LOCAL_k of the slides."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from certify.arrays import Floats
from certify.kernel.budget import GIGABYTE, Budget
from certify.kernel.goal import Goal
from certify.kernel.model import Ising
from certify.kernel.paper_steps.gaussian import radius_law
from certify.kernel.paper_steps.polynomials import MAX_SPINS, MAX_SUBSET
from certify.kernel.steps.basic import on_spins
from certify.rules.gaussian import Gaussian
from certify.rules.rule import Trivial
from certify.rules.sum_of_squares import SumOfSquares
from certify.solvers.hierarchy.moments import MomentProgram
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations import spectral
from certify.solvers.relaxations.dual import Dual

ACCURACY = 1e-7
"""Relative to the norm of the couplings."""

LEAST_STEPS = 30
BYTES_PER_ENTRY = 400
CHILD_SECONDS = 0.5
"""At most, for the relaxation of the penalised model, which takes some hundredths as a rule."""


class _Attempt(NamedTuple):
    program: MomentProgram | None  # None if the level is out of reach


def solve(ledger: Ledger, budget: Budget, method: str, level: int, local: int, inequalities: str | None = None) -> None:
    model = ledger.model.as_ising
    if model is None or model.n == 0:
        return
    # LOCAL_1 is the pairwise inequalities and LOCAL_2 the triangles. SDEF_2 implies both, and SDEF_k+1 implies LOCAL_k.
    level, local = min(level, model.n), min(local, model.n - 1)
    if level == 1 and local <= 2:
        spectral.solve(ledger, budget, method, (inequalities, inequalities or "pairwise", "triangle")[local])
        return
    local = local if local >= max(level, 3) else 0

    def attempted() -> _Attempt:
        obstacle = _obstacle(model.n, level, local, ledger.budget.remaining, budget)
        if obstacle is not None:
            ledger.setbacks.faults.append(f"{obstacle}; level 1 with the triangle inequalities was used instead")
        return _Attempt(None if obstacle else MomentProgram(model, level, local, None if method == "sdp" else 1 / 3))

    # The triangles are quick, and a higher level that is stopped early may not have caught up with them.
    program = ledger.memo.kept(_Attempt, attempted, method).program
    spectral.solve(ledger, budget.within(budget.remaining / 2) if program else budget, method, "triangle")
    if program:
        _climb(ledger, budget, method, model, program)


def _obstacle(n: int, level: int, local: int, seconds: float, budget: Budget) -> str | None:
    if local >= MAX_SUBSET:
        return f"the largest --local is {MAX_SUBSET - 1}"
    if n > MAX_SPINS:
        return f"--level above 1 and --local above 2 are for models of at most {MAX_SPINS} spins"
    order = sum(math.comb(n, k) for k in range(level + 1))
    cells = math.comb(n, local + 1) * 2 ** (local + 1) if local else 0
    gigabytes = BYTES_PER_ENTRY * (order**2 + cells + 4**local) / GIGABYTE
    needed = LEAST_STEPS * (8 * order**3 + 2000 * (order**2 + cells) + 8 * cells * 2**local) / budget.speeds.flops
    if gigabytes * GIGABYTE <= budget.memory and needed <= seconds:
        return None
    size = f"a moment matrix of order {order:,}" + (f" and {cells:,} local probabilities" if local else "")
    return f"this level has {size}, which would take at least {needed:,.1f} s and {gigabytes:,.2f} GB for each method"


def _climb(ledger: Ledger, budget: Budget, method: str, model: Ising, program: MomentProgram) -> None:
    """Submit after ever longer runs of steps, so that an interruption loses little."""
    steps, submitting = LEAST_STEPS, min(CHILD_SECONDS, budget.remaining / 4)
    while True:
        search = budget.within(budget.remaining - 2 * submitting)
        for _ in range(steps):
            if search.remaining == 0 or program.error <= ACCURACY * program.scale:
                break
            program.step()
        last_run, start = search.remaining == 0, budget.now()
        penalty = _penalty(program)
        dual = Dual(on_spins(penalty.penalised(Goal(model, ledger.budget)))[1], spectral.family_of(method))
        child = spectral.improved(dual, ledger.budget.within(CHILD_SECONDS), method)
        ledger.submit(method, replace(penalty, proof=child))
        if isinstance(child, Gaussian):  # the best law of the radius moves with the multipliers
            program.change_noise(1 / float(radius_law(child.centre)[0].mid) - 1)
        if last_run or ledger.settled or program.error <= ACCURACY * program.scale:
            return
        steps, submitting = 2 * steps, budget.now() - start


def _penalty(program: MomentProgram) -> SumOfSquares:
    """The multipliers, with a child proof still to be found."""
    multipliers = program.multipliers
    gram, tables, _ = program.blocks(multipliers)
    cells = np.maximum(tables @ program.characters, 0) * program.characters[0, 0]
    used = cells.max(axis=1) > 1e-12 * program.scale
    # Cancel what is left above degree 2 in the Gram matrix. Making that semidefinite again costs less than the charge.
    left = program.gathered(multipliers) * (np.bitwise_count(program.monomials) > 2)
    excess = left / np.maximum(program.gathered(np.ones(gram.size)), 1)
    values, vectors = np.linalg.eigh(gram - program.blocks(excess[program.index])[0])
    values -= min(values[0], 0)
    kept = values > 1e-12 * program.scale
    polynomials: Floats = (vectors[:, kept] * np.sqrt(values[kept])).T.ravel()
    size = program.subsets.shape[1]
    return SumOfSquares(program.basis, polynomials, size, program.subsets[used].ravel(), cells[used].ravel(), Trivial())
