"""The kernel for a variable that has several mini-buckets: match their marginals, and share out the weight."""

from functools import partial

import numpy as np

from certify.arrays import Floats
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.machine.jit import inner, lean_inner, lean_kernel
from certify.solvers.mini_bucket.layout import LEAST_EXPONENT, BucketLayout
from certify.solvers.mini_bucket.sweeps import LEAST_CHANCE, State, believe, forward, project, refresh

LEAST_SHARE = 1e-3
WEIGHT_PACE = 1.0


@lean_kernel
def match_and_forward(layout: BucketLayout, state: State, first: int, last: int) -> None:
    """Apart from `forward`, so that a model that does not need it does not wait for it to compile."""
    for region in range(first, last):
        if state.bucket_ends[region]:
            match(layout, state, region, state.bucket_ends[region])
        forward(layout, state, region, region + 1)


@lean_inner
def match(layout: BucketLayout, state: State, first: int, last: int) -> None:
    """Each region after `first` has one link, to `first`, and all these have the same scope."""
    weights, logs, mean, link = state.weights, state.opposed, state.marginals, state.links[first]
    start, size = layout.shift_starts[link], layout.shift_starts[link + 1] - layout.shift_starts[link]
    total = 0.0
    for region in range(first, last):
        catch_up(layout, state, region)
        believe(layout, state, region)
        term = state.target_terms[link] if region == first else layout.term_starts[region]
        project(layout, state, region, term, logs)
        at = start + size * max(region - first - 1, 0)
        for i in range(size):
            logs[at + i] = log_normal(logs[at + i])
            mean[start + i] = weights[region] * logs[at + i] + (mean[start + i] if region > first else 0.0)
        total += weights[region]
        state.entropies[region] = entropy(layout, state, region)
    shares = 0.0
    for region in range(first, last):
        at = start + size * (region - first - 1)
        for i in range(size if region > first else 0):
            state.arena[at + i] += weights[region] * (logs[at + i] - mean[start + i] / total)
        weights[region] *= np.exp(-WEIGHT_PACE * state.entropies[region])
        shares += weights[region]
    for region in range(first, last):
        weights[region] = total * (weights[region] / shares + LEAST_SHARE / (last - first)) / (1 + LEAST_SHARE)


@lean_inner
def catch_up(layout: BucketLayout, state: State, region: int) -> None:
    """Refresh a region, and tilt its parent's belief by the change in the message."""
    start, end = layout.message_starts[region], layout.message_starts[region + 1]
    rest, message, scale = state.marginals[start:end], state.arena[start:end], 1 / state.weights[region]
    for i in range(len(rest)):
        rest[i] = log_normal(rest[i] + LEAST_CHANCE) - message[i] * scale
    refresh(layout, state, region)
    peak = -np.inf
    for i in range(len(rest)):
        rest[i] += message[i] * scale
        peak = max(peak, rest[i])
    for i in range(len(rest)):
        rest[i] = exp_normal(max(rest[i] - peak, LEAST_EXPONENT))
    scale = 1 / added(rest)
    for i in range(len(rest)):
        rest[i] *= scale


@lean_inner
def entropy(layout: BucketLayout, state: State, region: int) -> float:
    """Of the eliminated variable given the rest. It spoils the belief."""
    conditional = state.conditionals[state.starts[region] : state.starts[region + 1]]
    for i in range(len(conditional)):
        state.belief[i] *= log_normal(conditional[i])
    return -added(state.belief[: len(conditional)])


@partial(inner, fastmath={"reassoc"}, _nrt=False)
def added(values: Floats) -> float:
    """In any order, so that it vectorises."""
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
