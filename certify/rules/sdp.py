"""Li and Risteski's relaxation, with n ln 2 as the entropy. See proofs/sdp.md."""

from certify.arrays import Floats
from certify.kernel.arguments import require_length
from certify.kernel.arithmetic.definite import psd_defect
from certify.kernel.arithmetic.elementary import LN2
from certify.kernel.bounds import Bounds
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.passes.squares import dual_matrix, upper_bound
from certify.rules.rule import IsingRule


class Sdp(IsingRule, frozen=True, tag="sdp"):
    diagonal: Floats  # one entry for each spin, then one for the spin that carries the fields

    def bound(self, model: Ising, budget: Budget) -> Bounds:
        require_length(self.diagonal, model.n + 1, "diagonal")
        matrix = dual_matrix(model, self.diagonal, budget)
        return upper_bound(model, matrix, psd_defect(matrix), LN2 * model.n)
