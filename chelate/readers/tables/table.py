"""A whole table in memory, for the skills that compute on one."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

import polars as pl

from chelate.errors import CorruptInput, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.source import Input
from chelate.readers.tables.cells import Conventions, Remark
from chelate.readers.tables.scan import Batch, scan_tables
from chelate.readers.tables.spellings import non_numbers

_NUMBER_OR_DATE = r"^[-+−.,]*\d[-+.,/\d]*(?:[eE][-+]?\d+|[ T]\d\d?:[\d:.]+)?$"


@dataclass(frozen=True)
class Table(Batch):
    remarks: list[Remark]
    """What the reader assumed, and the columns that it left as text because they are ambiguous."""

    @property
    def path(self) -> str:
        return self.place.path

    def column(self, name: str) -> pl.Series:
        """The column, or an `Unverifiable` that names the nearest one."""
        if name not in self.frame.columns:
            near = get_close_matches(name, self.frame.columns, n=1)
            listed = f"The columns are {', '.join(self.frame.columns[:30])}."
            hint = f"Did you mean {near[0]}?" if near else listed
            raise Unverifiable(
                f"there is no column {name}", Place(self.path), hint=hint, rule="no-column"
            )
        return self.frame[name]

    def ambiguity(self, name: str) -> Unverifiable | None:
        """Why the column was left as text, if all of it could be read in two ways."""
        for remark in self.remarks:
            if remark.rule == "ambiguous" and remark.at.column == name:
                return Unverifiable(remark.message, remark.at, hint=remark.hint, rule=remark.rule)
        return None

    def share_of_numbers(self, name: str) -> float:
        """How much of a column of text is numbers or dates, which a stray word keeps as text."""
        cells = self.column(name).cast(pl.String)
        return float(cells.str.contains(_NUMBER_OR_DATE).sum()) / max(cells.count(), 1)

    def numeric(self, name: str) -> pl.Series:
        """The column as floats, or an `Unverifiable` that names the cell in the way."""
        column = self.column(name)
        if column.dtype.is_numeric() or column.null_count() == len(column):
            return column.cast(pl.Float64)
        if problem := self.ambiguity(name):
            raise problem
        words = non_numbers(column) if column.dtype == pl.String else column.is_not_null()
        index = next(iter(words.arg_true()), column.is_not_null().arg_true()[0])
        fault = (
            "is not a number" if words.any() else "is a code, or is not written as the others are"
        )
        message = f'"{str(column[index])[:40]}" {fault}'
        raise Unverifiable(message, self.place(index, name), rule="not-a-number")


def read_table(
    source: Input,
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["dmy", "mdy"] | None = None,
    totals: bool = False,
) -> Table:
    """Every row of a file's table. `Conventions` explains the options.

    A row that cannot be read is a `CorruptInput`. A workbook with several sheets that hold
    tables is `Unverifiable` without `sheet`, which is a name, or a position counted from 1.
    """
    scans = scan_tables(source, Conventions(sheet, header, decimal, dates, totals))
    # A sheet of one column beside a wider one is its notes.
    wide = [each for each in scans if len(scans) > 1 and len(each.names()) > 1]
    scan, *rivals = wide or scans
    names = ", ".join(each.layout.get("sheet", "") for each in scans)
    hint = "Set `sheet` to the one to read."
    if rivals:
        message = f"the workbook has several sheets: {names}"
        raise Unverifiable(message, Place(source.path), hint=hint, rule="sheet")
    batches = scan.map(lambda batch: batch)
    for remark in scan.remarks:
        if remark.severity == "error":
            raise CorruptInput(remark.message, remark.at, hint=remark.hint, rule=remark.rule)
    if len(scans) > 1:
        message = f"of the sheets {names}, only {scan.layout['sheet']} is read"
        scan.remarks.append(Remark("warning", "sheet", message, Place(source.path), hint))
    numbers = pl.concat(pl.Series(batch.place.numbers, dtype=pl.Int64) for batch in batches)
    return Table(
        frame=pl.concat(batch.frame for batch in batches),
        text=pl.concat(batch.text for batch in batches),
        place=replace(batches[0].place, numbers=numbers),
        remarks=scan.remarks,
    )
