"""Wainwright and Jordan's two tables of errors in the marginals, regenerated beside the published ones."""

import itertools

import numpy as np

from benchmarks.harness import parser, print_table
from certify.kernel.budget import Budget
from certify.kernel.model import Ising
from certify.kernel.steps.squares import lifted
from certify.solvers.estimates import logdet_means, sum_product
from certify.solvers.relaxations.core import enumerate_moments

SPINS, FIELD, PUBLISHED_TRIALS = 16, 0.25, 100
STANDARD_ERRORS = 2
"""A difference within so many of its standard errors counts as sampling error."""

COMPLETE = list(itertools.combinations(range(SPINS), 2))
GRID = [(i, j) for i, j in COMPLETE if j - i == 4 or (j - i == 1 and j % 4)]
CENTRES = {"repulsive": -1, "mixed": 0, "attractive": 1}

# The couplings, their half-width d, and the published mean and standard deviation for sum-product and for log-det.
TABLES = {
    "Complete graph": (
        COMPLETE,
        [
            ("repulsive", 0.25, (0.037, 0.015), (0.020, 0.005)),
            ("repulsive", 0.50, (0.071, 0.032), (0.018, 0.005)),
            ("mixed", 0.25, (0.004, 0.005), (0.020, 0.005)),
            ("mixed", 0.50, (0.055, 0.060), (0.021, 0.010)),
            ("attractive", 0.06, (0.024, 0.016), (0.027, 0.015)),
            ("attractive", 0.12, (0.435, 0.196), (0.033, 0.019)),
        ],
    ),
    "4 × 4 grid": (
        GRID,
        [
            ("repulsive", 1, (0.294, 0.124), (0.047, 0.028)),
            ("repulsive", 2, (0.342, 0.167), (0.041, 0.030)),
            ("mixed", 1, (0.014, 0.024), (0.016, 0.004)),
            ("mixed", 2, (0.095, 0.111), (0.038, 0.024)),
            ("attractive", 1, (0.440, 0.200), (0.047, 0.030)),
            ("attractive", 2, (0.520, 0.226), (0.042, 0.031)),
        ],
    ),
}


def draw(pairs, kind, d, random):
    couplings = d * (CENTRES[kind] + random.uniform(-1, 1, len(pairs)))
    return Ising.of_terms(SPINS, pairs, couplings, range(SPINS), random.uniform(-FIELD, FIELD, SPINS))


def errors(models, estimator, **options):
    """The mean error in P(x = 1), for each model on which the method converges."""
    found = []
    for model in models:
        estimate, truth = estimator(model, Budget(), **options), (1 + enumerate_moments(lifted(model))[1][-1, :-1]) / 2
        if estimate.converged:
            found.append(np.abs(estimate.marginals[1::2] - truth).mean())
    return np.array(found)


def compared(found, published):
    """The published mean and ours with their standard errors, and how many standard errors lie between them."""
    theirs, ours = published[1] / PUBLISHED_TRIALS**0.5, found.std(ddof=1) / len(found) ** 0.5
    distance = (found.mean() - published[0]) / np.hypot(theirs, ours)
    return f"{published[0]:.3f} ± {theirs:.4f}", f"{found.mean():.4f} ± {ours:.4f}", distance


def verdict(distance):
    return f"{'yes' if abs(distance) <= STANDARD_ERRORS else '**no**'} ({distance:+.1f})"


def row(pairs, kind, d, published_sum_product, published_logdet, trials, random):
    models = [draw(pairs, kind, d, random) for _ in range(trials)]
    cells = [kind, f"{d:g}"]
    for estimator, published in ((logdet_means, published_logdet), (sum_product, published_sum_product)):
        found = errors(models, estimator)
        theirs, ours, distance = compared(found, published)
        cells += [theirs, ours + (f" [{len(found)}]" if len(found) < trials else ""), verdict(distance)]
    if abs(distance) <= STANDARD_ERRORS:
        return [*cells, ""]
    _, ours, distance = compared(errors(models, sum_product, start=np.tile([-0.5, 0.5], SPINS)), published)
    return [*cells, f"{ours}: {verdict(distance)}"]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--trials", type=int, default=PUBLISHED_TRIALS, help="models for each row")
    trials = arguments.parse_args().trials
    if trials < 10:
        arguments.error("a standard error needs at least 10 trials")
    print(f"Mean error ± its standard error; [k] where only k of the {trials} runs converged and count.")
    print(f"`agree`: within {STANDARD_ERRORS} standard errors of the difference, whose number is in brackets.\n")
    header = [
        "couplings",
        "d",
        "log-det, slides",
        "here",
        "agree",
        "sum-product, slides",
        "here",
        "agree",
        "biased start",
    ]
    random = np.random.default_rng(0)
    for title, (pairs, settings) in TABLES.items():
        print(f"{title}:\n")
        print_table(header, (row(pairs, *setting, trials, random) for setting in settings))


if __name__ == "__main__":
    main()
