"""Profiling a large CSV beside pandas' `read_csv` and `describe`, and then many small tables.

    python benchmarks/tables.py [MEGABYTES] [SMALL_TABLES]

For the large file each side is a new process, so its imports count and its peak memory is its own.
"""

import json
import math
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from harness import Side, command, compare, spread

from chelate.testing import try_skill

OURS = """
from chelate.testing import try_skill
(data,) = try_skill("data-profiler", [file], file.parent / "profile").result.data.values()
rows, means = data["rows"], [c["mean"] for c in data["columns"] if c["mean"] is not None]
"""
PANDAS = """
import pandas
frame = pandas.read_csv(file)
rows, means = len(frame), list(frame.describe().loc["mean"])
"""
# On Linux, ru_maxrss would start from the size of the parent process.
SCRIPT = """
import json, re, resource, sys
from pathlib import Path
file = Path(sys.argv[1])
{}
if sys.platform == "linux":
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([peak, rows, *means]))
"""


def readings(start: int, rows: int) -> pl.DataFrame:
    random = np.random.default_rng(start)
    days = pl.Series(random.integers(0, 2000, rows) + (date(2020, 1, 1) - date(1970, 1, 1)).days)
    frame = pl.DataFrame(
        {
            "id": np.arange(start, start + rows),
            "day": days.cast(pl.Date),
            "site": random.choice(["north", "south", "river bank", "ridge"], rows),
            "count": random.poisson(20, rows),
            **{f"sensor_{n}": random.normal(10 * n, n, rows).round(n + 1) for n in range(1, 9)},
        }
    )
    return frame.with_columns(pl.when(pl.col("count") != 15).then("sensor_1"))


def large(folder: Path, megabytes: float) -> None:
    file, rows = folder / "large.csv", 0
    with file.open("ab") as stream:
        while file.stat().st_size < megabytes * 1e6:
            readings(rows, 50_000).write_csv(stream, include_header=not rows)
            rows += 50_000
    peaks: dict[str, float] = {}

    def side(code: str) -> Side:
        def work() -> list[float]:
            printed = command(sys.executable, "-c", SCRIPT.format(code), file)
            peaks[code], *answer = json.loads(printed)
            return answer

        return Side(work)

    title = f"Profile a {megabytes:g} MB CSV"
    compare(
        title,
        side(OURS),
        {"pandas": side(PANDAS)},
        target=0.5,
        rounds=3,
        agree=lambda a, b: all(math.isclose(x, y) for x, y in zip(a, b, strict=True)),
    )
    ours, theirs = peaks[OURS] / 1e6, peaks[PANDAS] / 1e6
    print(
        f"| {title}: memory | {ours:.0f} MB | pandas {theirs:.0f} MB | {ours / theirs:.2f} | 0.5 |"
    )


def small(folder: Path, count: int) -> None:
    seconds = []
    for number in range(count + 1):
        file = folder / f"small-{number}.csv"
        readings(number, 200).write_csv(file)
        start = time.perf_counter()
        try_skill("data-profiler", [file], folder / f"small-{number}")
        seconds.append(time.perf_counter() - start)
    print(f"| Each of {count:,} tables of 200 rows and 12 columns | {spread(seconds[1:])} | | | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="chelate-bench-") as scratch:
        large(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 1000)
        small(Path(scratch), int(sys.argv[2]) if sys.argv[2:] else 2000)
