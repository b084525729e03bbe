"""The relaxations as the papers print them, solved by CVXPY and SCS. Slow, and easy to compare with the papers."""

import cvxpy as cp
import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.proof import Proof
from certify.kernel.steps.squares import lifted
from certify.rules.gaussian import Gaussian
from certify.rules.sdp import Sdp
from certify.rules.triangles import Triangles
from certify.solvers.ledger import Ledger
from certify.solvers.relaxations.cuts import SEPARATORS, Cuts
from certify.solvers.relaxations.spectral import family_of

BYTES_PER_ENTRY = 20_000
"""Of the moment matrix, in CVXPY and SCS together."""

STEPS_PER_ENTRY = 400
"""To set the program up, which cannot be interrupted."""


def solve(ledger: Ledger, budget: Budget, method: str, inequalities: str | None = None) -> None:
    """Solve, then move to the best law of the radius and add violated inequalities, until neither changes."""
    model = ledger.model.as_ising
    if model is None or model.n == 0:
        return
    budget.demand(memory=BYTES_PER_ENTRY * model.n**2)
    family = None if method == "sdp" else family_of(method)
    law, best = 0 if family is None else len(family.centres) // 5, np.inf
    cuts = Cuts(model.n + 1, np.empty((0, 3), np.int64))
    setting_up = budget.speeds.seconds(steps=STEPS_PER_ENTRY * model.n**2)
    budget.expect(2 * setting_up)
    while (seconds := budget.remaining - setting_up) > 0:
        solution = solve_program(model, None if family is None else family.kappas[law], cuts.rows, seconds)
        if solution is None:
            return
        _, moments, diagonal, multipliers = solution
        proof: Proof = Sdp(diagonal)
        if family is not None:
            matrix = -lifted(model) - cuts.combination(multipliers)
            np.fill_diagonal(matrix, diagonal)
            law, _ = family.best_law(np.maximum(np.linalg.eigvalsh(matrix[:-1, :-1]), 1e-9))
            proof = Gaussian(diagonal[:-1], family.centres[law])
        upper = ledger.submit(
            method, Triangles(cuts.rows.ravel(), multipliers, proof) if len(cuts.rows) else proof
        ).upper
        found = cuts.rows[:0] if inequalities is None else SEPARATORS[inequalities](moments)
        if not upper < best - 1e-6 * abs(upper) or (len(found) == 0 and method != "gaussian"):
            return
        best, (cuts, _) = upper, cuts.renewed(np.ones(len(multipliers)), found)


def solve_program(
    model: Ising, kappa: float | None, triangles: Ints, seconds: float
) -> tuple[float, Floats, Floats, Floats] | None:
    """The optimum without its constants, the moment matrix, and the multipliers of the diagonal and the triangles.

    With no `kappa` this is Li and Risteski's (2), or their (3) for a ferromagnet. With ¾ it is Wainwright and Jordan's.
    """
    n = model.n
    # Without fields the means are 0, and SCS is far quicker for knowing it.
    order = n + int(model.fields.any() or np.any(triangles >= 2 * n))
    moments = cp.Variable((order, order), PSD=True)
    objective = cp.sum(cp.multiply(lifted(model)[:order, :order], moments)) / 2
    unit_diagonal = cp.diag(moments) == 1
    constraints = [unit_diagonal]
    if kappa is not None:
        objective += cp.log_det(moments + (1 - kappa) / kappa * np.diag(np.arange(order) < n)) / 2
    elif np.all(lifted(model) >= 0) and len(triangles) == 0:
        constraints.append(moments >= 0)  # its multipliers are never needed: see proofs/rules/sdp.md
    if len(triangles):
        (i, j, k), (a, b, c) = triangles.T // 2, 1 - 2 * (triangles.T % 2)
        sides = cp.multiply(a * b, moments[i, j]), cp.multiply(a * c, moments[i, k]), cp.multiply(b * c, moments[j, k])
        constraints.append(1 + sum(sides) >= 0)
    problem = cp.Problem(cp.Maximize(objective), constraints)
    # Step by step, because `solve` warns of an inaccuracy that the checker charges for.
    data, chain, inverse = problem.get_problem_data(cp.SCS)
    found = chain.solve_via_data(problem, data, solver_opts={"time_limit_secs": min(0.8 * seconds, 1e6)})
    solution = chain.invert(found, inverse)
    if solution.status not in cp.settings.SOLUTION_PRESENT:
        return None
    problem.unpack(solution)
    multipliers = np.maximum(constraints[-1].dual_value, 0) if len(triangles) else np.empty(0)
    all_moments, diagonal = np.eye(n + 1), np.zeros(n + 1)
    all_moments[:order, :order], diagonal[:order] = moments.value, 2 * np.ravel(unit_diagonal.dual_value)
    return problem.value, all_moments, diagonal, multipliers
