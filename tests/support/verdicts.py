"""Whether the answer to any statement is false, by brute force on the model's file."""

import json
import math
from fractions import Fraction
from functools import cache

import numpy as np
from flint import arb

from tests.queries.truth import total, weights_given
from tests.support import oracle

NOTHING = arb("-inf")


class Truth:
    def __init__(self, document, beta, evidence):
        self.document, self.beta, self.evidence = document, beta, evidence
        self.weights = weights_given(document | {"beta": beta}, evidence)
        self.z, self.log_z = total(self.weights), _log(total(self.weights))
        unit = weights_given(document | {"beta": 1}, evidence)
        self.energies = {state: weight.log() for state, weight in unit.items() if not weight.is_zero()}
        self.chance = cache(self._chance)

    def _chance(self, *held):
        return total(self.weights, lambda state: all(state[v] == s for v, s in held)) / self.z

    def pairs_for(self, statement, answer):
        """Each (lower, true value, upper) of the answer."""
        about = statement.__struct_config__.tag.replace("-", "_")
        if self.z.is_zero() and about not in ("log_z", "map", "count"):
            return []  # these statements say what holds if Z > 0
        return getattr(self, f"_{about}")(statement, answer)

    def _log_z(self, statement, answer):
        yield answer.lower, self.log_z, answer.upper

    def _count(self, statement, answer):
        yield answer.lower, arb(len(self.energies)), answer.upper
        yield answer.log.lower, _log(arb(len(self.energies))), answer.log.upper

    def _map(self, statement, answer):
        largest = _log(max(self.weights.values(), key=arb.mid))
        own = NOTHING if answer.state is None else _log(self.weights[tuple(answer.state)])
        yield from ((answer.lower, value, answer.upper) for value in (own, largest))
        yield answer.found.lower, own, answer.found.upper
        if answer.cut is not None:
            unit = 4 * _written(self.beta)
            yield from ((answer.cut.lower, value / unit, answer.cut.upper) for value in (own, largest))

    def _marginals(self, statement, answer):
        for scope, law in [((v,), law) for v, law in enumerate(answer.marginals)] + list(answer.pairs.items()):
            for outcome in np.ndindex(law.shape[:-1]):
                yield law[outcome][0], self.chance(*zip(scope, outcome, strict=True)), law[outcome][1]

    def _likelihood(self, statement, answer):
        chances = [self.chance(*((v, s) for v, s in enumerate(row) if s >= 0)) for row in answer.data.tolist()]
        value = _log(math.prod(chances))
        yield answer.lower, value, answer.upper
        yield answer.per_row.lower, value / len(chances), answer.per_row.upper
        yield answer.log_z.lower, self.log_z, answer.log_z.upper

    def _tail(self, statement, answer):
        if statement.statistic == "energy":
            excess = {state: energy - _written(statement.threshold) for state, energy in self.energies.items()}
        else:
            spins = statement.statistic == "magnetisation" or self.document["kind"] != "factors"
            weights = [1] * len(next(iter(self.weights))) if answer.weights is None else answer.weights.tolist()
            weights, level = [*map(oracle.as_written, weights)], oracle.as_written(statement.threshold)
            excess = {
                state: sum((w * (2 * s - 1 if spins else s) for w, s in zip(weights, state, strict=True)), -level)
                for state in self.energies
            }
        sign = 1 if statement.side == "at_least" else -1
        chance = total(self.weights, lambda state: state in excess and not sign * excess[state] < 0) / self.z
        yield answer.lower, chance, answer.upper
        yield -math.inf, _log(chance), answer.log_upper

    def _sweep(self, statement, answer):
        energies = sorted(self.energies.values(), key=arb.mid)
        for k, beta in enumerate(map(_written, answer.betas.tolist())):
            peak = energies[-1 if beta > 0 else 0]
            gaps = [arb(0) if energy is peak else energy - peak for energy in energies]
            weights = [(beta * gap).exp() for gap in gaps]
            log_sum = sum(weights).log()
            mean = sum(gap * weight for gap, weight in zip(gaps, weights, strict=True)) / sum(weights)
            yield answer.log_z.lo[k], beta * peak + log_sum, answer.log_z.hi[k]
            yield answer.energy.lo[k], peak + mean, answer.energy.hi[k]
            yield answer.entropy.lo[k], log_sum - beta * mean, answer.entropy.hi[k]


def _log(weight):
    return NOTHING if weight.is_zero() else weight.log()


def _written(number):
    return oracle.ball(Fraction(repr(number)))


@cache
def _truth(model, beta, evidence):
    return Truth(json.loads(model.read_text(encoding="utf-8")), beta, dict(evidence))


def gaps(model, instance, statement, answer):
    """The distance from each finite end of the answer to the true value, or None if the answer is false."""
    truth, found = _truth(model, instance.beta, tuple(instance.evidence.items())), []
    for lower, value, upper in truth.pairs_for(statement, answer):
        if not lower <= upper or value < arb(float(lower)) or value > arb(float(upper)):
            return None
        found += [abs(float(value - float(end))) for end in (lower, upper)]
    return [gap for gap in found if math.isfinite(gap)]
