"""Excel and OpenDocument workbooks."""

import polars as pl

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.dialect import Row
from chelate.readers.source import Input
from chelate.readers.tables.cells import Block, Cells, Conventions
from chelate.readers.tables.excel import Book, open_book
from chelate.readers.tables.layout import find_layout

_EDGE_ROWS = 400


def open_workbook(source: Input, conventions: Conventions) -> list[Cells]:
    """The sheet that was asked for, or else every sheet that holds anything."""
    with open_book(source) as book:
        names = _chosen(book.sheets, conventions.sheet, source.path)
        grids = {name: _grid(book, name) for name in names}
    return [
        _open_sheet(grid, name, source.path, conventions)
        for name, grid in grids.items()
        if not grid.is_empty()
    ]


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


def _open_sheet(grid: pl.DataFrame, name: str, path: str, conventions: Conventions) -> Cells:
    # Titles are at the top and footnotes at the bottom, so only those rows are looked at singly.
    head, rest = grid.head(_EDGE_ROWS), grid.slice(_EDGE_ROWS)
    middle, tail = rest.head(-_EDGE_ROWS), rest.tail(_EDGE_ROWS)
    layout = find_layout(_rows(head), path, "row", conventions)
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


def _grid(book: Book, name: str) -> pl.DataFrame:
    """The rows that hold anything, as text after their `row`."""
    text, floats = book.text(name), book.floats(name)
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
