"""The one place that sets matplotlib up and saves a figure, with the same bytes each time.

    with drawing(job.output / "fit.png") as figure:
        figure.subplots().plot(x, y)

Text is drawn as typed: `$` starts a formula only in text that is given `parse_math=True`.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from cycler import cycler
from matplotlib import font_manager, rcParams, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogFormatterSciNotation
from matplotlib.transforms import offset_copy

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
GREY = "#777777"

_LATIN_FONT = "DejaVu Sans"
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
    "Droid Sans Fallback",
)
_STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "axes.formatter.useoffset": False,
    "font.size": 8,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "text.parse_math": False,
    "agg.path.chunksize": 10_000,  # Agg refuses a very long path in one piece.
    "svg.hashsalt": "chelate",  # Without a salt, element ids are random.
}
_SKETCH_DPI = 110
_MARGINS = (0.75, 0.2, 0.42, 0.25)
"""Around each panel of a sketch, in inches: left, right, bottom and top."""
_UNDATED: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


@contextmanager
def drawing(
    *files: Path, width: float = 6.4, height: float = 4.0, dpi: int = 150
) -> Iterator[Figure]:
    """A figure, sized in inches, that is saved to each of `files` if the block succeeds.

    A file's suffix gives its format. The user's own `matplotlibrc` has no effect.
    """
    with _styled(width, height, dpi) as figure:
        figure.set_layout_engine("constrained")
        yield figure
        _label_log_axes_plainly(figure)
        if any(file.suffix == ".pdf" for file in files):
            # Journals prefer Type 42, but matplotlib mislabels CJK fonts' CFF outlines in it.
            rcParams["pdf.fonttype"] = 3 if _missing_from([_LATIN_FONT], figure) else 42
        for file in files:
            figure.savefig(file, metadata=_UNDATED.get(file.suffix))
            # A second pass of the layout would shift it, so that formats would differ.
            figure.set_layout_engine("none")


@contextmanager
def sketch(file: Path, mosaic: str, *, width: float, height: float) -> Iterator[dict[str, Axes]]:
    """Linear panels for a report's PNG, named by letters as in `Figure.subplot_mosaic("ab;cc")`.

    Fixed margins and few ticks make it several times as quick as `drawing`, which fits its layout
    to the labels.
    """
    rows = mosaic.split(";")
    across, down = width / len(rows[0]), height / len(rows)
    left, right, bottom, top = _MARGINS
    grid = {
        "left": left / width,
        "right": 1 - right / width,
        "bottom": bottom / height,
        "top": 1 - top / height,
        "wspace": (left + right) / (across - left - right),
        "hspace": (bottom + top) / (down - bottom - top),
    }
    with _styled(width, height, _SKETCH_DPI) as figure:
        rcParams["axes.titley"] = 1
        panels = figure.subplot_mosaic(mosaic, gridspec_kw=grid)
        for axes in panels.values():
            axes.locator_params(nbins=4, steps=[1, 2, 5])
            under = offset_copy(axes.transAxes, figure, y=0.14 - bottom)
            beside = offset_copy(axes.transAxes, figure, x=0.16 - left)
            axes.xaxis.set_label_coords(0.5, 0, under)
            axes.yaxis.set_label_coords(0, 0.5, beside)
        yield panels
        figure.savefig(file, pil_kwargs={"compress_level": 1})


@contextmanager
def _styled(width: float, height: float, dpi: int) -> Iterator[Figure]:
    settings = {**_STYLE, "font.family": _font_families()}
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # `undrawable` reports these.
        figure = Figure(figsize=(width, height), dpi=dpi)
        FigureCanvasAgg(figure)
        yield figure


def undrawable(figure: Figure) -> str:
    """The characters in a saved figure that no installed font has, and that show as boxes."""
    return _missing_from(_font_families(), figure)


def _missing_from(families: list[str], figure: Figure) -> str:
    used = {c for text in figure.findobj(Text) if text.get_visible() for c in text.get_text()}
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in families]
    return "".join(
        character
        for character in sorted(used - {"\n"})
        if not any(font.get_char_index(ord(character)) for font in fonts)
    )


@cache
def _font_families() -> list[str]:
    """Naming a font that is not installed would log a line for each piece of text."""
    installed = set(font_manager.get_font_names())
    return [_LATIN_FONT, *[name for name in _CJK_FONTS if name in installed][:1]]


class _PlainPowers(LogFormatterSciNotation):
    """Writes 2×10³ in Unicode, since the stock formatter's mathtext would be drawn as typed."""

    _RAISED = str.maketrans("-−0123456789", "⁻⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

    def __call__(self, x: float, pos: int | None = None) -> str:
        label = super().__call__(x, pos).removeprefix(r"$\mathdefault{").removesuffix("}$")
        label = re.sub(r"\^\{(.*?)\}", lambda power: power[1].translate(self._RAISED), label)
        return label.replace(r"\times", "×")


def _label_log_axes_plainly(figure: Figure) -> None:
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
            axis.set_major_formatter(_PlainPowers())
        if isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
            axis.set_minor_formatter(_PlainPowers())
