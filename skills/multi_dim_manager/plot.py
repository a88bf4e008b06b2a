"""Each metric against each parameter that varies."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from chelate.skill.figures import PALETTE, drawing

from .table import Point, Table

_MOST_PANELS = 4
_MOST_LABEL = 24
_MOST_LINES = 7


def draw(table: Table, file: Path) -> bool:
    """False if no point has a metric."""
    points = [point for point in table.points if point.metrics]
    if not points:
        return False
    varying = [name for name in table.parameters if len(_levels(table.points, name)) > 1]
    parameters = (varying or table.parameters)[:_MOST_PANELS]
    metrics = [name for name in table.metrics if any(name in p.metrics for p in points)]
    metrics = metrics[:_MOST_PANELS]
    width, height = 1.2 + 3 * len(parameters), 0.9 + 2 * len(metrics)
    with drawing(file, width=width, height=height, dpi=120) as figure:
        panels = figure.subplots(
            len(metrics), len(parameters), squeeze=False, sharex="col", sharey="row"
        )
        for row, metric in zip(panels, metrics, strict=True):
            row[0].set_ylabel(_short(metric))
            for axes, name in zip(row, parameters, strict=True):
                others = [other for other in varying if other != name]
                _panel(axes, points, name, others, metric)
        for top, bottom, name in zip(panels[0], panels[-1], parameters, strict=True):
            bottom.set_xlabel(_short(name))
            if top.get_legend_handles_labels()[0]:
                top.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize="small")
        if left_out := len(table.points) - len(points):
            note = f"Not shown: {left_out} of {len(table.points)} points, which have no metrics"
            figure.supxlabel(note, fontsize="small")
    return True


def _panel(axes: Axes, points: list[Point], name: str, others: list[str], metric: str) -> None:
    """A line joins the points that differ in this parameter alone, if such lines are few."""
    points = [point for point in points if name in point.parameters]
    numeric = all(_is_number(point.parameters[name]) for point in points)
    place: dict[str, Any] = {
        level: value if numeric else number
        for number, (level, value) in enumerate(_levels(points, name).items())
    }
    series = defaultdict(list)
    for point in points:
        label = ", ".join(f"{o} = {_short(point.parameters.get(o, ''))}" for o in others)
        value = point.metrics.get(metric, math.nan)
        series[label].append((place[repr(point.parameters[name])], value))
    if len(series) > _MOST_LINES or len(others) > 1 or len(series) == len(points):
        pairs = [pair for each in series.values() for pair in each]
        axes.plot(*zip(*pairs, strict=True), "o", color=PALETTE[0], alpha=0.7)
    else:
        for label, pairs in series.items():
            axes.plot(*zip(*sorted(pairs), strict=True), "o-" if numeric else "o", label=label)
    if not numeric:
        labels = [_short(value) for value in _levels(points, name).values()]
        tilt: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(labels)) > 30 else {}
        axes.set_xticks(range(len(labels)), labels, **tilt)
        axes.margins(x=0.15)
    elif _is_logarithmic(sorted(place.values())):
        axes.set_xscale("log")


def _is_logarithmic(values: list[float]) -> bool:
    """They span two powers of ten, and most lie at the low end."""
    if not values or values[0] <= 0 or values[-1] < 100 * values[0]:
        return False
    return values[len(values) // 2] < values[-1] / 4


def _levels(points: list[Point], name: str) -> dict[str, Any]:
    return {repr(p.parameters[name]): p.parameters[name] for p in points if name in p.parameters}


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _short(value: object) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _MOST_LABEL else f"…{text[1 - _MOST_LABEL :]}"
