"""The draft of a lab report, and its figure."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from chelate.skill import Input
from chelate.skill.figures import PALETTE, drawing
from chelate.skill.markdown import markdown_table, plain

from .fits import Fit, Parameter
from .series import TIME, Series

Fitted = tuple[Series, Fit | None]

_MOST_PANELS = 12


def unit_of(parameter: Parameter, series: Series) -> str:
    own = "?" if series.unit is None else series.unit
    unit = parameter.unit.format(own or "1").replace("/s/s²", "/s³").replace("/s/s", "/s²")
    return "" if unit == "1" else unit


def with_error(value: float, error: float) -> str:
    """The error to two digits, and the value to the same place."""
    if not math.isfinite(error) or error <= abs(value) * 1e-9:
        return f"{value:.6g}"
    places = 1 - math.floor(math.log10(error))
    shown = (f"{round(x, places):.{max(places, 0)}f}" for x in (value, error))
    return " ± ".join(shown)


def draw(fitted: Sequence[Fitted], file: Path) -> bool:
    """A panel for each measurement, with its runs. False if nothing has a time."""
    panels: dict[str, list[Fitted]] = defaultdict(list)
    for series, fit in fitted:
        if series.measurement != TIME and np.isfinite(series.times).any():
            panels[series.label].append((series, fit))
    if not panels:
        return False
    shown = list(panels.items())[:_MOST_PANELS]
    runs = sorted({series.run for series, _ in fitted})
    across = min(len(shown), 2)
    down = math.ceil(len(shown) / across)
    with drawing(file, width=7.2, height=0.6 + 1.8 * down, dpi=120) as figure:
        lines = {}
        for index, (label, members) in enumerate(shown, 1):
            axes = figure.add_subplot(down, across, index, xlabel="Time (s)")
            axes.set_title(label[:60], loc="left")
            for series, fit in members:
                colour = PALETTE[runs.index(series.run) % 6]
                (lines[f"Run {series.run}"],) = axes.plot(series.times, series.values, color=colour)
                if fit:
                    times = np.linspace(fit.start, fit.end, 2000)
                    (lines["Fit"],) = axes.plot(times, fit.curve(times), "k--", linewidth=0.7)
        if len(runs) > 6:  # The colours repeat, so they cannot be told apart.
            lines = {name: line for name, line in lines.items() if name == "Fit"}
        names = sorted(lines, key=lambda name: name == "Fit")
        if names:
            figure.legend(
                [lines[name] for name in names], names, loc="outside upper right", ncols=7
            )
    return True


def results(fitted: Sequence[Fitted], picture: str | None) -> str:
    measured = [
        (s.run, s.measurement, "unknown" if s.unit is None else s.unit, *_statistics(s))
        for s, _ in fitted
        if s.measurement != TIME
    ]
    header = ["run", "measurement", "unit", "samples", "rate (Hz)", "mean", "min", "max"]
    parts = [markdown_table(header, measured)]
    if picture:
        parts.append(f"![Each measurement over time]({picture})")
    estimates = [
        (s.run, s.measurement, fit.model, p.name, with_error(p.value, p.error), unit_of(p, s))
        for s, fit in fitted
        if fit
        for p in fit.parameters
    ]
    if estimates:
        header = ["run", "measurement", "model", "parameter", "estimate", "unit"]
        parts += [
            markdown_table(header, estimates),
            "Each ± is one standard error of the fit. It leaves out errors of calibration.",
        ]
    return "\n\n".join(parts) + "\n"


def _statistics(series: Series) -> tuple[int, str | None, float, float, float]:
    steps = np.diff(np.unique(series.times[np.isfinite(series.times)]))
    rate = f"{1 / np.median(steps):.4g}" if len(steps) else None
    values = series.values
    return len(values), rate, float(values.mean()), float(values.min()), float(values.max())


def draft(title: str, source: Input, body: str) -> str:
    with source.file.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return (
        f"# DRAFT: {title}\n\n"
        "> This draft was made by a program from the source below. No person has checked it.\n\n"
        f"{body}\n## Source\n\n{plain(source.path)}, SHA-256 `{digest}`\n"
    )


def lab_report(source: Input, found: str) -> str:
    body = (
        "## Aim and method\n\n*To be written.*\n\n"
        f"## Results\n\n{found}\n"
        "## Discussion\n\n*To be written.*\n"
    )
    return draft("lab report", source, body)
