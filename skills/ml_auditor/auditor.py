"""The skill's entry: chooses the training tables, and audits each."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from chelate.readers.tables import Table
from chelate.skill import Input, Job, Place, Result, Unverifiable
from chelate.skill.brevity import fold_alike
from chelate.skill.tables import TableOptions

from . import overlap
from .baseline import MOST_FEATURES, fit_baseline
from .labels import rank_labels
from .leaks import Leak, find_leaks, strength
from .overlap import Rows
from .problem import Problem, Task, is_identifier, is_spoiled
from .report import draw, summary

_IMBALANCE = 9


class Options(TableOptions):
    target: str | None = None
    """The column to predict."""
    test: str | None = None
    """The path of the test table, or a column in which `test` marks the test rows."""
    group: str | None = None
    """A column, such as a patient's, whose values must stay on one side of the split."""
    time: str | None = None
    """A column by which all test rows must come after the training rows."""
    ignore: tuple[str, ...] = ()
    """Columns that the model is not given."""
    task: Task | None = None
    """`classification` or `regression`. Found from the target if not given."""


def run(job: Job[Options]) -> Result:
    result, options = Result(), job.options
    if options.target is None:
        hint = "Set `target` to the column that the model predicts."
        result.unchecked("needs-option", "there is no `target`", Place(), hint=hint)
        return result
    held_out = _test_file(job)
    sources = [each for each in job.inputs if not held_out or each.path != held_out.path]
    tables = _with_target(job, sources, options.target, result)
    if held_out:
        # Beside train.csv and test.csv often lies the table that both were drawn from.
        named = [t for t in tables if "train" in PurePosixPath(t.path.lower()).name]
        tables = named or tables
    for table in tables:
        with result.reading(table.path):
            test = options.read(held_out, result) if held_out else None
            if not (test and len(tables) > 1 and _is_source_of(table, test, tables)):
                _audit(job, table, test, options.target, result)
    fold_alike(result, 30)
    return result


def _test_file(job: Job[Options]) -> Input | None:
    if job.options.test is None:
        return None
    test = job.options.test
    beside = (source.beside(test) for source in job.inputs)
    return job.files.locate(test) or next(filter(None, beside), None)


def _is_source_of(table: Table, test: Table, tables: Sequence[Table]) -> bool:
    """Whether the table is as long as the test table and one of the others together."""
    return any(table.frame.height == test.frame.height + other.frame.height for other in tables)


def _with_target(
    job: Job[Options], sources: Sequence[Input], target: str, result: Result
) -> list[Table]:
    """A table without the target is another matter, unless no table has it."""
    holders = {}
    for source in sources:
        job.progress(source.path)
        if sheets := [s for s, names in job.options.headers(source).items() if target in names]:
            holders[source] = sheets[0] if len(sheets) == 1 else None
    tables = []
    for source in holders or sources:
        with result.reading(source.path):
            options = job.options.model_copy(
                update={"sheet": holders.get(source, job.options.sheet)}
            )
            table = options.read(source, result)
            table.column(target)
            tables.append(table)
    return tables


def _audit(
    job: Job[Options], table: Table, test: Table | None, target: str, result: Result
) -> None:
    options, everything = job.options, pl.repeat(True, table.frame.height, eager=True)
    training, held_out = everything, None
    if test:
        held_out = Rows(test, np.arange(test.frame.height))
    elif options.test in table.frame.columns:
        training = ~overlap.marked_as_test(table, options.test)
        held_out = Rows(table, np.flatnonzero(~training))
    if options.test and not (held_out and len(held_out.indices)):
        message = f"`test` is {options.test}, which is neither a column nor a file with rows"
        result.unchecked("test", message, Place(table.path))
        held_out = None
    problem = Problem.of(table, target, options.task, training)
    features, identifiers = _columns(problem, options, result)
    data: dict[str, Any] = {
        "target": target,
        "task": "classification" if problem.classes else "regression",
        "rows": len(problem.rows),
        "identifiers": identifiers,
    }
    result.data[table.path] = data
    _describe(problem, int(training.sum()), features, data, result)
    if held_out:
        _check_split(Rows(table, problem.rows), held_out, features, options, data, result)
    if not features:
        raise Unverifiable("there is no column to learn from", rule="no-features")

    scores, leaks = _check_leaks(job, problem, features, result)
    result.checked(table.path, len(features))
    data["leaks"] = [leak.column for leak in leaks if leak.certain]
    data["strength"] = {name: round(score, 4) for name, score in scores.items()}
    honest = [values for values in features if values.name not in data["leaks"]]
    if honest:
        honest = sorted(honest, key=lambda values: -scores[values.name])[:MOST_FEATURES]
        _check_labels(job, problem, honest, data, result)
    picture = f"columns-{len(result.data)}.png"
    draw(data, job.output / picture)
    result.summary += summary(table.path, data, picture)


def _columns(
    problem: Problem, options: Options, result: Result
) -> tuple[list[pl.Series], list[str]]:
    """The features, and the names of the identifiers."""
    table = problem.table
    for name in filter(None, [options.group, options.time]):
        table.column(name)
    aside = {problem.target.name, options.test, options.group, options.time, *options.ignore}
    features, identifiers = [], []
    for name in table.frame.columns:
        values, at = problem.column(name), Place(table.path, column=name)
        if name in aside or values.n_unique() < 2:
            continue
        if is_spoiled(table, name):
            with result.reading(table.path):
                table.numeric(name)  # Names the cell in the way.
        if values.dtype.is_nested() or values.dtype == pl.Binary:
            hint = "Spread it over plain columns, or list it in `ignore`."
            result.unchecked("column-type", "this column holds lists or bytes", at, hint=hint)
        elif is_identifier(values):
            identifiers.append(name)
            # A file's name or a sample's code can spell its class out, beside a number.
            stems = (
                values.str.replace_all(r"\d{2,}|\d+(\.\w+)?$", "")
                if values.dtype == pl.String
                else values
            )
            message = "this column identifies rows, so a model can only learn it by heart"
            message += ", and it follows the target" * (strength(problem, stems) > 0.5)
            hint = "Leave it out of the model, and list it in `ignore`."
            result.warning("identifier", message, at, hint=hint)
        else:
            features.append(values)
    return features, identifiers


def _describe(
    problem: Problem, rows: int, features: list[pl.Series], data: dict[str, Any], result: Result
) -> None:
    at = Place(problem.table.path, column=problem.target.name)
    if unlabelled := rows - len(problem.rows):
        result.warning("unlabelled", f"{unlabelled:,} rows have no label, and are left out", at)
    repeated = ~pl.DataFrame([problem.target, *features]).hash_rows().is_first_distinct()
    data["duplicate_rows"] = int(repeated.sum())
    if features and repeated.any():
        result.warning(
            "duplicate-rows",
            f"{repeated.sum():,} of {len(repeated):,} rows repeat an earlier one",
            problem.table.place(int(problem.rows[repeated.arg_true()[0]])),
            hint="If they are the same cases, a random split puts them on both sides.",
        )
    if problem.classes:
        counts = dict(zip(problem.classes, np.bincount(problem.y).tolist(), strict=True))
        data["class_counts"] = counts
        rare, common = (pick(counts, key=counts.__getitem__) for pick in (min, max))
        if counts[common] >= _IMBALANCE * counts[rare]:
            message = f"{common} has {counts[common]:,} rows, and {rare} only {counts[rare]:,}"
            hint = "Stratify the split, and do not judge the model by its accuracy."
            result.warning("imbalance", message, at, hint=hint)


def _check_split(
    train: Rows,
    test: Rows,
    features: list[pl.Series],
    options: Options,
    data: dict[str, Any],
    result: Result,
) -> None:
    data["test_rows"] = len(test.indices)
    with result.reading(test.table.path):
        absent = [f.name for f in features if f.name not in test.table.frame.columns]
        for name in absent:
            hint = "If it is not known at the time of prediction, it leaks."
            at = Place(train.table.path, column=name)
            result.warning("not-in-test", "the test table lacks this column", at, hint=hint)
        names = [values.name for values in features if values.name not in absent]
        if not names:
            raise Unverifiable("it has none of the training table's features", rule="test")
        data["shared_rows"] = overlap.shared_rows(train, test, names, data["identifiers"], result)
        if test.table is not train.table:
            result.checked(test.table.path, len(names))
    checks = [(options.group, overlap.shared_groups), (options.time, overlap.time_overlap)]
    for column, check in checks:
        if column:
            with result.reading(test.table.path):
                check(train, test, column, result)


def _check_leaks(
    job: Job[Options], problem: Problem, features: list[pl.Series], result: Result
) -> tuple[dict[str, float], list[Leak]]:
    scores = {}
    for values in features:
        job.progress(f"{problem.table.path}: {values.name}")
        scores[values.name] = strength(problem, values)
    leaks, target = find_leaks(problem, features, scores, job.progress), problem.target.name
    for leak in leaks:
        name = leak.column
        at = Place(problem.table.path, column=name)
        if leak.certain:
            hint = "Leave it out of the model, and list it in `ignore`."
            message = f"{name} gives {target} away: {leak.evidence}"
            result.error("target-leak", message, at, hint=hint, subject=target)
        else:
            hint = "Make sure that it is known before the outcome is."
            message = f"{name} says much of {target}: {leak.evidence}"
            result.warning("strong-feature", message, at, hint=hint, subject=target)
    return scores, leaks


def _check_labels(
    job: Job[Options],
    problem: Problem,
    honest: list[pl.Series],
    data: dict[str, Any],
    result: Result,
) -> None:
    groups = problem.column(job.options.group) if job.options.group else None
    baseline = fit_baseline(problem, honest, groups, job.progress)
    score, dummy = round(baseline.score, 3), round(baseline.dummy, 3)
    data["baseline"] = {
        "metric": baseline.metric,
        "model": baseline.model,
        "score": score,
        "dummy": dummy,
    }
    data["label_errors"] = rank_labels(problem, baseline, result) if baseline.beats_dummy else []
    if not baseline.beats_dummy:
        result.warning(
            "no-signal",
            f"a {baseline.model} reaches a {baseline.metric} of {score}, and a dummy {dummy}",
            Place(problem.table.path, column=problem.target.name),
            hint="See if the labels are in the order of the rows. They cannot be ranked like this.",
        )
