"""One attempt at a sweep, on disk, where every machine that takes part can see it.

Its note exists while it is wanted. Trials stop when the note goes, and a note whose lock is
free belongs to a worker that died.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from chelate.cancellation import Cancellation
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace

_NOTE = "attempt"
_LOOK_EVERY_SECONDS = 0.25


@dataclass(frozen=True)
class Attempt:
    folder: Path
    flow_run_id: str

    @classmethod
    @contextmanager
    def begun(
        cls, workspace: Workspace, sweep: str, flow_run_id: str, waiting: Callable[[], None]
    ) -> Iterator["Attempt"]:
        """Waits for any other attempt. A flow run that comes back goes on with its own."""
        workspace.make_state()
        place = workspace.state / "sweeps" / sweep
        place.mkdir(parents=True, exist_ok=True)
        while True:
            with _if_free(place, 0.2) as free:
                if free:
                    attempt = cls._noted(place)
                    if attempt is None or attempt.flow_run_id != flow_run_id:
                        attempt = cls(place / os.urandom(6).hex(), flow_run_id)
                        write_atomically(place / _NOTE, f"{attempt.folder.name} {flow_run_id}")
                    try:
                        yield attempt
                    finally:
                        attempt.stop()
                        for folder in filter(Path.is_dir, place.iterdir()):
                            shutil.rmtree(folder, ignore_errors=True)
                    return
            waiting()

    @classmethod
    def all_in(cls, workspace: Workspace) -> Iterator["Attempt"]:
        return filter(None, map(cls._noted, workspace.state.glob("sweeps/*")))

    @classmethod
    def orphans(cls, workspace: Workspace) -> Iterator["Attempt"]:
        """Those whose worker died. Nobody else can take one up while it is being yielded."""
        for attempt in cls.all_in(workspace):
            with _if_free(attempt.folder.parent, 0) as free:
                if free and attempt.is_wanted():
                    yield attempt

    @property
    def round(self) -> Path:
        """Where the files of its round gather."""
        return self.folder / "round"

    def stop(self) -> None:
        (self.folder.parent / _NOTE).unlink(missing_ok=True)

    def is_wanted(self) -> bool:
        return self._noted(self.folder.parent) == self

    @contextmanager
    def while_wanted(self) -> Iterator[Cancellation]:
        cancellation, ended = Cancellation(), threading.Event()

        def look() -> None:
            while not ended.wait(_LOOK_EVERY_SECONDS):
                if not self.is_wanted():
                    cancellation.cancel()

        threading.Thread(target=look, name="attempt", daemon=True).start()
        try:
            yield cancellation
        finally:
            ended.set()

    @classmethod
    def _noted(cls, place: Path) -> "Attempt | None":
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            name, flow_run_id = (place / _NOTE).read_text().split()
            return cls(place / name, flow_run_id)
        return None


@contextmanager
def _if_free(place: Path, timeout: float) -> Iterator[bool]:
    lock = FileLock(place / "lock", thread_local=False)
    with suppress(Timeout):
        lock.acquire(timeout)
    try:
        yield lock.is_locked
    finally:
        lock.release()
