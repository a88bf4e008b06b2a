"""Gives a model its variables from a table, long or wide."""

import re

import polars as pl

from chelate.readers.tables import Table
from chelate.skill import Place, Unverifiable

from .options import Options
from .syntax import Syntax

_DAY_MS = 86_400_000


def needed(syntax: Syntax, options: Options, columns: list[str]) -> list[str]:
    """The columns that the model takes from a table which has `columns`."""
    if options.wide and syntax.groups:
        made = (syntax.columns[0], options.time or "time", options.subject or syntax.groups[0])
        return [*options.wide, *(name for name in syntax.columns if name not in made)]
    if _spreads(syntax, options):
        names = [_stem(name, columns) or name for name in syntax.columns]
    else:
        names = syntax.columns
    return list(dict.fromkeys([*names, *filter(None, [options.subject, options.time])]))


def long_frame(table: Table, syntax: Syntax, options: Options) -> pl.DataFrame:
    """One row for each observation, for a mixed model."""
    subject = options.subject or syntax.groups[0]
    labels, numbers = {subject, *syntax.groups}, {syntax.columns[0], *options.wide}
    names = needed(syntax, options, table.frame.columns)
    frame = pl.DataFrame(
        table.numeric(name) if name in numbers else _variable(table, name, name in labels)
        for name in names
    )
    if not options.wide:
        return frame
    rows = pl.int_range(1, frame.height + 1, eager=True)
    frame = frame.with_columns(table.frame.get_column(subject, default=rows).alias(subject))
    times = options.times or range(len(options.wide))
    return pl.concat(
        frame.with_columns(
            pl.col(wave).alias(syntax.columns[0]),
            pl.lit(float(time)).alias(options.time or "time"),
        )
        for wave, time in zip(options.wide, times, strict=True)
    )


def wide_frame(table: Table, syntax: Syntax, options: Options) -> pl.DataFrame:
    """One row for each subject, for lavaan. Of long data, `score_2` is `score` at time 2."""
    if not (options.subject and options.time and _spreads(syntax, options)):
        named = [table.column(options.subject)] if options.subject else []
        return pl.DataFrame(map(table.numeric, syntax.columns)).with_columns(named)
    subject, time = _variable(table, options.subject, True), table.numeric(options.time)
    keys = pl.DataFrame([subject, time])
    for index in keys.is_duplicated().arg_true()[1:2]:
        message = f"{options.subject} {subject[index]} has two rows at {options.time} {time[index]}"
        raise Unverifiable(message, table.place(index), rule="repeated-row")
    frame = keys.select(pl.col(options.subject).drop_nulls().unique(maintain_order=True))
    for name in syntax.columns:
        stem = _stem(name, table.frame.columns)
        values = pl.DataFrame([subject, table.numeric(stem or name).alias(name)])
        if stem:
            values = values.filter(time == float(name.removeprefix(stem).lstrip("_.")))
        values = values.drop_nulls().unique()
        if values.is_empty() or values[options.subject].is_duplicated().any():
            message = f"{name} does not have one value for each {options.subject}"
            raise Unverifiable(message, Place(table.path, column=stem or name), rule="not-wide")
        frame = frame.join(values, on=options.subject, how="left", maintain_order="left")
    return frame


def _spreads(syntax: Syntax, options: Options) -> bool:
    return bool(options.subject and options.time and not syntax.groups)


def _stem(name: str, columns: list[str]) -> str | None:
    wave = re.fullmatch(r"(.+?)[_.]?\d+", name)
    return wave[1] if wave and name not in columns and wave[1] in columns else None


def _variable(table: Table, name: str, is_label: bool) -> pl.Series:
    column = table.column(name)
    if is_label:
        return column.cast(pl.String)
    if column.dtype.is_temporal():
        moments = column.cast(pl.Datetime("ms")).dt.epoch("ms")
        return (moments - moments.min()) / _DAY_MS
    if column.dtype == pl.Boolean:
        return column.cast(pl.String).str.to_uppercase()
    if column.dtype == pl.String:
        # One mistyped cell must not turn a measurement into a factor with a level for each value.
        return table.numeric(name) if table.share_of_numbers(name) > 0.8 else column
    return column
