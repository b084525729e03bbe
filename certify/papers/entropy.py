"""The three lower bounds on the entropy per spin of sign(N(0, Σ + βI)), and their plot."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from certify.errors import InputError, Unavailable
from certify.files import write_atomically
from certify.kernel.arithmetic.scalar import precision, to_floats
from certify.papers.expressions import evaluate
from certify.papers.outcomes import DIGITS, enclosure, working_precision
from certify.papers.prover import root

FORMULAS = {"printed": "F(b)", "corrected": "Fc(b)", "sharp": "h(b)"}


@dataclass(frozen=True)
class Entropies:
    """Enclosures in nats per spin, each a pair of decimal strings."""

    beta: str
    printed: list[str]
    corrected: list[str]
    sharp: list[str]
    notes: list[str]


def entropy(beta: float | str, *, digits: int = DIGITS, plot: str | os.PathLike[str] | None = None) -> Entropies:
    """Enclose F, Fc and h at β, which may be an expression such as "1/sqrt(3)". A float means its shortest decimal."""
    with working_precision(digits):
        b = evaluate(str(beta)) if str(beta) not in ("nan", "inf") else 0
        if not (b > 0 and b < 10**1000):
            raise InputError(f"beta must be positive and finite, not {beta}")
        values = {name: evaluate(formula, b=b) for name, formula in FORMULAS.items()}
        notes = []
        if 3 * b**2 < 1:
            notes.append("The paper claims nothing below β = 1/√3. Only the sharp formula is a bound at every β.")
        if values["printed"] > values["sharp"]:
            notes.append("The printed formula exceeds the sharp one here, so it is not a lower bound.")
        result = Entropies(str(beta), **{name: enclosure(x, digits) for name, x in values.items()}, notes=notes)
        marked = to_floats(b)[0]
    if plot is not None:
        _plot(marked, Path(plot))
    return result


def _plot(beta: float, path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise Unavailable("a plot needs Matplotlib: pip install matplotlib") from None
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: the name of a plot must end in .png, .svg or .pdf")
    if not 1e-12 <= beta <= 1e12:
        raise InputError("a plot can show beta between 1e-12 and 1e12")
    grid = np.geomspace(min(0.03, beta / 2), max(3000, 2 * beta), 120)
    claimed = np.geomspace(3**-0.5, grid[-1], 200)
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=grid[[0, -1]], ylim=(-0.02, 1), xlabel="β", ylabel="nats per spin")
    axes.set_title("Lower bounds on the entropy of sign(N(0, Σ + βI))")
    with precision(20):
        for name, label, points in (("sharp", "h", grid), ("printed", "F", claimed), ("corrected", "Fc", claimed)):
            *heights, marked = (to_floats(evaluate(FORMULAS[name], b=float(b)))[0] for b in (*points, beta))
            [line] = axes.plot(points, heights, label=f"{name}, {label}")
            if beta >= points[0]:
                axes.plot(beta, marked, "o", color=line.get_color())
        crossing, ceiling = float(root("F(b) - h(b)", "b=300..400").mid), to_floats(evaluate("log(2)"))[1]
    axes.axhline(ceiling, color="black", linestyle=":", linewidth=1, label="ln 2, the most a spin can hold")
    axes.axvspan(crossing, grid[-1], color="red", alpha=0.07, label=f"F is false: β > {crossing:.2f}")
    axes.axvline(beta, color="grey", linestyle="--", linewidth=1, label=f"β = {beta:g}")
    axes.legend(loc="upper left", fontsize="small")
    figure.savefig(picture := io.BytesIO(), format=kind, dpi=150)
    write_atomically(path, picture.getvalue())
