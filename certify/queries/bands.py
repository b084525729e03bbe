"""A sweep as a picture: the bands in which log Z, the energy and the entropy are proved to lie."""

import importlib.util
import io
import os
from pathlib import Path

import numpy as np

from certify.errors import InputError, Unavailable
from certify.files import write_atomically
from certify.kernel.questions.sweep import MAX_POINTS, Curves

FORMATS = ("png", "svg", "pdf")
COLOUR = "#1f5fa8"


def image_format(path: str | os.PathLike[str]) -> str:
    """Raises InputError, or its kind Unavailable, if no picture could be drawn to this path."""
    suffix = Path(path).suffix[1:].lower()
    if suffix not in FORMATS:
        raise InputError(f"{path}: the name of a plot must end in one of {', '.join('.' + name for name in FORMATS)}")
    if importlib.util.find_spec("matplotlib") is None:
        raise Unavailable("a plot needs Matplotlib: pip install matplotlib")
    return suffix


def plot(curves: Curves, path: str | os.PathLike[str], title: str = "") -> None:
    kind = image_format(path)
    from matplotlib.figure import Figure

    fine = curves.at(np.linspace(curves.betas.min(), curves.betas.max(), MAX_POINTS))
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    labels = {"log_z": "log Z", "energy": "mean energy", "entropy": "entropy (nats)"}
    for axes, (name, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        band, at = getattr(fine, name), getattr(curves, name)
        axes.fill_between(fine.betas, band.lo, band.hi, color=COLOUR, alpha=0.25, label="between, by convexity")
        ends = np.column_stack((at.lo, at.hi, np.full(len(at.lo), np.nan))).ravel()
        axes.plot(curves.betas.repeat(3), ends, "_-", color=COLOUR, label="at the points")
        axes.set(xlabel="β", ylabel=label)
        axes.grid(alpha=0.3)
    figure.axes[0].legend(title="proved to lie here")
    figure.suptitle("".join(filter(str.isprintable, title[:100])), parse_math=False)
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=130)
    write_atomically(path, image.getvalue())
