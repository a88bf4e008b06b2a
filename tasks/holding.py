"""When a record may go to the server. Sent during a short run, it holds up the run's states."""

from collections.abc import Iterator
from contextlib import contextmanager

LEAST_SECONDS, MOST_SECONDS = 0.5, 2.0
_GLANCE_SECONDS = 0.05
_runs: set[object] = set()


@contextmanager
def run_under_way() -> Iterator[None]:
    _runs.add(run := object())
    try:
        yield
    finally:
        _runs.remove(run)


def pause_for(age: float) -> float:
    """How long a record of this age in seconds waits before it asks again. Zero lets it go."""
    if 0 <= age < LEAST_SECONDS:
        return LEAST_SECONDS - age
    return _GLANCE_SECONDS if _runs and 0 <= age < MOST_SECONDS else 0
