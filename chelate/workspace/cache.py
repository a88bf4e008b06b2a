"""The content cache: small entries by key in SQLite, and files by their hash beside it."""

import json
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from chelate.workspace.atomic import make_parents, write_atomically
from chelate.workspace.hashes import Hashes, sha256_of

_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_BUSY", "SQLITE_IOERR", "SQLITE_CANTOPEN")


class Cache:
    """Whatever is damaged is a miss: zlib's checksum guards an entry, and its hash a file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.objects = folder / "objects"
        self.hashes = Hashes(folder / "hashes")
        self._database = folder / "entries.sqlite"

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = {}
        query = "SELECT key, value FROM entry WHERE key IN (SELECT value FROM json_each(?))"
        with self._unless_damaged(), self._connected() as database:
            for key, value in database.execute(query, [json.dumps(keys)]).fetchall():
                with suppress(zlib.error, TypeError):
                    owner, _, content = zlib.decompress(value).partition(b"\0")
                    if owner == key.encode():
                        found[key] = content
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        now = time.time()
        rows = [(k, zlib.compress(k.encode() + b"\0" + v, 1), now) for k, v in entries.items()]
        if rows:
            with self._unless_damaged(), self._connected() as database:
                database.executemany("INSERT OR REPLACE INTO entry VALUES (?, ?, ?)", rows)

    def entries(self) -> Iterator[tuple[str, bytes]]:
        """Every key with its content, the newest first."""
        keys = []
        with self._unless_damaged(), self._connected() as database:
            keys = [key for (key,) in database.execute("SELECT key FROM entry ORDER BY at DESC")]
        for start in range(0, len(keys), 500):
            found = self.get(batch := keys[start : start + 500])
            yield from ((key, found.get(key, b"")) for key in batch)

    def forget(self, keys: Sequence[str]) -> None:
        with self._unless_damaged(), self._connected() as database:
            database.executemany("DELETE FROM entry WHERE key = ?", zip(keys))
            database.commit()
            database.execute("VACUUM")

    def keep(self, file: Path) -> str:
        """Move a file that nothing else needs into the cache, and return its hash."""
        stat = file.lstat()
        sha256 = sha256_of(file)
        if not self.holds(sha256):
            self.objects.mkdir(parents=True, exist_ok=True)
            draft = self.objects / f".{os.urandom(8).hex()}.tmp"
            # A link would let its other name change the cached content.
            shared = file.is_symlink() or stat.st_nlink > 1
            (shutil.copyfile if shared else shutil.move)(file, draft)
            draft.chmod(0o444)
            draft.replace(self.file(sha256))
        return sha256

    def keep_bytes(self, content: bytes, sha256: str) -> None:
        if not self.holds(sha256):
            write_atomically(Path(self.file(sha256)), content, mode=0o444)

    def file(self, sha256: str) -> str:
        return f"{self.objects}/{sha256}"

    def holds(self, sha256: str) -> bool:
        try:
            return self.hashes.see(self.file(sha256), linked=True).sha256 == sha256
        except OSError:
            return False

    def restore(self, files: Mapping[str, str], folder: Path) -> None:
        """Lay cached files, given as name and hash, into a folder as read-only links."""
        make_parents(folder, files)
        for name, sha256 in files.items():
            try:
                os.link(self.file(sha256), f"{folder}/{name}")
            except OSError:  # Another disk, or one without links.
                shutil.copyfile(self.file(sha256), f"{folder}/{name}")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._database, timeout=60)) as database, database:
            # The write-ahead log does not work on a network file system.
            database.executescript(
                "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS entry (key TEXT PRIMARY KEY, value BLOB, at REAL)"
            )
            yield database

    @contextmanager
    def _unless_damaged(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as problem:
            if getattr(problem, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                raise OSError(f"{self._database}: {problem}") from None
            self._database.unlink(missing_ok=True)
