"""Time and memory at a usual size and at ten times that, and the service at rest.

Usage: growth.py [work] [history] [idle]
"""

import json
import shutil
import statistics
import sys
import threading
import time
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import pypdfium2
from harness import CHELATE, REPOSITORY, bench, command, settle, spread
from matplotlib.figure import Figure
from pipeline import CONFIG, FILLER, cells_project, gates_project, lay, steps_project, table

from chelate import api

sys.path.append(str(REPOSITORY / "tests" / "support"))
from wreckage import family, usage


def files(root: Path, count: int) -> None:
    lay(root, {"chelate.toml": CONFIG} | {f"material/{n}.csv": table(20) for n in range(count)})


def rows(root: Path, count: int) -> None:
    lay(root, {"chelate.toml": CONFIG, "material/data.csv": table(count)})


def sections(root: Path, count: int) -> None:
    lay(root, gates_project(count))


def pages(root: Path, count: int) -> None:
    figure, drawn = Figure(figsize=(8.3, 11.7)), BytesIO()
    for line in range(40):
        text = FILLER[:75] if line % 10 else "The yield rose, t(28) = 2.20, p = .036."
        figure.text(0.1, 0.9 - line / 50, text)
    figure.savefig(drawn, format="pdf")
    whole = pypdfium2.PdfDocument.new()
    whole.import_pages(pypdfium2.PdfDocument(drawn.getvalue()), [0] * count)
    lay(root, {"chelate.toml": CONFIG})
    (root / "material").mkdir()
    whole.save(root / "material/paper.pdf")


def cells(root: Path, count: int) -> None:
    lay(root, cells_project(count))


def steps(root: Path, count: int) -> None:
    lay(root, steps_project(count)[0])


WORK = {
    "Tables": (files, 200),
    "Rows": (rows, 200_000),
    "Sections, each with a reference": (sections, 50),
    "PDF pages": (pages, 50),
    "Cells": (cells, 100),
    "Shell steps": (steps, 20),
}


def timed(action: Callable[[], object], before: Callable[[], object] = list) -> list[float]:
    seconds = []
    for _ in range(3):
        before()
        settle()
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return seconds


def worker() -> int:
    return int(json.loads(command(CHELATE, "service", "start", "--json"))["worker_pid"])


def peak_mb(action: Callable[[], object]) -> int:
    """Of a new service's processes together."""
    command(CHELATE, "service", "stop")
    pid, peak = worker(), 0
    thread = threading.Thread(target=action)
    thread.start()
    while thread.is_alive():
        peak = max(peak, usage(family(pid)).megabytes)
        thread.join(0.1)
    return peak


def work(folder: Path) -> None:
    print("| Work | Usual | Ten times that | Growth | Peak memory |\n|---|---|---|---|---|")
    for title, (make, usual) in WORK.items():
        times, peaks = [], []
        for size in (usual, 10 * usual):
            make(root := folder / f"{make.__name__}-{size}", size)

            def run(root: Path = root) -> None:
                assert api.pipeline(root, force=True).promoted

            peaks.append(peak_mb(run))
            times.append(timed(run))
        print(
            f"| {title}: {usual:,} | {_grown(*times)} | {peaks[0]} and {peaks[1]} MB |", flush=True
        )


def history(folder: Path) -> None:
    """One run in ten is a promotion."""
    lay(folder, gates_project(20))
    done, times = 0, {}
    for runs in (100, 1000):
        for number in range(done, runs):
            lay(folder, {} if number % 10 else {"material/data.csv": table(20)})
            api.pipeline(folder)
        done = runs
        for title, arguments, before in (
            ("a run", ["pipeline"], list),
            ("`status`", ["status"], list),
            ("`audit`", ["audit"], list),
            ("a cold start", ["pipeline"], lambda: command(CHELATE, "service", "stop")),
        ):
            seconds = timed(lambda a=arguments: command(CHELATE, *a, cwd=folder), before)
            times.setdefault(title, []).append(seconds)
    for title, pair in times.items():
        print(f"| Past runs: 100, and then {title} | {_grown(*pair)} | |", flush=True)


def idle(folder: Path) -> None:
    """Over two minutes, from a minute and a half after the `kinetics` example has run."""
    command(CHELATE, "service", "stop")
    shutil.copytree(REPOSITORY / "examples/kinetics", folder)
    command(CHELATE, "pipeline", cwd=folder)
    pid = worker()
    warm = usage(family(pid)).megabytes
    time.sleep(90)
    before = _cpu_seconds(pid)
    time.sleep(120)
    used, held = _cpu_seconds(pid) - before, usage(family(pid)).megabytes
    print(f"Idle: {used / 120:.1%} of a core and {held} MB. Just after the run: {warm} MB.")


def _cpu_seconds(pid: int) -> float:
    """A process that ends meanwhile counts on in its parent."""
    return sum(sum(process.cpu_times()[:4]) for process in family(pid))


def _grown(small: list[float], large: list[float]) -> str:
    growth = statistics.median(large) / statistics.median(small)
    return f"{spread(small)} | {spread(large)} | {growth:.1f}"


if __name__ == "__main__":
    with bench() as scratch:
        for suite in (work, history, idle):
            if suite.__name__ in (sys.argv[1:] or [suite.__name__]):
                suite(scratch / suite.__name__)
