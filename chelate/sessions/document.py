"""A notebook and its file: autosave, and what to do when something else changes the file."""

import json
import threading
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from chelate.errors import UsageError
from chelate.sessions.events import Feed
from chelate.sessions.notebook import Notebook, as_file
from chelate.sessions.paths import rewrite

_AUTOSAVE_AFTER = 0.3
_FILE_LIMIT = 500 << 20


def unused(file: Path) -> Path:
    """`file`, or the first of `name-2`, `name-3` and so on that does not exist."""
    others = (file.with_stem(f"{file.stem}-{number}") for number in count(2))
    return next(other for other in others if not other.exists()) if file.exists() else file


class Document:
    """Hold `lock` to read or change `notebook`, and call `changed` after a change."""

    def __init__(
        self, file: Path, lock: threading.RLock, feed: Feed, notify: Callable[[str], None]
    ) -> None:
        self.file = file
        self.unsaved = False
        self._lock = lock
        self._feed = feed
        self._notify = notify
        self._autosave: threading.Timer | None = None
        self._pause = _AUTOSAVE_AFTER
        self._stamp = self._stat()
        self._on_disk = self._read() if self._stamp else None
        self.notebook = (
            Notebook.new() if self._on_disk is None else Notebook.parse(self._on_disk, file.name)
        )

    @property
    def attachments(self) -> Path:
        """The folder for figures and long output."""
        return self.file.with_name(f"{self.file.stem}_files")

    def changed(self) -> None:
        self.unsaved = True
        if self._autosave is None:
            self._autosave = threading.Timer(self._pause, self.flush)
            self._autosave.daemon = True
            self._autosave.start()

    def flush(self) -> None:
        """Save any changes now. A failure is told in the next reply, and loses nothing."""
        with self._lock:
            if self._autosave:
                self._autosave.cancel()
                self._autosave = None
            try:
                if self.unsaved:
                    self.save()
            except (OSError, UsageError) as problem:
                self._notify(f"The notebook is not saved: {problem} Use nb_save with another path.")

    def save(self, file: Path | None = None) -> None:
        with self._lock:
            if file in (None, self.file):
                self.sync()
                file = self.file
            elif file.exists():
                raise UsageError(f"{file.name} exists. Choose another name, or open that one.")
            assert file
            began = time.thread_time()
            data = as_file(json.dumps(self.notebook.content))
            # A large notebook is saved less often, or saving would hold its cells up.
            self._pause = _AUTOSAVE_AFTER + min(20 * (time.thread_time() - began), 30)
            if file == self.file and self._stat() != self._stamp:
                return self.save()  # It changed in the time that laying the notebook out took.
            if (file, data) != (self.file, self._on_disk):
                rewrite(file, data)
            self.file, self._on_disk, self.unsaved = file, data, False
            self._stamp = self._stat()
            self._feed.emit("saved")
        return None

    def sync(self) -> None:
        """Take in an outside change. If ours would be lost to it, they move to a new file."""
        stamp = self._stat()
        if stamp == self._stamp:
            return
        data = self._read() if stamp else None
        known, self._stamp, self._on_disk = self._on_disk, stamp, data
        if data is None or data == known:
            return
        name = self.file.name
        try:
            if self.unsaved:
                raise UsageError("this session had unsaved changes")
            self.notebook = Notebook.parse(data, name)
            self._notify(f"{name} was changed outside this session, and has been read again.")
        except UsageError as reason:
            self.file = unused(self.file.with_stem(f"{self.file.stem}-conflict"))
            self._stamp = self._on_disk = None
            self.changed()
            self._notify(
                f"{name} was changed outside this session and is left as it is, because {reason}. "
                f"The session goes on in {self.file.name}."
            )
        self._feed.emit("notebook")

    def _read(self) -> bytes:
        if self.file.stat().st_size > _FILE_LIMIT:
            raise UsageError(f"{self.file.name} is over {_FILE_LIMIT >> 20} MB.")
        return self.file.read_bytes()

    def _stat(self) -> tuple[int, ...] | None:
        try:
            stat = self.file.stat()
        except FileNotFoundError:
            return None
        return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
