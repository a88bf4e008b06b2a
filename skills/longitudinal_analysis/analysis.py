"""Fits the configured model to each table that has its columns."""

from contextlib import suppress
from typing import Any

import polars as pl

from chelate.readers.tables import Table
from chelate.skill import Input, Job, Place, Result, Unverifiable
from chelate.skill.markdown import artifact_stem, markdown_table, plain

from .embedded import started
from .fits import Fault, Model, effects, faults
from .options import Options
from .plots import draw
from .sensitivity import influence_faults, leave_one_out, ranges
from .shapes import long_frame, needed, wide_frame
from .syntax import Refused, read_formula, read_model
from .trends import trajectories

__all__ = ["Options", "run"]
_REPORTED = (
    "converged",
    "singular",
    "admissible",
    "fixed",
    "random",
    "n_groups",
    "parameters",
    "fit",
)

# The engine keeps this process, so only its first model waits for R. Without R, `run` says so.
with suppress(Unverifiable):
    started()


def run(job: Job[Options]) -> Result:
    result, options = Result(), job.options
    if bool(options.formula) == bool(options.model):
        hint = 'For example, --set formula="score ~ week + (week | id)".'
        message = "set either `formula` (lme4) or `model` (lavaan)"
        raise Unverifiable(message, hint=hint, rule="missing-option")
    try:
        syntax = (
            read_formula(options.formula) if options.formula else read_model(options.model or "")
        )
    except Refused as problem:
        option = "formula" if options.formula else "model"
        result.error("refused-model", f"`{option}` was not run: {problem}", Place())
        return result
    try:
        started()
    except Unverifiable as problem:
        result.unchecked(problem.rule, str(problem), Place(), hint=problem.hint)
        result.transient = True
        return result
    model = Model(syntax, options)
    for source in _tables_for(model, job):
        job.progress(source.path)
        with result.reading(source.path):
            _analyse(model, options.read(source, result), job, result)
    return result


def _tables_for(model: Model, job: Job[Options]) -> list[Input]:
    """Those with all of the model's columns, or else the nearest, to say what it lacks."""
    if not job.inputs:
        raise Unverifiable("there is no table to fit the model to", rule="no-table")
    if len(job.inputs) == 1:
        return list(job.inputs)
    lacking = {}
    for source in job.inputs:
        job.progress(source.path)
        columns = job.options.names(source)
        lacking[source] = len(set(needed(model.syntax, job.options, columns)) - set(columns))
    return [s for s in lacking if not lacking[s]] or [min(lacking, key=lacking.__getitem__)]


def _analyse(model: Model, table: Table, job: Job[Options], result: Result) -> None:
    options, syntax = model.options, model.syntax
    frame = (long_frame if model.mixed else wide_frame)(table, syntax, options)
    subject = options.subject or next(iter(syntax.groups), None)
    rows = pl.int_range(1, frame.height + 1, eager=True)
    subjects = (frame[subject] if subject else rows).cast(pl.String)
    fit = model.fit(frame)
    result.checked(table.path)
    found = list(faults(fit, frame.height))
    _report(found, table, result)
    method = "lmer" if model.mixed else "growth" if model.growth else "sem"
    data: dict[str, Any] = {"method": method, "versions": started().call("versions")}
    result.data[table.path] = data
    if any(fault.severity == "error" for fault in found):
        data["converged"] = fit["converged"]
        return
    data |= {key: fit[key] for key in _REPORTED if key in fit}
    if paths := trajectories(model, frame, subjects):
        data["trend"] = paths.trend()
    picture = f"{len(result.data)}-{artifact_stem(table.path)}.png"
    draw(job.output / picture, fit, paths)
    estimates = [(term, *numbers) for term, numbers in effects(fit).items()]
    result.summary += (
        f"### {plain(table.path)}\n\n"
        f"{markdown_table(['term', 'estimate', 'SE', 'p'], estimates)}\n\n"
        f"{markdown_table(list(fit['fit']), [fit['fit'].values()])}\n\n![The fit]({picture})\n\n"
    )
    if options.sensitivity:
        without = leave_one_out(model, frame, subjects, job.progress)
        data["sensitivity"] = list(ranges(fit, without))
        _report(list(influence_faults(data["sensitivity"], without)), table, result)


def _report(found: list[Fault], table: Table, result: Result) -> None:
    for severity, rule, message, hint in found:
        result.add(severity, rule, message.strip(), Place(table.path), hint=hint)
