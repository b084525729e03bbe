"""Brute force straight from an instance's JSON object, in exact rationals and Arb. It shares no code with certify."""

import itertools
import math
from fractions import Fraction

from flint import arb, fmpq


def ball(number):
    number = Fraction(number)
    return arb(fmpq(number.numerator, number.denominator))


def weights(document, number=Fraction):
    """Each state, as a tuple of state numbers, with its weight. `number` says what a float of the document means."""
    if document["kind"] == "factors":
        return _factor_weights(document, number)
    beta, n = number(document.get("beta", 1)), document["n"]
    terms = [((), number(document.get("offset", 0)))]
    terms += [((i,), number(h)) for i, h in enumerate(document.get("fields", []))]
    for i, j, w in document.get("couplings", []):
        cut = document["kind"] == "cut"
        terms += [((), 2 * number(w)), ((i, j), -2 * number(w))] if cut else [((i, j), number(w))]
    denominator = math.lcm(*((beta * w).denominator for _, w in terms))
    masks = [(sum(1 << (n - 1 - i) for i in spins), int(beta * w * denominator)) for spins, w in terms]
    return {
        state: arb(fmpq(sum(-w if (~bits & mask).bit_count() & 1 else w for mask, w in masks), denominator)).exp()
        for bits, state in enumerate(itertools.product((0, 1), repeat=n))
    }


def _factor_weights(document, number):
    states, beta, result = document["states"], number(document.get("beta", 1)), {}
    for state in itertools.product(*map(range, states)):
        weight, energy = Fraction(1), number(document.get("offset", 0))
        for factor in document["factors"]:
            index = 0
            for variable in factor["scope"]:
                index = index * states[variable] + state[variable]
            if "table" in factor:
                weight *= number(factor["table"][index])
            else:
                energy += number(factor["log_table"][index])
        result[state] = ((ball(weight).log() + ball(energy)) * ball(beta)).exp() if weight else arb(0)
    return result


def log_z(document, number=Fraction):
    """log Z to 50 digits, or −∞."""
    z = sum(weights(document, number).values(), arb(0))
    return -math.inf if z.is_zero() else z.log()


def as_written(number):
    return Fraction(repr(number))


def contains(bounds, value):
    """Whether `bounds`, which has `lower` and `upper`, certainly contains the value."""
    if isinstance(value, float):
        return bounds.lower <= value <= bounds.upper
    return bool(arb(bounds.lower) <= value) and bool(value <= arb(bounds.upper))
