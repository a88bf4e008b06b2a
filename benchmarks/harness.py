"""What every benchmark shares: the peers' environment, interleaved timing and the table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import psutil

REPOSITORY = Path(__file__).resolve().parent.parent
CHELATE = str(Path(sys.executable).with_name("chelate"))
# `make bench` installs the packages of benchmarks/peers.txt here.
PEERS = REPOSITORY / ".venv-peers" / "bin"
QUIET = {
    "CHELATE_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


@dataclass(frozen=True)
class Side:
    """One contestant. Only `work` is timed, and `read` takes the answer from what it returns."""

    work: Callable[[], object]
    prepare: Callable[[], object] = lambda: None
    read: Callable[[Any], object] = lambda answer: answer


def compare(
    title: str,
    ours: Side | Mapping[str, Side],
    peers: Mapping[str, Side],
    *,
    target: float,
    rounds: int = 7,
    agree: Callable[[object, object], bool] = lambda ours, theirs: ours == theirs,
) -> None:
    """Time the sides in turn, after one round that is not counted, and print a table row.

    Where `ours` names several interfaces, each gets a row. The ratio is to the fastest peer.
    """
    rows = {title: ours} if isinstance(ours, Side) else {f"{title}: {n}": ours[n] for n in ours}
    sides = {**rows, **peers}
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds + 1):
        answers = {}
        for name, side in sides.items():
            side.prepare()
            start = time.perf_counter()
            answer = side.work()
            times[name].append(time.perf_counter() - start)
            answers[name] = side.read(answer)
        for row, name in product(rows, peers):
            if not agree(answers[row], answers[name]):
                raise SystemExit(f"{row}: {name} gave {answers[name]}, not {answers[row]}")
    counted = {name: seconds[1:] for name, seconds in times.items()}
    fastest = min(statistics.median(counted[name]) for name in peers)
    theirs = "; ".join(f"{name} {spread(counted[name])}" for name in peers)
    for row in rows:
        ratio = statistics.median(counted[row]) / fastest
        goal = f"{target:g}" if ratio <= target else f"{target:g}, missed"
        print(f"| {row} | {spread(counted[row])} | {theirs} | {ratio:.2f} | {goal} |", flush=True)


def settle() -> None:
    """Our server stores task runs and artifacts after the answer. No side should pay for that."""
    time.sleep(1.3)
    for _ in range(50):
        if psutil.cpu_percent(0.2) * psutil.cpu_count() < 20:
            return


def spread(seconds: Sequence[float]) -> str:
    """The median, then the least and the most."""
    scale, unit = (1000, "ms") if statistics.median(seconds) < 1 else (1, "s")
    low, median, high = (f(seconds) * scale for f in (min, statistics.median, max))
    return f"{median:.3g} {unit} ({low:.3g} to {high:.4g})"


def command(*arguments: object, cwd: Path | None = None, ok: Sequence[int] = (0,)) -> str:
    """Run a program to its end, and return what it printed."""
    done = subprocess.run(list(map(str, arguments)), cwd=cwd, capture_output=True, text=True)
    if done.returncode not in ok:
        raise SystemExit(f"{arguments} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


@contextmanager
def bench() -> Iterator[Path]:
    """A scratch folder, and a service of this benchmark's own that is stopped at the end."""
    with tempfile.TemporaryDirectory(prefix="chelate-bench-") as folder:
        os.environ.update(QUIET, CHELATE_HOME=f"{folder}/home", PREFECT_HOME=f"{folder}/prefect")
        os.environ.pop("PREFECT_API_URL", None)
        try:
            yield Path(folder)
        finally:
            subprocess.run([CHELATE, "service", "stop"], capture_output=True)
