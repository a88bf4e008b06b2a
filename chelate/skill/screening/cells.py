"""The text cells of workbooks and Parquet files. Only these need polars."""

from collections.abc import Iterator
from dataclasses import replace
from zipfile import is_zipfile

import polars as pl

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.kinds import is_workbook
from chelate.readers.source import Input
from chelate.readers.tables.excel import open_book
from chelate.skill.screening.office import workbook_notes
from chelate.skill.screening.text import DATA, Text

_ROWS = 50_000


class _Column(Text):
    """One cell on each line."""

    def place(self, offset: int) -> Place:
        at = super().place(offset)
        return replace(at, line=None, row=at.line)


def cell_texts(source: Input) -> Iterator[Text]:
    try:
        yield from _workbook(source) if is_workbook(source.file) else _parquet(source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise Unverifiable("this table could not be opened for the scan") from None


def _parquet(source: Input) -> Iterator[Text]:
    table = pl.scan_parquet(source.file, glob=False)
    schema = table.collect_schema()
    yield Text("\n".join(schema), Place(source.path), DATA)
    columns = [name for name, kind in schema.items() if _holds_text(kind)]
    row = 1
    for batch in table.select(columns).collect_batches(chunk_size=_ROWS) if columns else ():
        for column in batch:
            yield _lines(column, Place(source.path, line=row, column=column.name))
        row += batch.height


def _holds_text(kind: pl.DataType) -> bool:
    return any(name in str(kind) for name in ("String", "Categorical", "Enum"))


def _workbook(source: Input) -> Iterator[Text]:
    with open_book(source) as book:
        for column in (column for name in book.sheets for column in book.text(name)):
            yield _lines(column, Place(source.path, line=1, column=column[0]))
    if is_zipfile(source.file):
        yield from workbook_notes(source)


def _lines(column: pl.Series, at: Place) -> Text:
    if column.dtype.is_nested():
        column = column.to_frame().select(pl.struct(pl.all()).struct.json_encode()).to_series()
    cells = column.cast(pl.String).fill_null("").str.replace_all("\n", " ", literal=True)
    return _Column(cells.str.join("\n").item(), at, DATA)
