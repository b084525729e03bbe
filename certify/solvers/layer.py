"""For bipartite spin models, such as Boltzmann machines: one side is summed out, and the other gets a product law.

The law is optimised as if every local field were Gaussian. The checker assumes no such thing.
"""

import math

import numpy as np

from certify.arrays import Bools, Floats
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.steps.laws import MOST_WAVES
from certify.rules.layer import Layer
from certify.solvers.ledger import Ledger
from certify.solvers.mean_field import restarts_of, shares_of
from certify.solvers.orders import component_roots

NODES, CHANCES = np.polynomial.hermite_e.hermegauss(24)
CHANCES /= CHANCES.sum()
HIGHEST_FREQUENCY = 7.0
"""The waves above it add less than 10⁻⁴ for each spin."""
PATIENCE = 12


class _Record:
    value = -math.inf  # the best that has been submitted


def solve(ledger: Ledger, budget: Budget, least_degree: float = 7.0) -> None:
    """On graphs of a lower mean degree, structured mean field does better."""
    model = ledger.model.as_ising
    if model is None or len(model.pairs) <= least_degree * model.n / 2 or (side := _one_side(model)) is None:
        return
    machines, stale = [_Machine(model, side), _Machine(model, ~side)], 0
    best = ledger.memo.kept(_Record, _Record)
    checking = 1e-6 * len(model.pairs)
    window = budget.within(max(budget.remaining - checking, budget.remaining / 2))
    for _, laws in restarts_of(ledger).laws(window):
        value, means, machine = max(
            ((*machine.ascend(laws[1::2] - laws[::2], window), machine) for machine in machines), key=lambda t: t[0]
        )
        stale += 1
        if value > best.value + 0.01:
            best.value, stale = value, 0
            ledger.submit("mean-field", machine.proof(means))
        if stale == PATIENCE or ledger.settled:
            return


def _one_side(model: Ising) -> Bools | None:
    """The spins of one colour, if two colours are enough. Then no path joins a spin's two copies."""
    i, j = model.pairs.T
    # In two copies of the graph that are joined crosswise.
    least = component_roots(2 * model.n, np.append(i, i + model.n), np.append(j + model.n, j))
    return None if np.any(least[: model.n] == least[model.n :]) else least[: model.n] < least[model.n :]


class _Machine:
    def __init__(self, model: Ising, summed: Bools) -> None:
        from scipy.sparse import csr_array

        i, j = model.pairs.T
        ends = (np.cumsum(summed) - 1)[np.where(summed[i], i, j)], (np.cumsum(~summed) - 1)[np.where(summed[i], j, i)]
        self.weights = csr_array((model.couplings, ends), shape=(summed.sum(), model.n - summed.sum()))
        self.summed, self.squares = summed, self.weights**2
        self.biases, self.fields = model.fields[summed], model.fields[~summed]

    def _moments(self, means: Floats) -> tuple[Floats, Floats]:
        return self.biases + self.weights @ means, np.sqrt(self.squares @ (1 - means**2))

    def ascend(self, magnetisations: Floats, budget: Budget) -> tuple[float, Floats]:
        """About the best value near this start, offset aside, and the means that give it."""
        means, pace = magnetisations[~self.summed], 0.5
        best, best_means, target = -math.inf, means, means
        for _ in range(200):
            centre, spread = self._moments(means)
            local = centre[:, None] + spread[:, None] * NODES
            chances = np.clip(np.append(1 + means, 1 - means) / 2, 1e-300, 1)
            value = (np.logaddexp(local, -local) @ CHANCES).sum() + self.fields @ means - chances @ np.log(chances)
            if value > best:
                gain, best, best_means, pace = value - best, value, means, min(1.0, 1.3 * pace)
                if gain < 1e-4 or budget.remaining == 0:
                    break
                slopes = np.tanh(local)
                reaction = (1 - slopes**2) @ CHANCES @ self.squares
                target = np.tanh(self.fields + slopes @ CHANCES @ self.weights - means * reaction)
            elif (pace := pace / 3) < 1e-3:
                break
            means = best_means + pace * (target - best_means)
        return float(best), best_means

    def proof(self, means: Floats) -> Layer:
        """Half a period of the slowest wave covers every local field that can change sign."""
        centre, spread = self._moments(means)
        reach = 5 + float(np.max(np.abs(centre) + 4 * spread, where=np.abs(centre) < 5 + 4 * spread, initial=0.0))
        frequency = max(math.pi / reach, HIGHEST_FREQUENCY / (2 * MOST_WAVES))
        shares = shares_of(np.column_stack((1 - means, 1 + means)).ravel() / 2, np.full(len(means), 2))
        return Layer(np.flatnonzero(self.summed), shares, frequency, int(HIGHEST_FREQUENCY / (2 * frequency)))
