"""Tables that PASCO's software and phyphox export, with headers such as `Angle (rad) Run #2`."""

import re
from collections import defaultdict

import numpy as np

from chelate.readers.kinds import RUN_LABEL
from chelate.readers.tables import Table
from chelate.skill import Result

from .series import TIME, Floats, Series

_HEADER = re.compile(r"(?P<name>.*?)(?: ?[(（](?P<unit>(?:[^()]|\([^()]*\))*)[)）])?", re.S)
_CLOCKS = {"time", "t", "zeit", "tiempo", "temps", "tijd", "时间"}
_SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "μs": 1e-6, "min": 60.0, "h": 3600.0, "hr": 3600.0}


def _parts(header: str) -> tuple[int, str, str]:
    """Its run, measurement and unit."""
    label = RUN_LABEL.search(header)
    parts = _HEADER.fullmatch(RUN_LABEL.sub("", header).strip(" :")[:200])
    assert parts
    return int(label["number"]) if label else 1, parts["name"], parts["unit"] or ""


def _is_clock(name: str, unit: str) -> bool:
    return name.lower() in _CLOCKS and unit.lower() in _SECONDS


def has_clock(headers: list[str]) -> bool:
    """Whether a table of unknown origin is a recording."""
    return any(_is_clock(*_parts(header)[1:]) for header in headers)


def read_export(table: Table, result: Result) -> list[Series]:
    runs: dict[int, list[tuple[str, str, Floats]]] = defaultdict(list)
    for column in table.frame:
        run, name, unit = _parts(column.name)
        # Wall-clock times and typed remarks have no unit, and are not measurements.
        if not unit and not column.dtype.is_numeric():
            continue
        with result.reading(table.path):
            values = table.numeric(column.name).fill_null(np.nan).to_numpy()
            runs[run].append((name, unit, values))
    return [series for run, columns in runs.items() for series in _run(run, columns)]


def _run(run: int, columns: list[tuple[str, str, Floats]]) -> list[Series]:
    """A measurement goes by the nearest clock on its left, since sensors can differ in rate."""
    clocks = {
        index: values * _SECONDS[unit.lower()]
        for index, (name, unit, values) in enumerate(columns)
        if _is_clock(name, unit)
    }
    times = next(iter(clocks.values()), np.full(len(columns[0][2]), np.nan))
    found: dict[str, Series] = {}
    for index, (name, unit, values) in enumerate(columns):
        if index in clocks:
            times = clocks[index]
            name, unit, values = TIME, "s", times
        elif name in found:
            name = f"{name} {index + 1}"
        if (known := np.isfinite(values)).any():
            found.setdefault(name, Series(run, name, unit, times[known], values[known]))
    return list(found.values())
