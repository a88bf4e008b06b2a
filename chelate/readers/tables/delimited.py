"""CSV, TSV and instruments' text files, in blocks, so that memory does not grow with the file."""

import io
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl

from chelate.errors import CorruptInput, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.dialect import NO_DELIMITER, SPACES, find_delimiter, split
from chelate.readers.source import Input
from chelate.readers.tables.cells import Block, Cells, Conventions
from chelate.readers.tables.layout import Layout, find_layout
from chelate.readers.text import encoding_of, start_of

HEAD_BYTES = 32 * 1024
BLOCK_BYTES = 16 * 1024**2
_CACHED_BYTES = 256 * 1024
_HEAD_LINES = 400
_LONGEST_LINE = 64 * 1024**2
_LINES_IN_A_CELL = 2000


def open_delimited(source: Input, conventions: Conventions) -> list[Cells]:
    sample = start_of(source.file, 4 * HEAD_BYTES)
    _refuse_stand_in(sample, source.path)
    encoding = encoding_of(sample, source.path)

    def chunks() -> Generator[tuple[bytes, bool], None, None]:
        with _open(source, encoding, sample) as file:
            yield from _chunks(file, source.path)

    with closing(chunks()) as first:
        head = _lines(next(first)[0])[:_HEAD_LINES]
    delimiter = find_delimiter(head)
    rows = list(split(head, delimiter))
    if not rows:
        return []
    layout = find_layout(rows, source.path, "line", conventions, delimiter)

    def blocks() -> Iterator[Block]:
        line = 1
        for chunk, last in chunks():
            middle = line > 1 and not last
            regular = _regular_block(chunk, line, delimiter, layout) if middle else None
            yield regular or layout.block(
                list(split(_lines(chunk), delimiter, line)), first=line == 1, last=last
            )
            if regular and isinstance(regular.numbers, range):
                line = regular.numbers.stop
            else:
                line += _count(chunk, "\n")

    about = {
        "encoding": encoding,
        "delimiter": None if delimiter == NO_DELIMITER else delimiter,
        "header_row": layout.header.number if layout.header else None,
    }
    return [Cells(blocks, "line", about, frozenset(layout.unnamed))]


def _refuse_stand_in(sample: bytes, path: str) -> None:
    """What a failed download leaves would otherwise pass for a table of one or two columns."""
    start = sample[:200].lstrip().lower()
    if start.startswith((b"<!doctype html", b"<html", b"<?xml")):
        hint = "Download the data again, or save it as CSV."
        raise CorruptInput("this is a web page or XML, not a table", Place(path), hint=hint)
    if start.startswith(b"version ") and b"git-lfs" in start and b"\noid " in start:
        hint = "Run `git lfs pull`."
        raise CorruptInput("this is a Git LFS pointer, not the data", Place(path), hint=hint)


@contextmanager
def _open(source: Input, encoding: str, sample: bytes) -> Iterator[IO[bytes]]:
    """The file as UTF-8 whose lines end in LF or CRLF. Most files are that already."""
    if encoding == "utf_8" and sample.count(b"\r") == sample.count(b"\r\n"):
        with source.file.open("rb") as file:
            yield file
        return
    with source.file.open(encoding=encoding) as text, TemporaryFile() as file:
        try:
            while part := text.read(BLOCK_BYTES):
                file.write(part.encode())
        except UnicodeError:
            raise CorruptInput(
                f"it starts as {encoding} text, but does not go on so",
                Place(source.path),
                hint="See if the file was cut short, and save it as UTF-8.",
            ) from None
        yield file


def _chunks(file: IO[bytes], path: str) -> Iterator[tuple[bytes, bool]]:
    """Whole rows, and whether they are the last."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    lines = sum(map(len, islice(iter(lambda: file.readline(HEAD_BYTES), b""), _HEAD_LINES)))
    file.seek(0)
    chunk = _whole_rows(file, max(HEAD_BYTES, min(lines, BLOCK_BYTES // 8)), path)
    chunk = chunk.removeprefix(BOM_UTF8)
    # The last chunk is kept small, since it is looked at row by row.
    while (remaining := size - file.tell()) >= HEAD_BYTES // 2:
        yield _checked(chunk, path), False
        wanted = (
            min(BLOCK_BYTES, remaining - HEAD_BYTES) if remaining > 2 * HEAD_BYTES else remaining
        )
        chunk = _whole_rows(file, wanted, path)
    yield _checked(chunk + file.read(), path), True


def _whole_rows(file: IO[bytes], size: int, path: str) -> bytes:
    """About `size` bytes: on to the end of the line, and of any quoted cell that is open there."""
    start = file.tell()
    file.seek(size, io.SEEK_CUR)
    if (rest := len(file.readline(_LONGEST_LINE))) == _LONGEST_LINE:
        raise Unverifiable("a line is longer than 64 MB", Place(path), rule="limit")
    file.seek(start)
    parts = [file.read(size + rest)]
    quotes = _count(parts[0], '"')
    while quotes % 2 and len(parts) < _LINES_IN_A_CELL:
        parts.append(file.readline(_LONGEST_LINE))
        quotes += parts[-1].count(b'"')
    return b"".join(parts)


def _checked(chunk: bytes, path: str) -> bytes:
    if b"\0" in chunk:
        raise CorruptInput(
            "it holds NUL bytes, so it is damaged or is not a text file",
            Place(path),
            hint="Export the table again.",
        )
    if chunk.isascii():
        return chunk
    try:
        text = chunk.decode()
    except UnicodeDecodeError:
        text = chunk.decode(encoding_of(chunk, path), "replace")  # Its start was plain ASCII.
    return unicodedata.normalize("NFC", text).encode()


def _lines(chunk: bytes) -> list[str]:
    """Only LF counts as a line's end, here and in the line numbers. DOS ends a file with ^Z."""
    text = chunk.decode().removesuffix("\x1a").replace("\r\n", "\n").replace("\r", " ")
    return list(io.StringIO(text, newline="\n"))


def _count(chunk: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    if character.encode() not in chunk:
        return 0
    codes = np.frombuffer(chunk, np.uint8)
    parts = (codes[at : at + _CACHED_BYTES] for at in range(0, len(codes), _CACHED_BYTES))
    return int(sum(np.count_nonzero(part == ord(character)) for part in parts))


def _regular_block(chunk: bytes, line: int, delimiter: str, layout: Layout) -> Block | None:
    """The chunk through polars, or None if it has a row that needs a closer look.

    Polars refuses a long row, but pads a short one. Counting the delimiters shows that.
    """
    if delimiter == SPACES or f'{delimiter} "'.encode() in chunk[:HEAD_BYTES]:
        return None
    schema = dict.fromkeys(layout.names, pl.String)
    quoted = b'"' in chunk
    try:
        frame = pl.read_csv(
            chunk,
            has_header=False,
            separator=delimiter,
            schema=schema,
            null_values=[""] if quoted else None,
        )
    except pl.exceptions.PolarsError:
        return None
    numbers: range | pl.Series = range(line, line + frame.height)
    surplus = _count(chunk, delimiter) - frame.height * (frame.width - 1)
    if quoted:
        surplus -= int(_within_cells(frame, delimiter).sum())
        if _count(chunk, "\n") > frame.height:
            numbers = line + (_within_cells(frame, "\n") + 1).cum_sum().shift(fill_value=0)
    if surplus or frame.is_empty():
        return None
    opening = pl.first()
    heading = layout.header.cells[0] if layout.header else ""
    bare = pl.all_horizontal(pl.nth(range(1, frame.width)).is_null()) if frame.width > 1 else True
    unusual = (opening.is_null() | opening.str.starts_with("#")) & bare | (opening == heading)
    return None if frame.select(unusual.any()).item() else Block(frame, numbers)


def _within_cells(frame: pl.DataFrame, character: str) -> pl.Series:
    counts = pl.all().str.count_matches(character, literal=True)
    return frame.select(pl.sum_horizontal(counts).cast(pl.Int64)).to_series()
