"""Charts of a table."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import seaborn as sns
from matplotlib import rc_context
from matplotlib.axes import Axes
from scipy import stats

from chelate.readers.tables import Table
from chelate.skill import Place, Result, Unverifiable
from chelate.skill.figures import PALETTE

from .series import LARGEST, drawable, labels, levels, needs, series
from .spec import Panel

_INTERVALS = {
    "ci": "95% confidence intervals (Student's t)",
    "se": "one standard error",
    "sd": "one standard deviation",
}
_MARKERS = "osD^vPX<"
_MANY_POINTS = 20_000
"""More than this are drawn as pixels even in a PDF, which would otherwise be slow to open."""
_LAYERS = 20
_MAX_CELLS = 4_000_000
_INCHES_PER_LETTER = 0.07


def draw_chart(axes: Axes, table: Table, panel: Panel, result: Result) -> str:
    """Returns what a caption has to say about the marks."""
    if panel.kind == "heatmap":
        return _heatmap(axes, table, panel, result)
    rows = series(table, panel, result)
    groups = levels(rows["group"]) if "group" in rows else []
    if len(groups) > len(PALETTE):
        result.warning(
            "many-groups",
            f"{len(groups)} groups cannot be told apart by colour; {len(PALETTE)} can",
            Place(table.path, column=panel.group),
            hint="Split them over panels.",
        )
    with rc_context({"date.converter": "concise"}):
        caption = _CHARTS[str(panel.kind)](axes, rows, panel)
    measure = panel.y[0] if len(panel.y) == 1 else ""
    if panel.kind == "histogram":
        axes.set(xlabel=measure if panel.y else panel.x, ylabel="count")
    else:
        axes.set(xlabel=panel.x or "", ylabel=measure)
        _arrange_x(axes, rows["x"], panel)
    # Set before drawing, a log axis would make seaborn average the logarithms.
    if panel.log_y:
        axes.set_yscale("log")
    if groups:
        _legend(axes, groups, panel.group)
    return caption


def _mapping(axes: Axes, rows: pl.DataFrame) -> dict[str, Any]:
    """seaborn's arguments. Groups go by number, since matplotlib hides labels such as `_a`."""
    data = pd.DataFrame({column.name: column.to_numpy() for column in rows})
    if "x" in rows and rows["x"].dtype == pl.Enum:
        data["x"] = pd.Categorical(data["x"], levels(rows["x"]))
    if "group" not in rows:
        return {"ax": axes, "data": data, "color": PALETTE[0]}
    groups = levels(rows["group"])
    numbered = pd.Categorical(data["group"], groups)
    data["group"] = numbered.rename_categories([str(n) for n in range(len(groups))])
    return {"ax": axes, "data": data, "hue": "group", "palette": _colours(len(groups))}


def _colours(count: int) -> list[Any]:
    return list(PALETTE[:count] if count <= len(PALETTE) else sns.color_palette("viridis", count))


def _half_width(sd: Any, count: Any, panel: Panel) -> Any:
    """Of one mean's interval, or of an array of them."""
    if panel.interval == "sd":
        return sd
    factor = stats.t.ppf(0.975, count - 1) if panel.interval == "ci" else 1
    return factor * sd / np.sqrt(count)


def _averaging(rows: pl.DataFrame, panel: Panel) -> str:
    """The caption, if there is anything to average."""
    repeats = rows.select(pl.exclude("y")).is_duplicated().any()
    return f"Means, with {_INTERVALS[panel.interval]}." if repeats else ""


def _means(rows: pl.DataFrame, panel: Panel) -> pl.DataFrame:
    """seaborn would average each `x` on its own, and its interval is a random bootstrap."""
    keys, y = rows.drop("y").columns, pl.col("y")
    means = rows.group_by(keys).agg(y.mean(), sd=y.std(), count=pl.len()).sort(keys)
    error = _half_width(means["sd"].to_numpy(), means["count"].to_numpy(), panel)
    return means.with_columns(error=pl.Series(error))


def _coloured(data: pd.DataFrame) -> list[tuple[pd.DataFrame, Any]]:
    parts = [part for _, part in data.groupby("group")] if "group" in data else [data]
    return list(zip(parts, _colours(len(parts)), strict=True))


def _line(axes: Axes, rows: pl.DataFrame, panel: Panel) -> str:
    caption = _averaging(rows, panel) if panel.sort else ""
    mapping = _mapping(axes, _means(rows, panel) if caption else rows)
    few = "group" in rows and rows["group"].n_unique() <= len(PALETTE)
    style = "group" if few else None
    sns.lineplot(**mapping, x="x", y="y", style=style, sort=panel.sort, estimator=None)
    for part, colour in _coloured(mapping["data"]) if caption else []:
        low, high = part["y"] - part["error"], part["y"] + part["error"]
        axes.fill_between(part["x"].to_numpy(), low, high, color=colour, alpha=0.2)
    return caption


def _scatter(axes: Axes, rows: pl.DataFrame, panel: Panel) -> str:
    if rows.height > _MANY_POINTS:
        return _cloud(axes, rows)
    shaped = "group" in rows and rows["group"].n_unique() <= len(_MARKERS)
    style = "group" if shaped else None
    sns.scatterplot(**_mapping(axes, rows), x="x", y="y", style=style, s=14, linewidth=0, alpha=0.8)
    return ""


def _cloud(axes: Axes, rows: pl.DataFrame) -> str:
    """Dots of one colour are drawn far faster. Groups take turns, so that none hides the rest."""
    if rows["x"].dtype == pl.Enum:
        axes.xaxis.update_units(levels(rows["x"]))  # type: ignore[no-untyped-call]
    parts = _coloured(_mapping(axes, rows)["data"])
    for layer, (part, colour) in product(range(_LAYERS), parts):
        x, y = (part[name].to_numpy()[layer::_LAYERS] for name in "xy")
        axes.plot(x, y, "o", color=colour, ms=1.4, mew=0, alpha=0.8, rasterized=True)
    return ""


def _bar(axes: Axes, rows: pl.DataFrame, panel: Panel) -> str:
    def interval(values: pd.Series) -> tuple[float, float]:
        half = _half_width(values.std(), len(values), panel)
        return values.mean() - half, values.mean() + half

    caption = _averaging(rows, panel)
    errorbar = interval if caption else None
    sns.barplot(**_mapping(axes, rows), x="x", y="y", errorbar=errorbar, saturation=1)
    return caption


def _box(axes: Axes, rows: pl.DataFrame, panel: Panel) -> str:
    sns.boxplot(**_mapping(axes, rows), x="x", y="y", fill=False, gap=0.15, fliersize=2.5)
    return "Medians and quartiles; whiskers reach the last value within 1.5 interquartile ranges."


def _violin(axes: Axes, rows: pl.DataFrame, panel: Panel) -> str:
    # Without `cut`, the outline would reach values that no row has.
    sns.violinplot(**_mapping(axes, rows), x="x", y="y", cut=0, saturation=1, linewidth=0.6)
    return "Kernel densities over the values' range, with medians and quartiles."


def _histogram(axes: Axes, rows: pl.DataFrame, panel: Panel) -> str:
    # NumPy's automatic rule makes a huge number of bins when there is one far outlier.
    bins = panel.bins or int(np.clip(2 * np.cbrt(rows.height), 5, 100))
    values = rows["y"].to_numpy()
    # Bins of other widths would hold unequal numbers of whole values.
    whole = not (panel.bins or panel.log_x or (values % 1).any()) and np.ptp(values) <= 3 * bins
    sns.histplot(
        **_mapping(axes, rows),
        x="y",
        bins=bins,
        discrete=bool(whole),
        log_scale=panel.log_x,
        element="step" if "group" in rows else "bars",
    )
    return ""


def _errorbar(axes: Axes, rows: pl.DataFrame, panel: Panel) -> str:
    caption = f"Error bars are ± {panel.error}." if panel.error else _averaging(rows, panel)
    if not caption:
        raise Unverifiable(
            "`errorbar` needs an `error` column, or several rows for each `x`", rule="bad-spec"
        )
    bars = rows if panel.error else _means(rows, panel)
    if bars.height > _MANY_POINTS:
        message = f"there are {bars.height:,} error bars, and a chart holds {_MANY_POINTS:,}"
        raise Unverifiable(message, hint="Draw a `line` instead.", rule="limit")
    parts = _coloured(_mapping(axes, bars)["data"])
    for index, (part, colour) in enumerate(parts):
        x = part["x"]
        if rows["x"].dtype == pl.Enum:
            axes.set_xticks(range(len(x.cat.categories)), x.cat.categories)
            axes.set_xlim(-0.5, len(x.cat.categories) - 0.5)
            x = x.cat.codes + 0.5 * ((index + 0.5) / len(parts) - 0.5)
        marker = _MARKERS[index % len(_MARKERS)]
        axes.errorbar(x, part["y"], part["error"], fmt=marker, color=colour, capsize=2)
    return caption


_CHARTS: dict[str, Callable[[Axes, pl.DataFrame, Panel], str]] = {
    "line": _line,
    "scatter": _scatter,
    "bar": _bar,
    "box": _box,
    "violin": _violin,
    "histogram": _histogram,
    "errorbar": _errorbar,
}


def _heatmap(axes: Axes, table: Table, panel: Panel, result: Result) -> str:
    grid = _long_grid(table, panel, result) if panel.value else _wide_grid(table, panel)
    cells = np.ma.masked_where(~(grid.abs() < LARGEST).to_numpy(), grid.to_numpy())
    if not cells.count():
        raise needs(panel, "columns of numbers", table)
    signed, farthest = cells.min() < 0 < cells.max(), np.abs(cells).max()
    colours = {"cmap": "RdBu_r", "vmin": -farthest, "vmax": farthest} if signed else {}
    image = axes.imshow(cells, aspect="auto", interpolation="nearest", **colours)
    axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.05, 1)), label=panel.value or "")
    for axis, names in ((axes.xaxis, grid.columns), (axes.yaxis, grid.index)):
        step = -(-len(names) // 16)
        axis.set_ticks(range(0, len(names), step), list(map(str, names[::step])))
    axes.set(xlabel=grid.columns.name or "", ylabel=grid.index.name or "")
    _slant_if_crowded(axes)
    return "Cells without a value are blank." if cells.count() < cells.size else ""


def _long_grid(table: Table, panel: Panel, result: Result) -> pd.DataFrame:
    if not (panel.x and panel.value and len(panel.y) == 1):
        raise needs(panel, "`x` and one `y` to go with `value`", table)
    x, y, value = labels(table, panel.x), labels(table, panel.y[0]), table.numeric(panel.value)
    rows = drawable(pl.DataFrame({"x": x, "y": y, "value": value}), table, result, positive=[])
    across, down = levels(rows["x"]), levels(rows["y"])
    if len(across) * len(down) > _MAX_CELLS:
        raise Unverifiable(f"the heat map has more than {_MAX_CELLS:,} cells", rule="limit")
    if rows.select("x", "y").is_duplicated().any():
        raise needs(panel, "one row for each pair of `x` and `y`, and some repeat", table)
    long = pd.DataFrame({column.name: column.to_numpy() for column in rows})
    grid = long.pivot(index="y", columns="x", values="value").loc[down, across]
    return grid.rename_axis(index=panel.y[0], columns=panel.x)


def _wide_grid(table: Table, panel: Panel) -> pd.DataFrame:
    """The table as it stands, with its rows named by `y` or by a first column of text."""
    first = table.frame.to_series(0)
    names = panel.y[0] if panel.y else None if first.dtype.is_numeric() else first.name
    index = labels(table, names).to_list() if names else range(1, table.frame.height + 1)
    cells = {name: table.numeric(name).to_numpy() for name in table.frame.columns if name != names}
    return pd.DataFrame(cells, index=list(index), dtype=float)


def _arrange_x(axes: Axes, x: pl.Series, panel: Panel) -> None:
    if x.dtype == pl.Enum:
        _slant_if_crowded(axes)
    elif panel.log_x and x.dtype.is_numeric():
        axes.set_xscale("log")


def _slant_if_crowded(axes: Axes) -> None:
    ticks = axes.get_xticklabels()
    longest = max(len(tick.get_text()) + 1 for tick in ticks)
    if longest * len(ticks) * _INCHES_PER_LETTER > axes.bbox.width / axes.figure.dpi:
        for tick in ticks:
            tick.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")


def _legend(axes: Axes, groups: list[str], title: str | None) -> None:
    """Beside the chart, where it hides no data."""
    legend = axes.get_legend()
    handles: Any = legend.legend_handles if legend else axes.containers or axes.lines
    axes.legend(
        handles[: len(groups)],
        groups,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=-(-len(groups) // 14),
        fontsize="small",
        markerscale=3 if axes.lines and axes.lines[0].get_rasterized() else 1,
    )
