"""The text cells of workbooks and Parquet files. Only these need polars."""

from collections.abc import Iterator
from dataclasses import replace

import fastexcel
import polars as pl

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.source import Input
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
        yield from _parquet(source) if source.suffix == ".parquet" else _workbook(source)
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError, OSError):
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
    book = fastexcel.read_excel(source.file)
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        for column in sheet.to_polars():
            yield _lines(column, Place(source.path, line=1, column=column[0]))
    if source.suffix in (".xlsx", ".xlsm"):
        yield from workbook_notes(source)


def _lines(column: pl.Series, at: Place) -> Text:
    if column.dtype.is_nested():
        column = column.to_frame().select(pl.struct(pl.all()).struct.json_encode()).to_series()
    cells = column.cast(pl.String).fill_null("").str.replace_all("\n", " ", literal=True)
    return _Column(cells.str.join("\n").item(), at, DATA)
