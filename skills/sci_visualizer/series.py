"""A table's columns as the rows of x, y, group and error that a chart draws."""

import polars as pl

from chelate.readers.tables import Table
from chelate.skill import Place, Result, Unverifiable

from .spec import Panel

MAX_ROWS = 2_000_000
MAX_GROUPS = 40
MAX_CATEGORIES = 100
LARGEST = 1e150
"""Larger values are fill values, and overflow when they are squared or laid out."""
CATEGORICAL = ("bar", "box", "violin")


def series(table: Table, panel: Panel, result: Result) -> pl.DataFrame:
    """Rows that cannot be drawn are left out, and reported."""
    if table.frame.height > MAX_ROWS:
        raise Unverifiable(f"the table has more than {MAX_ROWS:,} rows", rule="limit")
    values = panel.y or ([panel.x] if panel.kind == "histogram" and panel.x else [])
    if not values:
        raise needs(panel, "`x`" if panel.kind == "histogram" else "`y`", table)
    if len(values) > 1 and panel.group:
        raise Unverifiable("colour can show `group` or several `y`, but not both", rule="bad-spec")
    rows = pl.concat(_rows(table, panel, name) for name in values)
    logarithmic = {"x": panel.log_x, "y": panel.log_x if panel.kind == "histogram" else panel.log_y}
    rows = drawable(rows, table, result, positive=[c for c, log in logarithmic.items() if log])
    for column, most in (("group", MAX_GROUPS), ("x", MAX_CATEGORIES)):
        if isinstance(rows.schema.get(column), pl.Enum) and rows[column].n_unique() > most:
            raise Unverifiable(
                f"`{column}` has {rows[column].n_unique():,} values, and a chart holds {most}",
                rule="limit",
            )
    return rows


def needs(panel: Panel, what: str, table: Table) -> Unverifiable:
    hint = f"The columns are {', '.join(table.frame.columns[:30])}."
    return Unverifiable(f"`{panel.kind}` needs {what}", hint=hint, rule="bad-spec")


def drawable(rows: pl.DataFrame, table: Table, result: Result, positive: list[str]) -> pl.DataFrame:
    numeric = [name for name, kind in rows.schema.items() if kind.is_numeric()]
    sound = rows.select(
        pl.all_horizontal(
            pl.all().is_not_null(),
            *(pl.col(name).abs() < LARGEST for name in numeric),
            *(pl.col(name) > 0 for name in numeric if name in positive),
        ).fill_null(False)
    ).to_series()
    if not sound.any():
        raise Unverifiable("no row has values that can be drawn", Place(table.path), rule="no-data")
    if not sound.all():
        logs = ", or not positive on a log axis" if positive else ""
        result.warning(
            "rows-left-out",
            f"{(~sound).sum():,} of {len(sound):,} points are not drawn: "
            f"a value is missing or infinite{logs}",
            table.place((~sound).arg_true()[0] % table.frame.height),
        )
    return rows.filter(sound)


def labels(table: Table, name: str) -> pl.Series:
    """A column as categories: numbers and dates in their own order, and names in the table's."""
    column = table.column(name)
    words = column.cast(pl.String)
    if column.dtype.is_float():
        words = words.str.strip_suffix(".0")
    ordered = words if column.dtype == pl.String else words[column.arg_sort()]
    return words.cast(pl.Enum(ordered.drop_nulls().unique(maintain_order=True)))


def levels(column: pl.Series) -> list[str]:
    return [str(level) for level in column.unique().sort()]


def _rows(table: Table, panel: Panel, name: str) -> pl.DataFrame:
    columns = {"y": table.numeric(name)}
    if panel.kind != "histogram":
        columns["x"] = _positions(table, panel, name)
    if panel.group:
        columns["group"] = labels(table, panel.group)
    elif len(panel.y) > 1 and (panel.x or panel.kind not in CATEGORICAL):
        columns["group"] = _named(table, panel, name)
    if panel.kind == "errorbar" and panel.error:
        columns["error"] = errors = table.numeric(panel.error)
        if (errors < 0).any():
            at = table.place((errors < 0).arg_true()[0], panel.error)
            raise Unverifiable("an error bar's half-width is negative", at, rule="bad-value")
    return pl.DataFrame(columns)


def _named(table: Table, panel: Panel, name: str) -> pl.Series:
    """One of several `y` columns as a category."""
    return pl.Series([name] * table.frame.height, dtype=pl.Enum(list(dict.fromkeys(panel.y))))


def _positions(table: Table, panel: Panel, name: str) -> pl.Series:
    if not panel.x:
        if panel.kind in CATEGORICAL:
            return _named(table, panel, name)
        raise needs(panel, "`x`", table)
    column = table.column(panel.x)
    if column.dtype.is_temporal() and panel.kind not in CATEGORICAL:
        return column
    # A column of numbers with one stray word must not pass for evenly spaced categories.
    numbers = table.share_of_numbers(panel.x) > 0.5
    if panel.kind in CATEGORICAL or not (column.dtype.is_numeric() or numbers or panel.log_x):
        return labels(table, panel.x)
    return table.numeric(panel.x)
