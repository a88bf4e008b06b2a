"""Each column's statistics: tallied for each batch of rows, then added up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from chelate.readers.tables import Places
from chelate.skill import Place

_NINES = [10**digits - 1 for digits in range(2, 10)]
_CODES = frozenset(
    [sign * (nines + more) for nines in _NINES for more in (0, 0.9, 0.99) for sign in (1, -1)]
    + [-9, -9.99, -999.25, -6999, -7999, -888, -8888, -32767, -32768, 32767, 65535]
    + [-1e30, 1e30, 1e20, 9.9e37, 9.96921e36, np.inf, -np.inf]
)
"""What loggers, surveys and archives write for "no value"."""


@dataclass(frozen=True)
class Cells:
    """Some cells that have something in common, and the first of them."""

    count: int
    value: Any
    at: Place

    @classmethod
    def where(cls, mask: pl.Series, values: pl.Series, place: Places) -> "Cells | None":
        found = mask.arg_true()
        if found.is_empty():
            return None
        return cls(len(found), values[found[0]], place(found[0], values.name))


def gather(groups: Sequence[dict[Any, Cells]]) -> dict[Any, Cells]:
    """Add up the batches' cells under each key."""
    total: dict[Any, Cells] = {}
    for group in groups:
        for key, cells in group.items():
            first = total.get(key)
            total[key] = Cells(first.count + cells.count, first.value, first.at) if first else cells
    return total


@dataclass
class Column:
    """The statistics leave `codes` out."""

    name: str
    dtype: pl.DataType
    count: int = 0
    total: float = 0.0
    low: Cells | None = None
    high: Cells | None = None
    codes: dict[float, Cells] = field(default_factory=dict)
    """Values that stand for "no value", and infinities. In a batch they are only suspects."""

    @property
    def type(self) -> str:
        return type_name(self.dtype) if self.count or self.codes else "empty"

    @property
    def sentinels(self) -> dict[float, Cells]:
        return {value: cells for value, cells in self.codes.items() if np.isfinite(value)}

    def missing(self, rows: int) -> int:
        infinite = sum(c.count for value, c in self.codes.items() if not np.isfinite(value))
        return rows - self.count - infinite

    def data(self, rows: int) -> dict[str, Any]:
        ranged = self.dtype.is_numeric() or self.dtype.is_temporal()
        low, high = (
            None if end is None or not ranged else _plain(end.value)
            for end in (self.low, self.high)
        )
        return {
            "name": self.name,
            "type": self.type,
            "count": self.count,
            "missing": self.missing(rows),
            "min": low,
            "max": high,
            "mean": self.total / self.count if self.count and self.dtype.is_numeric() else None,
            "sentinels": {f"{value:.10g}": cells.count for value, cells in self.sentinels.items()},
        }


def type_name(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    names = {pl.String: "string", pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "datetime"}
    return next((name for kind, name in names.items() if dtype == kind), "other")


def _plain(value: Any) -> Any:
    return value if isinstance(value, int | float) else str(value)


def tally(values: pl.Series, place: Places) -> Column:
    column = Column(values.name, values.dtype)
    if type_name(values.dtype) == "other":
        column.count = values.count()
        return column
    numeric = values.dtype.is_numeric()
    while (low := values.arg_min()) is not None and (high := values.arg_max()) is not None:
        # A code that has real values beyond it is a real value, so only the ends need a look.
        code = next((v for v in (values[low], values[high]) if numeric and v in _CODES), None)
        if code is None:
            column.low, column.high = (
                Cells(1, values[index], place(index, values.name)) for index in (low, high)
            )
            break
        coded = values == code
        column.codes[code] = Cells(int(coded.sum()), code, place(coded.arg_max() or 0, values.name))
        values = values.set(coded, None)
    column.count = values.count()
    if numeric:
        column.total = float(values.cast(pl.Float64).sum())
    return column


def add_up(parts: Sequence[Column]) -> Column:
    column = Column(parts[0].name, parts[0].dtype)
    column.count = sum(part.count for part in parts)
    column.total = sum(part.total for part in parts)
    ends = [end for part in parts for end in (part.low, part.high) if end]
    suspects = gather([part.codes for part in parts])
    # Nearest first: once 99 is seen to be a measurement, the column's range includes it.
    for value, cells in sorted(suspects.items(), key=lambda item: abs(item[0])):
        if _is_code(cells, [end.value for end in ends], column.count):
            column.codes[value] = cells
        else:
            ends.append(cells)
            column.count += cells.count
            column.total += value * cells.count
    column.low = min(ends, key=lambda end: end.value, default=None)
    column.high = max(ends, key=lambda end: end.value, default=None)
    return column


def _is_code(cells: Cells, ends: Sequence[float], others: int) -> bool:
    """Whether the value stands so far apart that it cannot be a measurement."""
    value = cells.value
    if not ends or not np.isfinite(value):
        return bool(value <= -999 or value == np.inf)
    low, high = min(ends), max(ends)
    reach = max(high - low, 0 if others >= 10 else max(abs(low), abs(high)))
    if value < 0:
        if value > -99 and low < 0:
            return False
        never_negative = low >= 0 and (value <= -99 or cells.count > 1)
        return bool(never_negative or low - value > reach * (1 if value <= -99 else 20))
    # A skewed column can reach 99 or 999 once by chance.
    return bool(value - high > reach * (4 if cells.count > 1 else 8) and value > 2 * high)
