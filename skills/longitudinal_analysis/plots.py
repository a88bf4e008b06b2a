"""One picture of a fit: the subjects' trajectories, and the residuals."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from chelate.skill.figures import GREY, PALETTE, drawing

from .fits import Fit
from .trends import Trajectories

_MOST_LINES = 100
_MOST_POINTS = 5000
_PANEL_INCHES = 3.0


def draw(file: Path, fit: Fit, paths: Trajectories | None) -> None:
    mixed = "fitted" in fit
    count = bool(paths) + 1 + mixed
    with drawing(file, width=_PANEL_INCHES * count + 0.8, height=_PANEL_INCHES, dpi=110) as figure:
        # Fitting the layout to the labels would draw everything twice, for half of a run's time.
        figure.set_layout_engine("none")
        side = 0.75 / figure.get_figwidth()
        margins = {"left": side, "right": 1 - side / 3, "bottom": 0.2, "top": 0.9, "wspace": 0.33}
        panels = list(figure.subplots(1, count, squeeze=False, gridspec_kw=margins)[0])
        for axes in panels:
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
        if paths:
            _trajectories(panels.pop(0), paths)
        if mixed:
            _residuals(panels[0], panels[1], fit)
        else:
            _residual_correlations(panels[0], fit)


def _trajectories(axes: Axes, paths: Trajectories) -> None:
    subjects = paths.points["subject"].unique(maintain_order=True)
    shown = subjects.gather_every(-(-len(subjects) // _MOST_LINES))
    points = paths.points.filter(paths.points["subject"].is_in(shown.implode()))
    lines = [p.to_numpy() for p in points.partition_by("subject", include_key=False)]
    axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.5, alpha=0.5))
    means = paths.means
    axes.errorbar(means["time"], means["mean"], means["se"].fill_null(0), marker="o")
    axes.set(xlabel=paths.time, ylabel=paths.value)
    axes.set_title(f"{len(shown)} of {len(subjects)} subjects, and mean ± SE", y=1)


def _residuals(scatter: Axes, quantiles: Axes, fit: Fit) -> None:
    fitted, residuals = np.array(fit["fitted"]), np.array(fit["residuals"])
    shown = np.linspace(0, len(fitted) - 1, min(len(fitted), _MOST_POINTS)).astype(int)
    scatter.plot(fitted[shown], residuals[shown], ".", alpha=0.6)
    scatter.axhline(0, color=PALETTE[1])
    scatter.set(xlabel="fitted", ylabel="residual")
    scatter.set_title("Residuals", y=1)
    normal = ndtri((shown + 0.5) / len(fitted))
    quantiles.plot(normal, np.sort(residuals)[shown], ".", alpha=0.6)
    quantiles.plot(normal[[0, -1]], normal[[0, -1]] * residuals.std())
    quantiles.set(xlabel="normal quantile", ylabel="residual")
    quantiles.set_title("Normal Q-Q plot", y=1)


def _residual_correlations(axes: Axes, fit: Fit) -> None:
    names = fit["variables"]
    residuals = np.reshape(fit["residuals"], (len(names), len(names)))
    reach = max(0.1, np.abs(np.nan_to_num(residuals)).max())
    axes.figure.colorbar(axes.imshow(residuals, cmap="RdBu_r", vmin=-reach, vmax=reach))
    size = min(8, 140 / len(names))
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
    axes.set_yticks(range(len(names)), names, fontsize=size)
    axes.set_title("Observed minus implied correlation", y=1)
