"""The free energy per spin of an Edwards-Anderson spin glass against temperature. Name a .png file to get a plot."""

import sys

import numpy as np

import certify
from certify.kernel.arithmetic.intervals import Interval
from certify.queries.bands import plot

glass = certify.generate("grid", 8, seed=1)
curves = certify.sweep(glass, np.arange(1, 13) / 4)
free_energy = -curves.log_z / curves.betas / glass["n"]  # interval arithmetic, so these are bounds too
entropy = curves.entropy / glass["n"]


def text(bounds: Interval) -> str:
    return f"[{np.floor(bounds.lo * 1e5) / 1e5:.5f}, {np.ceil(bounds.hi * 1e5) / 1e5:.5f}]"


print("T      free energy per spin  entropy per spin")
for k, beta in enumerate(curves.betas):
    print(f"{1 / beta:.3f}  {text(free_energy[k])}  {text(entropy[k])}")
for path in sys.argv[1:]:
    plot(curves, path, "Edwards-Anderson model, 8 × 8")
