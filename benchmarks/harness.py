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
from pathlib import Path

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
    """One contestant. Only `work` is timed, and it returns its answer."""

    work: Callable[[], object]
    prepare: Callable[[], object] = lambda: None


def compare(
    title: str,
    ours: Side,
    peers: Mapping[str, Side],
    *,
    target: float,
    rounds: int = 7,
    agree: Callable[[object, object], bool] = lambda ours, theirs: ours == theirs,
) -> float:
    """Time the sides in turn, after one round that is not counted, and print a table row.

    Returns our median over that of the fastest peer.
    """
    sides = {"Chelate": ours, **peers}
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds + 1):
        answers = {}
        for name, side in sides.items():
            side.prepare()
            start = time.perf_counter()
            answers[name] = side.work()
            times[name].append(time.perf_counter() - start)
        for name in peers:
            if not agree(answers["Chelate"], answers[name]):
                raise SystemExit(f"{title}: {name} gave {answers[name]}, not {answers['Chelate']}")
    counted = {name: seconds[1:] for name, seconds in times.items()}
    medians = {name: statistics.median(seconds) for name, seconds in counted.items()}
    ratio = medians["Chelate"] / min(medians[name] for name in peers)
    theirs = "; ".join(f"{name} {spread(counted[name])}" for name in peers)
    goal = f"{target:g}" if ratio <= target else f"{target:g}, missed"
    print(f"| {title} | {spread(counted['Chelate'])} | {theirs} | {ratio:.2f} | {goal} |")
    sys.stdout.flush()
    return ratio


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
