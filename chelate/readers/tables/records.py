"""JSON, JSON lines and Parquet: the formats that name their own columns."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import polars as pl
import polars.selectors as cs

from chelate.errors import CorruptInput, Unverifiable
from chelate.gates.finding import Place
from chelate.readers.source import Input
from chelate.readers.tables.cells import MOST_CELLS, Block, Cells, Remark, refuse_if_large
from chelate.readers.text import read_text

_BATCH_ROWS = 200_000


def open_parquet(source: Input) -> list[Cells]:
    def blocks() -> Iterator[Block]:
        try:
            lazy = pl.scan_parquet(source.file, glob=False, hive_partitioning=False).with_columns(
                (cs.float() | cs.decimal()).cast(pl.Float64).fill_nan(None),
                (cs.categorical() | cs.enum()).cast(pl.String),
            )
            start = 1
            for frame in lazy.collect_batches(chunk_size=_BATCH_ROWS):
                yield Block(frame, range(start, start + frame.height))
                start += frame.height
            if start == 1:
                yield Block(lazy.collect(), range(0))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise CorruptInput(
                "this is not a readable Parquet file",
                Place(source.path),
                hint="See if the file was cut short, and write it again.",
            ) from None

    return [Cells(blocks, "row", typed=True)]


def open_json(source: Input) -> list[Cells]:
    refuse_if_large(source, source.file.stat().st_size)
    text = read_text(source.file, source.path)
    if not text.strip():
        return []
    try:
        if source.suffix != ".json":
            return _json_lines(text, source.path)
        try:
            records = _records(json.loads(text), source.path)
        except json.JSONDecodeError as problem:
            if problem.msg == "Extra data":
                return _json_lines(text, source.path)
            at = Place(source.path, line=problem.lineno)
            raise CorruptInput(f"this is not valid JSON: {problem.msg}", at) from None
        return _cells(records, range(1, len(records) + 1), "row", source.path, [])
    except (RecursionError, ValueError):
        message = "it is nested too deeply, or has a number of thousands of digits"
        raise Unverifiable(message, Place(source.path), rule="limit") from None


def _json_lines(text: str, path: str) -> list[Cells]:
    records, numbers, remarks = [], [], []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            records.append(json.loads(line))
            numbers.append(number)
        except json.JSONDecodeError as problem:
            message = f"this line is not valid JSON: {problem.msg}"
            remarks.append(Remark("error", "unreadable-row", message, Place(path, line=number)))
    return _cells(records, numbers, "line", path, remarks)


def _records(value: Any, path: str) -> list[Any]:
    """The rows of a list, of an object of columns, or of the one list within an object."""
    if isinstance(value, list):
        return value
    members = list(value.values()) if isinstance(value, dict) else []
    lists = [member for member in members if isinstance(member, list)]
    if len(lists) > 1 and isinstance(value.get("columns"), list) and "data" in value:
        names, rows = list(map(str, value["columns"])), value["data"]
        if isinstance(rows, list) and all(
            isinstance(r, list) and len(r) == len(names) for r in rows
        ):
            return [dict(zip(names, row, strict=True)) for row in rows]
    nested = [rows for rows in lists if rows and isinstance(rows[0], dict)]
    if len(nested) == 1:
        return nested[0]
    if lists == members and not nested and len({len(column) for column in lists}) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    if members and all(isinstance(member, dict) for member in members):
        if all(key.isdigit() for key in members[0]):  # What pandas writes unless told otherwise.
            keys = dict.fromkeys(key for member in members for key in member)
            return [{name: column.get(key) for name, column in value.items()} for key in keys]
        return [{"key": key, **member} for key, member in value.items()]
    raise Unverifiable(
        "this JSON is not one table",
        Place(path),
        hint="Write a list of objects, or an object of lists of one length.",
        rule="not-a-table",
    )


def _cells(
    records: list[Any],
    numbers: Sequence[int],
    unit: Literal["line", "row"],
    path: str,
    remarks: list[Remark],
) -> list[Cells]:
    rows = [dict(_flatten(record)) for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    if len(names) * len(rows) > MOST_CELLS:
        message = f"its {len(rows):,} records have {len(names):,} different keys"
        raise Unverifiable(message, Place(path), rule="limit")
    frame = pl.DataFrame(
        {n: pl.Series([row.get(n) for row in rows], dtype=pl.String) for n in names}
    )
    block = Block(frame, pl.Series(numbers if names else [], dtype=pl.Int64), remarks)
    return [Cells(lambda: iter([block]), unit)] if names or remarks else []


def _flatten(record: Any, prefix: str = "") -> Iterator[tuple[str, str | None]]:
    if not isinstance(record, dict):
        values = record if isinstance(record, list) else [record]
        record = {f"column_{position}": value for position, value in enumerate(values, 1)}
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is None:
            yield prefix + key, None
        else:
            text = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else str(value)
            # An escape can spell half of a character, which is not text.
            yield prefix + key, text if text.isascii() else text.encode(errors="replace").decode()
