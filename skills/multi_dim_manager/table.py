"""A round's points with their metrics, as one table."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from chelate.skill import Input, InputError
from chelate.skill.markdown import markdown_table
from chelate.skill.values import NoValue, load, look_up, numbers_in

MOST_METRICS = 50
_ONE_NUMBER = re.compile(rb"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*")
_MOST_ROWS_SHOWN = 100


class Point(BaseModel):
    id: str
    parameters: dict[str, Any]
    status: Literal["PASS", "UNVERIFIED", "FAIL"]
    reason: str = ""
    cached: bool = False
    folder: str
    """Where its products are, or those of the shared step that failed it."""
    outputs: dict[str, str] = {}
    """By workspace path, where each is in the round's folder."""
    metrics: dict[str, int | float] = {}


class Table(BaseModel):
    """`points.json`."""

    format: Literal[1] = 1
    flow_run_id: str
    metrics: list[str] = []
    points: list[Point]

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(name for point in self.points for name in point.parameters))

    def measure(self, folder: Path) -> None:
        """Read each point's metrics. Those of a point that failed are not to be believed."""
        outputs = {p.id: _Outputs(folder, p) for p in self.points if p.status != "FAIL"}
        wanted = self.metrics
        if not wanted:
            found = dict.fromkeys(name for each in outputs.values() for name in each.numbers())
            wanted = [name for name in found if not self._is_echo(name, outputs)][:MOST_METRICS]
        columns = self._columns(wanted)
        for point in (point for point in self.points if point.id in outputs):
            for name, column in columns.items():
                try:
                    point.metrics[column] = _plain(outputs[point.id].value(name))
                except (NoValue, InputError) as problem:
                    if point.status == "PASS":
                        point.status, point.reason = "UNVERIFIED", f"{name}: {problem}"
        self.metrics = list(columns.values())

    def write_csv(self, file: Path) -> None:
        with file.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(map(_inert, row) for row in self._rows())

    def markdown(self) -> str:
        head, *rows = self._rows()
        more = "\ntable.csv has the rest.\n" if rows[_MOST_ROWS_SHOWN:] else ""
        return f"{markdown_table(head, rows[:_MOST_ROWS_SHOWN])}\n{more}"

    def _rows(self) -> Iterator[list[Any]]:
        parameters = self.parameters
        yield ["point", *parameters, *self.metrics, "status", "reason"]
        for point in self.points:
            values = [point.parameters.get(name, "") for name in parameters]
            values = [json.dumps(v) if isinstance(v, bool | list | dict) else v for v in values]
            metrics = [point.metrics.get(name, "") for name in self.metrics]
            yield [point.id, *values, *metrics, point.status, point.reason]

    def _is_echo(self, name: str, outputs: dict[str, "_Outputs"]) -> bool:
        """Steps often write their parameters beside their results."""
        key = name.partition("#")[2]
        with suppress(NoValue, InputError):
            return all(
                any(
                    known.rpartition(".")[2] == key and value == _plain(outputs[p.id].value(name))
                    for known, value in p.parameters.items()
                )
                for p in self.points
                if p.id in outputs
            )
        return False

    def _columns(self, names: list[str]) -> dict[str, str]:
        """A column is headed by the key alone, unless that would be ambiguous."""
        short = {name: name.partition("#")[2] or name for name in names}
        uses = Counter([*short.values(), *self.parameters, "point", "status", "reason"])
        full = {name: name if "#" in name else f"#{name}" for name in names}
        return {name: key if uses[key] == 1 else full[name] for name, key in short.items()}


class _Outputs:
    def __init__(self, folder: Path, point: Point) -> None:
        self._files = {path: folder / name for path, name in point.outputs.items()}
        self._loaded: dict[str, Any] = {}

    def numbers(self) -> Iterator[str]:
        """Those that stand alone. A list of them is a series, not a metric."""
        for path, file in self._files.items():
            if path.lower().endswith(".json") or _lone_number(file) is not None:
                with suppress(InputError):
                    keys = [key for key, _ in numbers_in(self._load(path))]
                    series = {key.partition("[")[0] for key in keys if "[1]" in key}
                    # R writes each number as a list of one.
                    keys = [
                        k.removesuffix("[0]") for k in keys if k.partition("[")[0] not in series
                    ]
                    yield from (f"{path}#{key}".removesuffix("#") for key in keys)

    def value(self, name: str) -> Decimal:
        path, _, key = name.partition("#")
        if path in self._files:
            return look_up(self._load(path), key)
        holders = [full for full in self.numbers() if full.partition("#")[2] == name]
        if len(holders) != 1:
            raise NoValue("it is in none of the point's outputs, or in several: write file#key")
        return self.value(holders[0])

    def _load(self, path: str) -> Any:
        if path not in self._loaded:
            number = _lone_number(self._files[path])
            self._loaded[path] = load(Input.of(self._files[path])) if number is None else number
        return self._loaded[path]


def _lone_number(file: Path) -> Decimal | None:
    found = _ONE_NUMBER.fullmatch(file.read_bytes()) if file.stat().st_size < 100 else None
    return Decimal(found[1].decode()) if found else None


def _plain(number: Decimal) -> int | float:
    return int(number) if number.as_tuple().exponent == 0 else float(number)


def _inert(cell: object) -> object:
    """A spreadsheet would take such text for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
