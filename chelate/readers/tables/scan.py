"""A table of any size, read in batches."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import polars as pl
from polars.io.plugins import register_io_source

from chelate.errors import Unverifiable
from chelate.gates.finding import Place
from chelate.readers.kinds import is_workbook
from chelate.readers.source import Input
from chelate.readers.tables.cells import Block, Cells, Conventions, Remark, place
from chelate.readers.tables.delimited import open_delimited
from chelate.readers.tables.records import open_json, open_parquet
from chelate.readers.tables.spellings import FAILED_FORMULA, Doubt, decimal_mark, spellings
from chelate.readers.tables.typist import Typist
from chelate.readers.tables.workbook import open_workbook

T = TypeVar("T")

_MOST_REMARKS = 20
_MOST_NOTES = 200
_EARLY_BLOCKS = 4
_AHEAD = 2


@dataclass(frozen=True)
class Places:
    """Where consecutive rows of a table are in its file."""

    path: str
    unit: str
    numbers: range | pl.Series
    offset: int
    """How many rows of data come before these."""

    def __call__(self, index: int, column: str | None = None) -> Place:
        """The line of the row at `index` and which row of data it is, or its row in a sheet."""
        at = place(self.path, self.unit, self.numbers[index], column)
        return at if at.row else replace(at, row=self.offset + index + 1)


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table."""

    frame: pl.DataFrame
    """The values, each column with its type. A missing value is null."""
    text: pl.DataFrame
    """The same cells as the file has them."""
    place: Places


class Scan:
    """One table of a file. `remarks`, `notes` and `counts` are complete once `map` returns."""

    def __init__(self, path: str, cells: Cells, conventions: Conventions) -> None:
        self.path = path
        self.layout = dict(cells.layout)
        self.remarks: list[Remark] = []
        """The first few of each rule."""
        self.counts: dict[str, int] = {}
        """How many remarks of each rule there were in all."""
        self.notes: dict[int, str] = {}
        self._cells = cells
        self._conventions = conventions
        self._typist: Typist | None = None

    def names(self) -> list[str]:
        """The columns' names, from the start of the file alone."""
        return next(self._cells.blocks()).frame.columns

    def map(self, visit: Callable[[Batch], T]) -> list[T]:
        """What `visit` makes of each batch; there is at least one.

        Types come from the first rows. If a later row overturns one, the pass starts again,
        so `visit` must keep no state.
        """
        while True:
            results: list[T] = []
            sound, revisions = True, 0
            for number, batch in enumerate(self._batches()):
                before, revisions = revisions, self._typist.revisions if self._typist else 0
                sound = sound and (number == 0 or revisions == before)
                if sound:
                    results.append(visit(batch))
                elif number < _EARLY_BLOCKS:  # Later on, it pays to learn the other types first.
                    break
            if sound:
                return results

    def lazy(self) -> pl.LazyFrame:
        """The typed rows as a query, which reads the file again when it is collected."""
        schema = self.map(lambda batch: batch.frame.schema)[0]

        def frames(
            columns: list[str] | None, keep: pl.Expr | None, rows: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            for batch in self._batches():
                if rows is not None and batch.place.offset >= rows:
                    return
                frame = batch.frame if rows is None else batch.frame.head(rows - batch.place.offset)
                frame = frame if keep is None else frame.filter(keep)
                yield frame if columns is None else frame[columns]

        return register_io_source(frames, schema=schema)

    def _batches(self) -> Iterator[Batch]:
        self.remarks, self.counts, self.notes = [], {}, {}
        offset, voiced = 0, set[tuple[str, Doubt]]()
        for block in _read_ahead(self._cells.blocks()):
            block.frame.columns = list(map(_selectable, block.frame.columns))
            for remark in block.remarks:
                self._remark(remark)
            if len(self.notes) < _MOST_NOTES:
                self.notes |= dict(list(block.notes.items())[:_MOST_NOTES])
            frame = block.frame if self._cells.typed else self._type(block)
            places = Places(self.path, self._cells.unit, block.numbers, offset)
            batch = Batch(frame, block.frame, places)
            self._voice_doubts(batch, voiced)
            yield batch
            offset += frame.height

    def _remark(self, remark: Remark) -> None:
        self.counts[remark.rule] = self.counts.get(remark.rule, 0) + 1
        # There is at most one for each column, and a skill must know of every ambiguous one.
        if self.counts[remark.rule] <= _MOST_REMARKS or remark.rule == "ambiguous":
            self.remarks.append(remark)

    def _type(self, block: Block) -> pl.DataFrame:
        if self._typist is None:
            delimited = "delimiter" in self.layout
            decimal = self._conventions.decimal or (
                decimal_mark(block.frame) if delimited else None
            )
            if delimited:
                self.layout["decimal"] = decimal or "."
            semicolons = self.layout.get("delimiter") == ";"
            self._typist = Typist(spellings(decimal, semicolons, self._conventions.dates))
        typist = self._typist
        frame = typist.type(block.frame)
        empty = list(filter(typist.is_empty, self._cells.unnamed))
        return frame.drop(empty) if empty else frame

    def _voice_doubts(self, batch: Batch, voiced: set[tuple[str, Doubt]]) -> None:
        """Each doubt once for each column."""
        if self._typist is None:
            return
        for values in batch.frame:
            name, cells = values.name, batch.text[values.name]
            unread = FAILED_FORMULA if values.count() < cells.count() else None
            for doubt in (self._typist.spelling(name).doubt, unread):
                if doubt is None or (name, doubt) in voiced:
                    continue
                for index in cells.str.contains(doubt.sign).arg_true()[:1]:
                    voiced.add((name, doubt))
                    message, at = (
                        doubt.message.format(cells[index].strip()),
                        batch.place(index, name),
                    )
                    self._remark(Remark(doubt.severity, doubt.rule, message, at, doubt.hint))


def _selectable(name: str) -> str:
    """Polars would take these names for patterns, and would make one up for a column without."""
    name = name or "(unnamed)"
    return f"({name})" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Reads the next blocks while this one is worked on, which keeps a second core busy."""
    yield next(blocks)  # Most tables have no other, and need no thread.
    block = next(blocks, None)
    with ThreadPoolExecutor(1) as reader:
        following = deque[Future[Block | None]]()
        while block is not None:
            while len(following) < _AHEAD:
                following.append(reader.submit(next, blocks, None))
            yield block
            block = following.popleft().result()


def scan_tables(source: Input, conventions: Conventions) -> list[Scan]:
    """The file's table, or one for each sheet that holds anything."""
    if is_workbook(source.file):
        tables = open_workbook(source, conventions)
    elif source.suffix == ".parquet":
        tables = open_parquet(source)
    elif source.suffix in (".json", ".jsonl", ".ndjson"):
        tables = open_json(source)
    else:
        tables = open_delimited(source, conventions)
    if not tables:
        what = "the file" if conventions.sheet is None else "the sheet"
        raise Unverifiable(f"{what} is empty", Place(source.path), rule="empty")
    return [Scan(source.path, cells, conventions) for cells in tables]
