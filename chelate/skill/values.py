"""The numbers in a JSON file or a table, and the `file#key` syntax that names one."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from itertools import islice
from typing import Any

from chelate.readers.tables import Table, read_table
from chelate.readers.text import read_text
from chelate.skill import CorruptInput, Input, Place, Unverifiable
from chelate.skill.brevity import some_of

LARGEST_BYTES = 50 << 20
_INDEX = re.compile(r"\[(-?\d{1,9})\]")
_FILTER = re.compile(r"\[([^=\]]+)=([^\]]*)\]")


class NoValue(Exception):
    """A key names no number."""


class _Ambiguous(str):
    """A cell such as `1.234` between semicolons, which could be either of two numbers."""


def load(source: Input) -> Any:
    """A table loads as a list with one object for each row."""
    if source.file.stat().st_size > LARGEST_BYTES:
        message = f"it is larger than {LARGEST_BYTES >> 20} MB"
        hint = "Have the step write its results to a file of their own."
        raise Unverifiable(message, Place(source.path), hint=hint, rule="limit")
    if source.suffix != ".json":
        return _rows(read_table(source, totals=True))
    try:
        return json.loads(read_text(source.file, source.path), parse_float=Decimal)
    except (ValueError, RecursionError) as problem:
        at = Place(source.path, getattr(problem, "lineno", None))
        raise CorruptInput(f"this is not valid JSON: {problem}", at) from None


def _rows(table: Table) -> list[dict[str, Any]]:
    rows = table.frame.to_dicts()
    for name in filter(table.ambiguity, table.frame.columns):
        for row in rows:
            if row[name] and not row[name].lstrip("+-").isdecimal():
                row[name] = _Ambiguous(row[name])
    return rows


def look_up(node: Any, key: str) -> Decimal:
    rest = key
    while rest:
        node, rest = _step(node, rest)
        rest = rest.removeprefix(".")
    if isinstance(node, list) and len(node) == 1:  # R writes each number as a list of one.
        (node,) = node
    if isinstance(node, _Ambiguous):
        raise NoValue(f'it holds "{node}", and the table does not show which mark is decimal')
    if (number := _number(node)) is None:
        raise NoValue(f"it holds {json.dumps(node, default=str)[:60]}, which is not a number")
    return number


def numbers_in(node: Any, key: str = "", depth: int = 20) -> Iterator[tuple[str, Decimal]]:
    """Every number, with a key for it."""
    if isinstance(node, dict) and depth:
        for name, child in node.items():
            yield from numbers_in(child, f"{key}.{name}" if key else name, depth - 1)
    elif isinstance(node, list) and depth:
        names = [_row_name(row) for row in node]
        named = all(isinstance(n, str) and n for n in names) and len(set(names)) == len(names)
        for index, (name, child) in enumerate(zip(names, node, strict=True)):
            step = f"{key}.{name}".removeprefix(".") if named else f"{key}[{index}]"
            yield from numbers_in(child, step, depth - 1)
    elif (number := _number(node)) is not None:
        yield key, number


def _step(node: Any, key: str) -> tuple[Any, str]:
    """The child that the start of `key` names, and the rest of `key`."""
    if isinstance(node, dict):
        if (name := _leading(key, list(node))) is None:
            raise _absent(key, list(node))
        return node[name], key[len(name) :]
    if not isinstance(node, list):
        raise NoValue(f"there is nothing inside it to be called {key}")
    if index := _INDEX.match(key):
        if not -len(node) <= int(index[1]) < len(node):
            raise NoValue(f"there is no {index[0]} in a list of {len(node)}, counted from 0")
        return node[int(index[1])], key[index.end() :]
    rows = [row for row in node if isinstance(row, dict)]
    if where := _FILTER.match(key):
        rows = [row for row in rows if _same(row.get(where[1].strip()), where[2].strip())]
        rest = key[where.end() :]
        return (rows if _FILTER.match(rest) else _only(rows, where[0])), rest
    names = [str(_row_name(row)) for row in rows]
    if name := _leading(key, names):
        row = _only([row for row, own in zip(rows, names, strict=True) if own == name], name)
        # In a table of names and values, the row's name is enough.
        return ([*row.values()][1] if key == name and len(row) == 2 else row), key[len(name) :]
    if len(rows) == 1:
        return rows[0], key
    raise _absent(key, names)


def _leading(key: str, names: list[str]) -> str | None:
    """The longest name that `key` starts with, since a name may hold dots, as R's `p.value`."""
    fitting = (n for n in names if n and (key == n or key.startswith((f"{n}.", f"{n}["))))
    return max(fitting, key=len, default=None)


def _absent(key: str, names: list[str]) -> NoValue:
    near = get_close_matches(key, list(islice(names, 1000)), n=1)
    known = f"did you mean {near[0]}?" if near else f"it has {some_of(names) or 'no names'}"
    return NoValue(f"there is no {key}; {known}")


def _only(rows: list[dict[str, Any]], selector: str) -> dict[str, Any]:
    if len(rows) != 1:
        raise NoValue(f"{selector} selects {len(rows)} rows, not one")
    return rows[0]


def _row_name(row: Any) -> Any:
    return next(iter(row.values()), None) if isinstance(row, dict) else None


def _same(cell: Any, wanted: str) -> bool:
    number = _number(cell)
    return number == _number(wanted) if number is not None else str(cell) == wanted


def _number(value: Any) -> Decimal | None:
    if not isinstance(value, int | float | Decimal | str) or isinstance(value, _Ambiguous):
        return None
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
