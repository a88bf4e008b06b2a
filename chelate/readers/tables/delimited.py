"""CSV, TSV and instruments' text files, in blocks, so that memory does not grow with the file."""

import io
import unicodedata
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import polars as pl

from chelate.errors import CorruptInput, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.dialect import NO_DELIMITER, SPACES, find_delimiter, split
from chelate.readers.source import Input
from chelate.readers.tables.cells import Block, Cells
from chelate.readers.tables.layout import Layout, find_layout
from chelate.readers.text import decode

HEAD_BYTES = 32 * 1024
BLOCK_BYTES = 8 * 1024**2
_HEAD_LINES = 400
_LONGEST_LINE = 64 * 1024**2
_LINES_IN_A_CELL = 2000


def open_delimited(source: Input, header: int | None) -> list[Cells]:
    encoding = _encoding(source)
    with closing(_chunks(source, encoding)) as chunks:
        head = _lines(next(chunks)[0])[:_HEAD_LINES]
    delimiter = find_delimiter(head)
    rows = list(split(head, delimiter))
    if not rows:
        return []
    layout = find_layout(rows, source.path, "line", header)

    def blocks() -> Iterator[Block]:
        line = 1
        for chunk, last in _chunks(source, encoding):
            middle = line > 1 and not last
            block = _regular_block(chunk, line, delimiter, layout) if middle else None
            if block is None:
                rows = list(split(_lines(chunk), delimiter, line))
                block = layout.block(rows, first=line == 1, last=last)
            yield block
            line += _count(chunk, "\n")

    about = {
        "encoding": encoding,
        "delimiter": None if delimiter == NO_DELIMITER else delimiter,
        "header_row": layout.header.number if layout.header else None,
    }
    return [Cells(blocks, "line", about, frozenset(layout.unnamed))]


def _encoding(source: Input) -> str:
    with source.file.open("rb") as file:
        sample = file.read(4 * HEAD_BYTES)
    if len(sample) == 4 * HEAD_BYTES and b"\0" not in sample:
        sample = sample[: sample.rfind(b"\n") + 1] or sample  # Not in the middle of a character.
    return decode(sample, source.path)[1]


def _chunks(source: Input, encoding: str) -> Iterator[tuple[bytes, bool]]:
    """Whole rows as UTF-8, and whether they are the last."""
    size = source.file.stat().st_size
    with source.file.open(encoding=encoding, errors="surrogateescape") as file:
        try:
            text = file.read(HEAD_BYTES).removeprefix("\ufeff")
            while text.count("\n") < _HEAD_LINES and len(text) < BLOCK_BYTES // 8:
                if not (more := file.read(len(text) + 1)):
                    break
                text += more
            while True:
                chunk = _whole_rows(text, file, source.path)
                # Chunks shrink towards the end, since the last is looked at row by row.
                remaining = size - file.buffer.tell()
                if remaining < HEAD_BYTES:
                    yield chunk + _as_utf8(file.read(), source.path), True
                    return
                yield chunk, False
                text = file.read(min(BLOCK_BYTES, remaining // 2))
        except UnicodeError:
            raise CorruptInput(
                f"it starts as {encoding} text, but does not go on so",
                Place(source.path),
                hint="See if the file was cut short, and save it as UTF-8.",
            ) from None


def _whole_rows(text: str, file: io.TextIOBase, path: str) -> bytes:
    """Read on to the end of the line, and of any quoted cell that is open there."""
    rest = file.readline(_LONGEST_LINE)
    if len(rest) == _LONGEST_LINE:
        raise Unverifiable("a line is longer than 64 MB", Place(path), rule="limit")
    parts = [_as_utf8(text + rest, path)]
    quotes = _count(parts[0], '"')
    while quotes % 2 and len(parts) < _LINES_IN_A_CELL:
        parts.append(_as_utf8(file.readline(_LONGEST_LINE), path))
        quotes += parts[-1].count(b'"')
    return b"".join(parts)


def _as_utf8(text: str, path: str) -> bytes:
    if "\0" in text:
        raise CorruptInput(
            "it holds NUL bytes, so it is damaged or is not a text file",
            Place(path),
            hint="Export the table again.",
        )
    try:
        return unicodedata.normalize("NFC", text).encode()
    except UnicodeEncodeError:
        # The start of the file was plain ASCII, which says nothing of its encoding.
        return decode(text.encode(errors="surrogateescape"), path)[0].encode()


def _lines(chunk: bytes) -> list[str]:
    return list(io.StringIO(chunk.decode(), newline="\n"))


def _count(chunk: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    if character.encode() not in chunk:
        return 0
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))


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
        surplus -= _within_cells(frame, delimiter).sum()
        if _count(chunk, "\n") > frame.height:
            numbers = line + (_within_cells(frame, "\n") + 1).cum_sum().shift(fill_value=0)
    if surplus or frame.is_empty():
        return None
    opening = pl.first()
    heading = layout.header.cells[0] if layout.header else None
    bare = pl.all_horizontal(pl.nth(range(1, frame.width)).is_null()) if frame.width > 1 else True
    unusual = (opening.is_null() | opening.str.starts_with("#")) & bare | (opening == heading)
    return None if frame.select(unusual.any()).item() else Block(frame, numbers)


def _within_cells(frame: pl.DataFrame, character: str) -> pl.Series:
    counts = pl.all().str.count_matches(character, literal=True)
    return frame.select(pl.sum_horizontal(counts).cast(pl.Int64)).to_series()
