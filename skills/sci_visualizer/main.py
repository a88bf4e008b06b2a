"""Finds each panel's data, draws the figures, and reports what a reader would not see."""

import json
import posixpath
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from pydantic import Field

from chelate.readers.text import read_text
from chelate.skill import CorruptInput, Input, InputError, Job, Place, Result, Unverifiable
from chelate.skill.figures import drawing, undrawable

from .charts import draw_chart
from .frames import draw_frames
from .paths import draw_paths
from .spec import Figure, Panel

_MODEL_GATE = "longitudinal-analysis"


class Options(Figure):
    figures: list[Figure] = Field(default=[], max_length=200)
    """Several figures. The other options are then their defaults."""


def run(job: Job[Options]) -> Result:
    result = Result()
    figures = [figure.within(job.options) for figure in job.options.figures] or [job.options]
    names: set[str] = set()
    for number, figure in enumerate(figures, 1):
        name = figure.name or f"figure-{number}"
        while name.casefold() in names:
            name = f"{name}-{number}"
        names.add(name.casefold())
        job.progress(name)
        with result.reading(None):
            _draw(job, result, figure, name)
    # Panels that share a table repeat the reader's remarks on it.
    result.findings = list({finding.fingerprint: finding for finding in result.findings}.values())
    return result


def _draw(job: Job[Options], result: Result, figure: Figure, name: str) -> None:
    files = [f"{name}.{extension}" for extension in dict.fromkeys(figure.formats)]
    sources = [_source(job, panel) for panel in figure.parts]
    width, height = figure.inches
    paths = [job.output / file for file in files]
    captions = []
    with drawing(*paths, width=width, height=height, dpi=figure.dpi) as canvas:
        if figure.panels and figure.title:
            canvas.suptitle(figure.title)
        for index, (panel, source) in enumerate(zip(figure.parts, sources, strict=True)):
            axes = canvas.add_subplot(*figure.grid, index + 1)
            caption = _draw_panel(job, result, axes, panel, source)
            letter = ascii_lowercase[index] if figure.panels else ""
            axes.set_title(letter, loc="left", weight="bold")
            captions.append(f"({letter}) {caption}" if letter and caption else caption)
    _report_legibility(result, canvas, name, Place(sources[0].path))
    entry = {"name": name, "files": files, "caption": " ".join(filter(None, captions))}
    for path in dict.fromkeys(source.path for source in sources):
        result.data.setdefault(path, {"figures": []})["figures"].append(entry)
    # A drawing verifies nothing in its data, so the count belongs to no input.
    result.checked(None)
    shown = f"![{name}]({name}.png)" if "png" in figure.formats else f"`{files[0]}`"
    result.summary += f"{shown}\n\n"


def _source(job: Job[Options], panel: Panel) -> Input:
    if panel.kind is None:
        hint = 'Set `kind`, such as "line" with `x` and `y`, or list `figures`.'
        raise Unverifiable("no `kind` of figure is set", hint=hint, rule="bad-spec")
    if panel.data:
        # An input comes first: it may be the table that ingest made of a video or a capture.
        named = (source for source in job.inputs if source.path == posixpath.normpath(panel.data))
        if source := next(named, None) or job.files.locate(panel.data):
            return source
        raise Unverifiable(f"there is no file {panel.data} in the project", rule="bad-spec")
    fitting = [s for s in job.inputs if ("image" in s.kinds) == (panel.kind == "frames")]
    if panel.kind == "path":
        fitting = [source for source in fitting if source.path in _models(job)] or fitting
    if len(fitting) != 1:
        raise Unverifiable(
            f"{len(fitting)} files could give the {panel.kind} figure",
            hint="Set `data` to the file to draw from.",
            rule="bad-spec",
        )
    return fitting[0]


def _draw_panel(job: Job[Options], result: Result, axes: Axes, panel: Panel, source: Input) -> str:
    try:
        if panel.kind == "frames":
            caption = draw_frames(axes, source.file, panel.frames)
        elif panel.kind == "path":
            caption = draw_paths(axes, _estimates(job, result, panel, source), panel)
        else:
            caption = draw_chart(axes, panel.read(source, result), panel, result)
    except InputError as problem:
        at = problem.at or Place()
        problem.at = replace(at, path=at.path or source.path)
        raise
    texts = {"title": panel.title, "xlabel": panel.xlabel, "ylabel": panel.ylabel}
    axes.set(**{name: text for name, text in texts.items() if text is not None})
    return caption


def _models(job: Job[Options]) -> dict[str, Any]:
    """The parameters of the lavaan models that this run fitted, by their data's path."""
    return {
        path: facts["parameters"]
        for gate in job.gates
        if gate.skill == _MODEL_GATE
        for path, facts in gate.data.items()
        if facts.get("parameters")
    }


def _estimates(job: Job[Options], result: Result, panel: Panel, source: Input) -> Any:
    if fitted := _models(job).get(source.path):
        return fitted
    if source.suffix != ".json":
        return panel.read(source, result).frame.to_dicts()
    try:
        content = json.loads(read_text(source.file, source.path))
    except (ValueError, RecursionError):
        raise CorruptInput("this is not valid JSON") from None
    return content.get("parameters") if isinstance(content, dict) else content


def _report_legibility(result: Result, canvas: Canvas, name: str, at: Place) -> None:
    if missing := undrawable(canvas):
        result.unchecked(
            "missing-glyphs",
            f"{name} shows boxes for characters that its fonts lack: {missing[:40]!r}",
            at,
            hint="For Chinese, Japanese or Korean, install Noto Sans CJK and clear matplotlib's "
            "font cache. Otherwise change the label.",
        )
    drawn, page = canvas.get_tightbbox(), canvas.bbox_inches.padded(0.02)
    if not (page.contains(*drawn.min) and page.contains(*drawn.max)):
        result.warning(
            "clipped-text",
            f"text runs over the edge of {name}",
            at,
            hint="Shorten the labels, or set a larger `width` or `height`.",
        )
