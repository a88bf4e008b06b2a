"""Content hashes of files, remembered for as long as a file's metadata proves it unchanged."""

import hashlib
import json
import os
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chelate.workspace.atomic import write_atomically

LARGE = 1 << 20


class Seen(NamedTuple):
    """A file at one moment. No program can set `ctime`, so it shows every write."""

    sha256: str
    size: int
    mtime: int
    inode: int
    ctime: int

    def describes(self, stat: os.stat_result) -> bool:
        return self[1:] == (stat.st_size, stat.st_mtime_ns, stat.st_ino, stat.st_ctime_ns)


def digest(*parts: object) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def sha256_of(file: str | Path) -> str:
    with open(file, "rb", buffering=0) as stream:
        if os.fstat(stream.fileno()).st_size < LARGE:
            return hashlib.sha256(stream.read()).hexdigest()
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Hashes:
    def __init__(self, index: Path | None = None) -> None:
        self._index = index
        self._known: dict[str, Seen] = {}
        self._saving = threading.Lock()
        self._used: set[str] = set()
        self._changed = False
        self._size_when_pruned = 0
        if index:
            with suppress(OSError, ValueError, TypeError, zlib.error):
                rows = json.loads(zlib.decompress(index.read_bytes()))
                self._known = {file: Seen(*row) for file, row in rows.items()}
                self._size_when_pruned = len(rows)

    def see(self, file: str, *, linked: bool = False) -> Seen:
        """`linked` is for the engine's own read-only files, whose `ctime` moves with each link.

        A large one is not read again for that alone.
        """
        stat = os.stat(file)
        known = self._known.get(file)
        self._used.add(file)
        if known and linked and known.size >= LARGE:
            known = known._replace(ctime=stat.st_ctime_ns)
        if known and known.describes(stat):
            return known
        # A second write within one tick of the file system's clock would leave the same times.
        tick = 20_000_000 if stat.st_ctime_ns % 10**7 else 2 * 10**9
        unsettled = stat.st_ctime_ns + tick - time.time_ns()
        if 0 < unsettled <= tick and stat.st_size >= LARGE:
            time.sleep(unsettled / 1e9)
            unsettled = 0
        seen = Seen(sha256_of(file), stat.st_size, stat.st_mtime_ns, stat.st_ino, stat.st_ctime_ns)
        if unsettled <= 0 and seen.describes(os.stat(file)):
            self._known[file] = seen
            self._changed = True
        return seen

    def still(self, file: str, seen: Seen) -> bool:
        """Whether the file has not been written since, even with the same content."""
        try:
            return self.see(file) == seen
        except OSError:
            return False

    def save(self) -> None:
        with self._saving:
            used, self._used = self._used, set()
            if not (self._index and self._changed):
                return
            self._changed = False
            known = self._known.copy()
            if len(known) > 2 * self._size_when_pruned + 1000:
                # Each promotion brings new names. Only a large file is worth keeping unasked.
                known = {
                    file: seen
                    for file, seen in known.items()
                    if (file in used or seen.size >= LARGE) and os.path.exists(file)
                }
                self._known, self._size_when_pruned = known.copy(), len(known)
            write_atomically(self._index, zlib.compress(json.dumps(known).encode(), 1))
