"""What each format's reader hands on: a table's cells in blocks, before they have types."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from chelate.errors import Unverifiable
from chelate.gates.finding import Place, Severity
from chelate.readers.source import Input

MOST_BYTES_IN_MEMORY = 1024**3
MOST_CELLS = 200_000_000


@dataclass(frozen=True)
class Conventions:
    """What a user can say about a file that does not show it. None means "find out"."""

    sheet: str | int | None = None
    header: int | None = None
    """The header's line, or its row in a sheet; 0 if there is none."""
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    totals: bool = False
    """Whether last rows such as `Total` and `Mean` are data, as they are in a table of results."""


@dataclass(frozen=True)
class Remark:
    """Something that the reader could not read, could not decide, or had to assume."""

    severity: Severity
    rule: str
    message: str
    at: Place
    hint: str | None = None


@dataclass(frozen=True)
class Block:
    frame: pl.DataFrame
    numbers: range | pl.Series
    """Where each row is in the file, counted from 1."""
    remarks: list[Remark] = field(default_factory=list)
    notes: dict[int, str] = field(default_factory=dict)
    """Titles, comments and footnotes, by where they are."""


@dataclass(frozen=True)
class Cells:
    blocks: Callable[[], Iterator[Block]]
    """Starts a pass over the file. There is always at least one block."""
    unit: Literal["line", "row"]
    """What the blocks' `numbers` count."""
    layout: dict[str, Any] = field(default_factory=dict)
    """Whichever of `sheet`, `encoding`, `delimiter` and `header_row` apply."""
    unnamed: frozenset[str] = frozenset()
    """The columns whose names were made up. Such a column is left out if it is empty."""
    typed: bool = False


def place(path: str, unit: str, number: int, column: str | None = None) -> Place:
    if unit == "line":
        return Place(path, line=number, column=column)
    return Place(path, row=number, column=column)


def present(values: pl.Series) -> pl.Series:
    """`drop_nulls` plans a query even with nothing to drop, which shows on small tables."""
    return values.drop_nulls() if values.has_nulls() else values


def refuse_if_large(source: Input, size: int) -> None:
    """For the formats that have to be read whole."""
    if size > MOST_BYTES_IN_MEMORY:
        raise Unverifiable(
            f"it holds {size / 1024**3:.1f} GB, and the limit for this format is 1 GB",
            Place(source.path),
            hint="Save it as CSV or Parquet, which have no limit.",
            rule="limit",
        )
