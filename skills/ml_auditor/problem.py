"""A table seen as a learning problem: labelled rows, a target, and columns to learn from."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from chelate.readers.tables import Table
from chelate.skill import Place, Unverifiable

Array = NDArray[Any]
Task = Literal["classification", "regression"]

LEAST_ROWS = 20
_MOST_CLASSES = 200
_MOST_CELLS = 50_000_000
_DECIMAL_AMONG_SIGNS = r"^\W{0,2}[\d,]+[.,]\d+\D{0,12}$"
"""Such as `1.5 kg`, `<0.1` and `(2.5)`."""
_NAMES_OF_IDENTIFIERS = {"id", "uuid", "guid", "key", "idx", "name", "编号", "序号"}


@dataclass(frozen=True)
class Problem:
    table: Table
    rows: Array
    """The table's rows that have a label and are for training."""
    target: pl.Series
    y: Array
    """Each row's number, or the index of its class."""
    classes: list[str]
    """Empty for a regression."""

    @classmethod
    def of(cls, table: Table, name: str, task: Task | None, training: pl.Series) -> "Problem":
        at = Place(table.path, column=name)
        target = table.column(name)
        if target.dtype.is_nested():
            raise Unverifiable("the target holds lists, not single values", at, rule="target")
        if task == "regression" or (task is None and _is_quantity(target)):
            target, task = table.numeric(name), "regression"
            training &= target.is_finite().fill_null(False)
        rows = (training & target.is_not_null()).arg_true().to_numpy()
        target = target.gather(rows)
        if len(rows) < LEAST_ROWS or target.n_unique() < 2:
            message = f"{len(rows)} labelled rows with {target.n_unique()} different values"
            hint = f"An audit needs {LEAST_ROWS} rows, and a target that varies."
            raise Unverifiable(f"there are only {message}", at, hint=hint, rule="target")
        if len(rows) * table.frame.width > _MOST_CELLS:
            hint = "Audit a random sample of its rows."
            raise Unverifiable("it has more than 50 million cells", at, hint=hint, rule="limit")
        if task == "regression":
            return cls(table, rows, target, target.to_numpy(), [])
        if target.n_unique() > min(_MOST_CLASSES, len(rows) / 2):
            message = f"the target has {target.n_unique():,} classes in {len(rows):,} rows"
            hint = "If it is a quantity, look for text among its numbers."
            raise Unverifiable(message, at, hint=hint, rule="target")
        classes = target.unique().sort().cast(pl.String).to_list()
        return cls(table, rows, target, levels(target), classes)

    def column(self, name: str) -> pl.Series:
        return self.table.column(name).gather(self.rows)

    def place(self, index: int) -> Place:
        return self.table.place(int(self.rows[index]), self.target.name)


def _is_quantity(target: pl.Series) -> bool:
    if not target.dtype.is_numeric() or target.n_unique() <= 2:
        return False
    values = target.drop_nulls().cast(pl.Float64)
    distinct = values.n_unique()
    return distinct > min(20, len(values) / 5) or not (values == values.floor()).all()


def levels(values: pl.Series) -> Array:
    """A number from 0 for each distinct value, in order. Missing is the last."""
    ranks = values.rank("dense") if values.count() else values.is_null().cast(pl.Int64)
    return (ranks.fill_null(values.n_unique()).cast(pl.Int64) - 1).to_numpy()


def numbers(values: pl.Series) -> Array | None:
    """Floats with NaN for missing, or None if the values have no order."""
    if not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        return None
    floats = values.to_physical().cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(floats), floats, np.nan)


def words(name: str) -> list[str]:
    return [
        word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\dA-Za-z_]+", name)
    ]


def is_identifier(values: pl.Series) -> bool:
    """Whether the column names rows or subjects, and does not measure them."""
    present = values.drop_nulls()
    if len(present) < LEAST_ROWS or not (values.dtype == pl.String or values.dtype.is_integer()):
        return False
    share = present.n_unique() / len(present)
    if _is_named_as_identifier(values.name):
        return share > 0.3
    if values.dtype == pl.String:
        return share > 0.9
    ordered = present.sort().to_numpy()
    return share == 1 and (
        words(values.name)[-1:] == ["index"] or bool(np.all(np.diff(ordered) == 1))
    )


def _is_named_as_identifier(name: str) -> bool:
    *others, last = words(name) or [""]
    numbered = last in ("number", "no", "nr") and others[-1:] != ["atomic"]
    return last in _NAMES_OF_IDENTIFIERS or numbered or others[:1] == ["id"]


def is_spoiled(table: Table, name: str) -> bool:
    """Whether a measurement was left as text, in which no leak by its size can be seen.

    Codes that are all digits, such as postcodes, are text by right, and so are a few levels.
    """
    if table.ambiguity(name):
        return True
    column = table.column(name)
    if column.dtype != pl.String or column.n_unique() <= 20 or _is_named_as_identifier(name):
        return False
    cells = column.drop_nulls()
    decimals = int(cells.str.contains(_DECIMAL_AMONG_SIGNS).sum())
    return 0.9 < table.share_of_numbers(name) < 1 or decimals > len(cells) / 2
