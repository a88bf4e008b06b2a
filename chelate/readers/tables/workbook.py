"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib

import fastexcel
import polars as pl

from chelate.errors import CorruptInput, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.dialect import Row
from chelate.readers.source import Input
from chelate.readers.tables.cells import Block, Cells, Conventions, refuse_if_large
from chelate.readers.tables.layout import find_layout

_EDGE_ROWS = 400
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^<>]*\bt=)"e"')
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def open_workbook(source: Input, conventions: Conventions) -> list[Cells]:
    """The sheet that was asked for, or else every sheet that holds anything."""
    try:
        book = fastexcel.read_excel(_contents(source))
        names = _chosen(book.sheet_names, conventions.sheet, source.path)
        sheets = [_open_sheet(book, name, source.path, conventions.header) for name in names]
    except (fastexcel.FastExcelError, *_BROKEN_ZIP) as problem:
        if "EncryptedPackage".encode("utf-16-le") in source.file.read_bytes():
            raise Unverifiable(
                "the workbook has a password", Place(source.path), hint="Save a copy without one."
            ) from None
        reason = str(problem).partition("\n")[0]
        raise CorruptInput(
            f"this is not a readable workbook: {reason}",
            Place(source.path),
            hint="Save it again from the spreadsheet program.",
        ) from None
    return [sheet for sheet in sheets if sheet]


def _contents(source: Input) -> bytes:
    """The file, with its error cells marked as text: fastexcel would read `#DIV/0!` as empty."""
    if not zipfile.is_zipfile(source.file):
        return source.file.read_bytes()
    with zipfile.ZipFile(source.file) as archive:
        refuse_if_large(source, sum(member.file_size for member in archive.infolist()))
        names = dict.fromkeys(archive.namelist())
        if not any(b't="e"' in archive.read(name) for name in names if "worksheets/" in name):
            return source.file.read_bytes()
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as copy:
            for name in names:
                copy.writestr(name, _ERROR_CELL.sub(rb'\1"str"', archive.read(name)))
    return stream.getvalue()


def _chosen(names: list[str], sheet: str | int | None, path: str) -> list[str]:
    if sheet is None:
        return names
    if str(sheet) in names:
        return [str(sheet)]
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return [names[sheet - 1]]
    raise Unverifiable(
        f"there is no sheet {sheet!r}",
        Place(path),
        hint=f"Set `sheet` to one of {', '.join(names)}.",
        rule="sheet",
    )


def _open_sheet(
    book: fastexcel.ExcelReader, name: str, path: str, header: int | None
) -> Cells | None:
    grid = _grid(book, name)
    if grid.is_empty():
        return None
    # Titles are at the top and footnotes at the bottom, so only those rows are looked at singly.
    head, rest = grid.head(_EDGE_ROWS), grid.slice(_EDGE_ROWS)
    middle, tail = rest.head(-_EDGE_ROWS), rest.tail(_EDGE_ROWS)
    layout = find_layout(_rows(head), path, "row", header)
    if middle.is_empty():
        blocks = [layout.block(_rows(grid), first=True, last=True)]
    else:
        cells = middle.drop("row")
        cells.columns = layout.names
        blocks = [
            layout.block(_rows(head), first=True, last=False),
            Block(cells, middle["row"]),
            layout.block(_rows(tail), first=False, last=True),
        ]
    about = {"sheet": name, "header_row": layout.header.number if layout.header else None}
    return Cells(lambda: iter(blocks), "row", about, frozenset(layout.unnamed))


def _grid(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """The rows that hold anything, as text after their `row`."""
    text, floats = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    if text.is_empty():
        return text
    cells = pl.DataFrame([_exact(*pair) for pair in zip(text, floats, strict=True)])
    held = pl.any_horizontal(pl.exclude("row").is_not_null())
    return cells.with_row_index("row", 1).cast({"row": pl.Int64}).filter(held)


def _exact(text: pl.Series, floats: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine decimals, which makes 1e-12 zero."""
    rounded = (text.cast(pl.Float64, strict=False) != floats).fill_null(False)
    return (
        floats.cast(pl.String)
        .zip_with(rounded, text)
        .str.normalize()
        .str.strip_chars()
        .replace("", None)
    )


def _rows(grid: pl.DataFrame) -> list[Row]:
    return [Row(number, [cell or "" for cell in cells]) for number, *cells in grid.iter_rows()]
