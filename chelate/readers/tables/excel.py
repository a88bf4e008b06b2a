"""Opens a workbook with fastexcel, which reads Excel's error cells as empty, and trusts sizes."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from xml.parsers import expat

import fastexcel
import polars as pl

from chelate.errors import CorruptInput, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.archive import DAMAGE
from chelate.readers.source import Input
from chelate.readers.tables.cells import MOST_CELLS, refuse_if_large

_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^<>]*\bt=)"e"')
_FAR_CELL = re.compile(rb'[":](?=[A-Z]{3}\d|[A-Z]{1,2}\d{6})([A-Z]{1,3})(\d{1,12})\d*"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,12})\d*"[^<>]*(?<!/)>')
_STRING_COUNT = re.compile(rb'uniqueCount="(\d{1,20})"')
_HEAD_BYTES = 1 << 16
_XLS_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!"}
# The records BoolErr and Formula, as far as the error's code and the byte that says it is one.
_XLS_CONSTANT = re.compile(rb"\x05\x02\x08\x00.{6}(?P<code>.)(?P<kind>\x01)", re.DOTALL)
_XLS_FORMULA = re.compile(rb"\x06\x00.{8}(?P<kind>\x02).(?P<code>.)...\xff\xff", re.DOTALL)


class Book:
    def __init__(self, source: Input) -> None:
        zipped = zipfile.is_zipfile(source.file)
        content = _mended_archive(source) if zipped else source.file.read_bytes()
        self._reader = fastexcel.read_excel(content)
        self._twins = {} if zipped else _with_errors_as_truths(content)
        self.sheets = self._reader.sheet_names

    def text(self, sheet: str) -> pl.DataFrame:
        """Every cell from A1 on. A number is rounded to nine decimals."""
        cells = _load(self._reader, sheet, "string")
        for error, twin in self._twins.items():
            marked = _load(fastexcel.read_excel(twin), sheet, "string")
            cells = cells.with_columns(
                pl.col(other.name).fill_null(pl.when(other.is_not_null()).then(pl.lit(error)))
                for other in marked
            )
        return cells

    def floats(self, sheet: str) -> pl.DataFrame:
        return _load(self._reader, sheet, "float")


@contextmanager
def open_book(source: Input) -> Iterator[Book]:
    """A sheet that fails to load inside the block is a `CorruptInput` too."""
    try:
        yield Book(source)
    except (fastexcel.FastExcelError, expat.ExpatError, *DAMAGE) as problem:
        raise _explained(source, problem) from None
    except BaseException as problem:
        if type(problem).__name__ != "PanicException":  # Rust's, which cannot be imported.
            raise
        raise _explained(source, problem) from None


def _explained(source: Input, problem: BaseException) -> CorruptInput | Unverifiable:
    at = Place(source.path)
    if "EncryptedPackage".encode("utf-16-le") in source.file.read_bytes():
        return Unverifiable("the workbook has a password", at, hint="Save a copy without one.")
    reason = str(problem).partition("\n")[0]
    hint = "Save it again from the spreadsheet program."
    return CorruptInput(f"this is not a readable workbook: {reason}", at, hint=hint)


def _load(reader: fastexcel.ExcelReader, sheet: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _mended_archive(source: Input) -> bytes:
    """The file, with its error cells marked as text."""
    with zipfile.ZipFile(source.file) as archive:
        refuse_if_large(source, sum(member.file_size for member in archive.infolist()))
        names, errors = dict.fromkeys(archive.namelist()), False
        for name in names:
            if "worksheets/" in name:
                sheet = archive.read(name)
                _refuse_if_sprawling(sheet, source.path)
                errors = errors or b't="e"' in sheet
            elif name == "content.xml":  # fastexcel waits for ever for a tag that never closes.
                with archive.open(name) as content:
                    expat.ParserCreate().ParseFile(content)
            elif name.endswith("sharedStrings.xml"):
                with archive.open(name) as strings:
                    stated = _STRING_COUNT.search(strings.read(_HEAD_BYTES))
                if stated and int(stated[1]) > MOST_CELLS:
                    raise ValueError("its count of strings is wrong")
        if not errors:
            return source.file.read_bytes()
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
            for name in names:
                copy.writestr(name, _ERROR_CELL.sub(rb'\1"str"', archive.read(name)))
    return stream.getvalue()


def _refuse_if_sprawling(sheet: bytes, path: str) -> None:
    """Memory is taken for every cell up to the farthest, and a lack of it ends the process.

    The sheet's start states its extent, but that counts cells which are only formatted.
    """
    if _area(_FAR_CELL.findall(sheet, 0, _HEAD_BYTES)) <= MOST_CELLS:
        return
    if (area := _area(_FILLED_CELL.findall(sheet))) > MOST_CELLS:
        raise Unverifiable(
            f"a sheet spans {area:,} cells, and the limit is {MOST_CELLS:,}",
            Place(path),
            hint="Press Ctrl+End to find a stray cell far from the table, and delete it.",
            rule="limit",
        )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    columns = (reduce(lambda n, letter: 26 * n + letter - 64, name, 0) for name in dict(cells))
    return max(columns, default=0) * max((int(row) for _, row in cells), default=0)


def _with_errors_as_truths(content: bytes) -> dict[str, bytes]:
    """For each error in an .xls file, a copy in which its cells hold a truth value.

    That changes one byte of a record, so every offset holds. A cell that is empty in the file
    and not in the copy shows that error.
    """
    copies: dict[str, bytearray] = {}
    for pattern, truth in ((_XLS_CONSTANT, 0), (_XLS_FORMULA, 1)):
        for record in pattern.finditer(content):
            if error := _XLS_ERRORS.get(ord(record["code"])):
                if error not in copies:
                    copies[error] = bytearray(content)
                copies[error][record.start("kind")] = truth
    return {error: bytes(copy) for error, copy in copies.items()}
