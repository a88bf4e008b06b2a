"""An SEM path diagram from the rows of lavaan's `parameterEstimates`.

Predictors go in the top row, the structural model in the middle and indicators at the bottom.
Arrows within a row arch, so that none passes through a variable.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, FancyArrowPatch, Patch, Rectangle
from numpy.typing import ArrayLike, NDArray
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from chelate.skill import Unverifiable
from chelate.skill.figures import GREY, PALETTE

from .spec import Panel

MAX_VARIABLES = 60
MAX_ARROWS = 300
Points = NDArray[np.complex128]

_NODE = complex(0.8, 0.5)
"""A variable's width and height, where neighbours are at least 1 apart."""


class Parameter(BaseModel):
    lhs: str
    op: str
    rhs: str | None = None
    est: float | None = Field(default=None, validation_alias=AliasChoices("est", "estimate"))
    std: float | None = Field(
        default=None, validation_alias=AliasChoices("std.all", "std_all", "est.std")
    )
    se: float | None = None
    p: float | None = Field(default=None, validation_alias=AliasChoices("pvalue", "p"))
    block: int | None = Field(default=None, validation_alias=AliasChoices("block", "group"))


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    op: str
    label: str


_PARAMETERS = TypeAdapter(list[Parameter])


def draw_paths(axes: Axes, rows: Any, panel: Panel) -> str:
    """Returns what a caption has to say about the marks."""
    arrows = _arrows(_parameters(rows, panel.block), panel.standardized)
    places = _layout(arrows)
    if len(places) > MAX_VARIABLES or len(arrows) > MAX_ARROWS:
        limits = f"{MAX_VARIABLES} variables or {MAX_ARROWS} arrows"
        raise Unverifiable(f"the model has more than {limits}", rule="limit")
    latent = {a.source if a.op == "=~" else a.target for a in arrows if a.op in ("=~", "<~")}
    curves = [_curve(arrow, places) for arrow in arrows]
    points = np.concatenate([[*places.values()], *(curve for _, curve in curves)])
    left, right = points.real.min() - 0.5, points.real.max() + 0.5
    bottom, top = points.imag.min() - 0.35, points.imag.max() + 0.35
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    unit = (
        72
        / axes.figure.dpi
        * min(axes.bbox.width / (right - left), axes.bbox.height / (top - bottom))
    )
    shapes = {
        name: _variable(axes, name, place, name in latent, unit) for name, place in places.items()
    }
    size = min(7, 0.2 * unit)
    spots = _label_places([curve for _, curve in curves], list(places.values()), size / unit)
    for arrow, (bend, curve), spot in zip(arrows, curves, spots, strict=True):
        both = arrow.op == "~~"
        axes.add_patch(
            FancyArrowPatch(
                _xy(curve[0]),
                _xy(curve[-1]),
                patchA=shapes[arrow.source],
                patchB=shapes[arrow.target],
                arrowstyle="<|-|>" if both else "-|>",
                connectionstyle=f"arc3,rad={bend}",
                mutation_scale=7,
                color=GREY if both else "black",
                linewidth=0.7,
            )
        )
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
        axes.text(*_xy(spot), arrow.label, ha="center", va="center", size=size, bbox=box)
    estimates = "Standardized" if panel.standardized else "Unstandardized"
    return f"{estimates} estimates, without variances or means. * p < .05, ** < .01, *** < .001."


def _parameters(rows: Any, block: int | None) -> list[Parameter]:
    try:
        parameters = _PARAMETERS.validate_python(rows)
    except ValidationError:
        raise Unverifiable(
            "it holds no lavaan parameters",
            hint="Give rows with lhs, op, rhs and est, or set longitudinal-analysis's `model`.",
            rule="no-data",
        ) from None
    blocks = sorted({parameter.block for parameter in parameters if parameter.block})
    if len(blocks) < 2:
        return parameters
    if block not in blocks:
        message = f"the model has several groups or levels: set `block` to one of {blocks}"
        raise Unverifiable(message, rule="bad-spec")
    return [parameter for parameter in parameters if parameter.block == block]


def _arrows(parameters: list[Parameter], standardized: bool) -> list[Arrow]:
    arrows = []
    for row in parameters:
        # Covariances that are fixed, at zero or at the sample's value, are not part of the result.
        covaries = row.op == "~~" and row.lhs != row.rhs and row.se != 0
        if not row.rhs or not (covaries or row.op in ("=~", "~", "<~")):
            continue
        value = row.std if standardized else row.est
        if value is None:
            column = "std.all" if standardized else "est"
            raise Unverifiable(f"{row.lhs} {row.op} {row.rhs} has no {column}", rule="no-data")
        stars = sum(row.p is not None and row.p < level for level in (0.05, 0.01, 0.001))
        label = f"{value:.2f}" if value == 0 or abs(value) >= 0.01 else f"{value:.2g}"
        ends = (row.rhs, row.lhs) if row.op in ("~", "<~") else (row.lhs, row.rhs)
        arrows.append(Arrow(*ends, row.op, label.replace("-", "−") + "*" * stars))
    if not arrows:
        raise Unverifiable("the model has no paths", rule="no-data")
    return arrows


def _layout(arrows: list[Arrow]) -> dict[str, complex]:
    names = list(dict.fromkeys(name for arrow in arrows for name in (arrow.source, arrow.target)))
    directed = [arrow for arrow in arrows if arrow.op != "~~"]
    sources, targets = {a.source for a in directed}, {a.target for a in directed}
    indicators = {a.target for a in directed if a.op == "=~"} - sources
    measured = {a.source for a in directed if a.target in indicators}
    top = [name for name in names if name in sources - targets - measured]
    depth = dict.fromkeys(names, 0)
    for _ in range(min(len(names), MAX_VARIABLES)):
        for arrow in directed:
            depth[arrow.target] = max(depth[arrow.target], depth[arrow.source] + 1)
    middle = sorted(
        (n for n in names if n not in indicators and n not in top), key=depth.__getitem__
    )
    owned = (a.target for name in middle for a in directed if a.source == name)
    bottom = [name for name in dict.fromkeys(owned) if name in indicators]
    rows = [row for row in (top, middle, bottom) if row]
    width = max(6.0, 1.1 * max(map(len, rows)), 1.8 * len(middle))
    return {
        name: complex(width * (index + 0.5) / len(row), -level * max(1.8, width / 6))
        for level, row in enumerate(rows)
        for index, name in enumerate(row)
    }


def _curve(arrow: Arrow, places: dict[str, complex]) -> tuple[float, Points]:
    """An arrow's bend as matplotlib's `arc3` takes it, and points along it."""
    start, stop = places[arrow.source], places[arrow.target]
    low, high = sorted((start.real, stop.real))
    blocked = any(p.imag == start.imag and low < p.real < high for p in places.values())
    if start.imag != stop.imag:
        skips = any((p.imag - start.imag) * (p.imag - stop.imag) < 0 for p in places.values())
        bend = 0.25 if skips or arrow.op == "~~" else 0.0
    elif blocked or arrow.op == "~~" or start.real > stop.real:
        lowest = start.imag == min(place.imag for place in places.values())
        rise = (0.9 + 0.2 * (high - low)) / (high - low)
        bend = float(rise * np.sign(stop.real - start.real) * (1 if lowest else -1))
    else:
        bend = 0.0
    control = (start + stop) / 2 - 1j * bend * (stop - start)
    t = np.linspace(0, 1, 41)
    return bend, (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * stop


def _label_places(curves: list[Points], variables: list[complex], letter: float) -> list[complex]:
    """On each arrow, as near the middle as variables, other labels and other arrows allow."""
    half = complex(2 * letter, 0.7 * letter)
    spots: list[complex] = []
    for index, curve in enumerate(curves):
        options = curve[np.argsort(np.abs(np.linspace(-1, 1, len(curve))), kind="stable")]
        others = np.ravel(curves[:index] + curves[index + 1 :])
        room = (
            9 * _clearance(options, variables, 0.65 * _NODE + half)
            + 3 * _clearance(options, spots, 2 * half)
            + _clearance(options, others, half)
        )
        spots.append(complex(options[room.argmax()]))
    return spots


def _clearance(points: Points, obstacles: ArrayLike, reach: complex) -> NDArray[np.float64]:
    """From 0 on an obstacle to 1 when a box of half-size `reach` holds none."""
    apart = np.subtract.outer(points, obstacles)
    distances = np.maximum(np.abs(apart.real) / reach.real, np.abs(apart.imag) / reach.imag)
    return np.asarray(distances.min(axis=1, initial=1))


def _variable(axes: Axes, name: str, place: complex, latent: bool, unit: float) -> Patch:
    shape = (
        Ellipse(_xy(place), *_xy(1.25 * _NODE))
        if latent
        else Rectangle(_xy(place - _NODE / 2), *_xy(_NODE))
    )
    shape.set(facecolor="white", edgecolor=PALETTE[0] if latent else "black", linewidth=0.9)
    axes.add_patch(shape)
    text = axes.text(*_xy(place), name, ha="center", va="center")
    points = 72 / axes.figure.dpi * text.get_window_extent().width
    text.set_fontsize(8 * min(1, 0.9 * _NODE.real * unit / (points or 1)))
    return shape


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag
