"""One picture of a fit: the subjects' trajectories, and the residuals."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.special import ndtri

from chelate.skill.figures import GREY, PALETTE, sketch

from .fits import Fit
from .trends import Trajectories

_MOST_LINES = 100
_MOST_POINTS = 5000


def draw(file: Path, fit: Fit, paths: Trajectories | None) -> None:
    mixed = "fitted" in fit
    mosaic = "t" * bool(paths) + ("rq" if mixed else "c")
    with sketch(file, mosaic, width=max(3.2 * len(mosaic), 4), height=3) as panels:
        if paths:
            _trajectories(panels["t"], paths)
        if mixed:
            _residuals(panels["r"], panels["q"], fit)
        else:
            _residual_correlations(panels["c"], fit)


def _trajectories(axes: Axes, paths: Trajectories) -> None:
    subjects = paths.points["subject"].unique(maintain_order=True)
    shown = subjects.gather_every(-(-len(subjects) // _MOST_LINES))
    points = paths.points.filter(paths.points["subject"].is_in(shown.implode()))
    lines = [p.to_numpy() for p in points.partition_by("subject", include_key=False)]
    axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.5, alpha=0.5))
    means = paths.means
    axes.errorbar(means["time"], means["mean"], means["se"].fill_null(0), marker="o")
    axes.set(xlabel=paths.time, ylabel=paths.value)
    axes.set_title(f"{len(shown)} of {len(subjects)} subjects, and mean ± SE")


def _residuals(scatter: Axes, quantiles: Axes, fit: Fit) -> None:
    fitted, residuals = np.array(fit["fitted"]), np.array(fit["residuals"])
    shown = np.linspace(0, len(fitted) - 1, min(len(fitted), _MOST_POINTS)).astype(int)
    scatter.plot(fitted[shown], residuals[shown], ".", alpha=0.6)
    scatter.axhline(0, color=PALETTE[1])
    scatter.set(xlabel="fitted", ylabel="residual")
    scatter.set_title("Residuals")
    normal = ndtri((shown + 0.5) / len(fitted))
    quantiles.plot(normal, np.sort(residuals)[shown], ".", alpha=0.6)
    quantiles.plot(normal[[0, -1]], normal[[0, -1]] * residuals.std())
    quantiles.set(xlabel="normal quantile", ylabel="residual")
    quantiles.set_title("Normal Q-Q plot")


def _residual_correlations(axes: Axes, fit: Fit) -> None:
    names = fit["variables"]
    residuals = np.reshape(fit["residuals"], (len(names), len(names)))
    reach = max(0.1, np.abs(np.nan_to_num(residuals)).max())
    axes.imshow(residuals, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    size = min(8, 140 / len(names))
    ticks = range(len(names))
    axes.set_xticks(ticks, [str(tick + 1) for tick in ticks], fontsize=size)
    axes.set_yticks(ticks, [f"{names[tick][-12:]} ({tick + 1})" for tick in ticks], fontsize=size)
    axes.set_title(f"Residual r: −{reach:.2g} (blue) to {reach:.2g} (red)")
