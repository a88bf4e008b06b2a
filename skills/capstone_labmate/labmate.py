"""The skill's entry: a recording becomes a table and a draft report, and a handout a sheet."""

from pathlib import Path
from typing import Any

import numpy as np

from chelate.skill import Input, Job, Place, Result
from chelate.skill.brevity import fold_alike
from chelate.skill.markdown import artifact_stem, markdown_table
from chelate.skill.password import PasswordOptions
from chelate.skill.tables import TableOptions

from . import report
from .capture import read_capture
from .export import has_clock, read_export
from .fits import Fit, Model, fit_series
from .handout import quantities
from .series import TIME, Series, tidy


class Options(TableOptions, PasswordOptions):
    fit: Model | None = None
    """The model to fit. If not given, each series gets the simplest that describes it, if any."""
    measurement: str | None = None
    """Fit only this measurement."""
    start: float | None = None
    """The time, in seconds, from which to fit."""
    end: float | None = None
    """The time up to which to fit."""


def run(job: Job[Options]) -> Result:
    result, source = Result(), job.input
    if "document" in source.kinds or source.suffix == ".pdf":
        return _draft_sheet(source, job.options.password, job.output)
    captured = source.suffix == ".cap"
    if captured:
        all_series = read_capture(source, result)
    else:
        if "lab-export" not in source.kinds and not has_clock(job.options.names(source)):
            return result
        all_series = read_export(job.options.read(source, result), result)
    all_series.sort(key=lambda series: series.run)
    measured = [series for series in all_series if series.measurement != TIME]
    if not measured:
        result.unchecked("empty", "it holds no measurements that can be read", Place(source.path))
        return result
    wanted = job.options.measurement
    if wanted and wanted not in (names := sorted({series.measurement for series in measured})):
        message, hint = f"there is no measurement {wanted}", f"There are {', '.join(names)}."
        result.unchecked("no-measurement", message, Place(source.path), hint=hint)
    fitted = [(series, _fit(job, series, result)) for series in all_series]
    result.checked(source.path, len(measured))
    result.data[source.path] = {"series": [_data(series, fit) for series, fit in fitted]}

    stem = artifact_stem(source.path)
    tidy(measured).write_csv(job.output / f"{stem}.csv")
    if captured:
        result.conversions[source.path] = f"{stem}.csv"
    drawn = report.draw(fitted, job.output / f"{stem}.png")
    results = report.results(fitted, f"{stem}.png" if drawn else None)
    (job.output / f"{stem}-report.md").write_text(report.lab_report(source, results), "utf-8")
    result.summary = results
    fold_alike(result, 20)
    return result


def _fit(job: Job[Options], series: Series, result: Result) -> Fit | None:
    options, at = job.options, Place(job.input.path)
    what = f"{series.measurement}, run {series.run}"
    if series.measurement == TIME:
        if len(back := np.flatnonzero(np.diff(series.times) < 0)):
            message = f"in run {series.run}, time goes back after {series.times[back[0]]:g} s"
            result.warning("time-order", message, at, hint="See if two recordings were joined.")
        return None
    if options.measurement not in (None, series.measurement):
        return None
    job.progress(what)
    within = series.times >= (-np.inf if options.start is None else options.start)
    within &= series.times <= (np.inf if options.end is None else options.end)
    fit = fit_series(series.times[within], series.values[within], options.fit)
    hint = "Choose the `measurement`, and the stretch to fit with `start` and `end`."
    if fit is None and options.fit:
        result.unchecked("no-fit", f"{what} has no {options.fit} fit", at, hint=hint)
    elif fit and (explained := 1 - (fit.rms / series.values[within].std()) ** 2) < 0.9:
        message = f"the {fit.model} fit of {what} explains only {explained:.0%} of its variance"
        result.warning("poor-fit", message, at, hint=hint)
    return fit


def _data(series: Series, fit: Fit | None) -> dict[str, Any]:
    parameters = {
        each.name: {"value": each.value, "error": each.error, "unit": report.unit_of(each, series)}
        for each in (fit.parameters if fit else [])
    }
    return {
        "run": series.run,
        "measurement": series.measurement,
        "unit": series.unit,
        "count": len(series.values),
        "mean": float(series.values.mean()),
        "min": float(series.values.min()),
        "max": float(series.values.max()),
        "fit": fit and {"model": fit.model, "rms": fit.rms, "parameters": parameters},
    }


def _draft_sheet(source: Input, password: str | None, output: Path) -> Result:
    """A draft verifies nothing, so nothing counts as checked."""
    result, found = Result(), quantities(source, password)
    if not found:
        return result
    rows = [
        {
            "quantity": each.name,
            "unit": each.unit,
            "rate_hz": each.rate_hz,
            "rate_from": each.rate_hz and ("the handout" if each.stated else "a suggestion"),
            "place": str(each.at),
        }
        for each in found
    ]
    result.data[source.path] = {"quantities": rows}
    result.summary = markdown_table(list(rows[0]), (row.values() for row in rows)) + "\n"
    sheet = report.draft("quantities and sampling rates", source, result.summary)
    (output / f"{artifact_stem(source.path)}-sheet.md").write_text(sheet, "utf-8")
    return result
