"""A sweep's folder: its present files, a snapshot of each round, and the audit log."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from chelate.skill import CorruptInput, Place

AUDIT = "audit.jsonl"
_HISTORY = ".rounds"
# A smaller file is copied, so that no edit of the present state can reach a snapshot.
_LINKED_FROM_BYTES = 16 << 20
Snapshot = dict[str, str]
Action = Literal["sweep", "saved", "rollback"]


class Round(BaseModel):
    format: Literal[1] = 1
    round: int
    time: str
    action: Action
    note: str
    snapshot: str
    """The SHA-256 of the list of its files, each with its own."""
    previous: str | None
    """The SHA-256 of the audit line before this one."""


class Rounds:
    def __init__(self, root: Path, path: str, progress: Callable[[str], None]) -> None:
        self.folder = root / path
        self._path = path
        self._progress = progress

    def read(self) -> list[Round]:
        rounds, previous = [], None
        for number, line in enumerate(self._lines(), 1):
            with suppress(ValidationError):
                rounds.append(Round.model_validate_json(line))
            if len(rounds) != number or rounds[-1].previous != previous:
                raise CorruptInput(
                    "this line, or the one before it, is not as it was written",
                    Place(f"{self._path}/{AUDIT}", number),
                    hint="Restore the log from a backup, or move the sweep's folder aside.",
                    rule="damaged-round",
                )
            previous = _sha256(line)
        return rounds

    def files_of(self, entry: Round, sound: set[str]) -> Snapshot:
        """Its snapshot, once all of that is shown intact. `sound` gathers what has been."""
        self._verify(entry, "its list of files", entry.snapshot, sound)
        files: Snapshot = json.loads(self._object(entry.snapshot).read_bytes())
        for name, sha256 in files.items():
            if not (self.folder / name).resolve().is_relative_to(self.folder.resolve()):
                raise self._damaged(entry, f"{name} is outside the sweep's folder")
            self._verify(entry, name, sha256, sound)
        return files

    def keep(self, folder: Path) -> Snapshot:
        """Store every file of a folder."""
        files = {}
        for name, file in _files_in(folder):
            self._progress(f"saving {name}")
            files[name] = sha256 = _sha256_of(file)
            stored = self._object(sha256)
            if not stored.exists() or _sha256_of(stored) != sha256:
                _lay(file, stored)
        return files

    def replace_present(self, files: Snapshot, action: Action, note: str) -> Round:
        """Make these stored files the present state, which is saved first."""
        rounds, present = self.read(), self.keep(self.folder)
        if present and not (rounds and rounds[-1].snapshot == _sha256(_listing(present))):
            rounds.append(self._append(present, "saved", "changes made since the round before"))
        # A sweep that another worker took over at its very end is handed in twice.
        if action != "sweep" or not rounds or rounds[-1].snapshot != _sha256(_listing(files)):
            rounds.append(self._append(files, action, note))
        for name in present.keys() - files.keys():
            (self.folder / name).unlink()
            with suppress(OSError):
                os.removedirs((self.folder / name).parent)
        for name, sha256 in files.items():
            if present.get(name) != sha256:
                self._progress(f"restoring {name}")
                _lay(self._object(sha256), self.folder / name)
        return rounds[-1]

    def _append(self, files: Snapshot, action: Action, note: str) -> Round:
        listing, lines = _listing(files), self._lines()
        entry = Round(
            round=len(lines) + 1,
            time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            action=action,
            note=note,
            snapshot=_sha256(listing),
            previous=_sha256(lines[-1]) if lines else None,
        )
        self._write(self._object(entry.snapshot), listing)
        self._write(
            self.folder / AUDIT, b"\n".join([*lines, entry.model_dump_json().encode(), b""])
        )
        return entry

    def _write(self, file: Path, content: bytes) -> None:
        draft = self._object("draft")
        draft.write_bytes(content)
        draft.replace(file)

    def _verify(self, entry: Round, name: str, sha256: str, sound: set[str]) -> None:
        file = self._object(sha256)
        self._progress(f"verifying round {entry.round}")
        if sha256 not in sound and not (file.is_file() and _sha256_of(file) == sha256):
            raise self._damaged(entry, f"the stored copy of {name} is gone or altered")
        sound.add(sha256)

    def _damaged(self, entry: Round, how: str) -> CorruptInput:
        return CorruptInput(
            f"round {entry.round} is damaged: {how}",
            Place(f"{self._path}/{AUDIT}", entry.round),
            hint=f"Restore {self._path}/{_HISTORY} from a backup.",
            rule="damaged-round",
        )

    def _lines(self) -> list[bytes]:
        file = self.folder / AUDIT
        return file.read_bytes().splitlines() if file.exists() else []

    def _object(self, sha256: str) -> Path:
        return self.folder / _HISTORY / sha256


def _files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for parent, folders, names in os.walk(folder):
        prefix = parent[len(str(folder)) + 1 :]
        if not prefix:
            folders[:] = [name for name in folders if name != _HISTORY]
        for name in names:
            if (path := os.path.join(prefix, name)) != AUDIT and (folder / path).is_file():
                yield path, folder / path


def _lay(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    stat = source.lstat()
    if stat.st_size >= _LINKED_FROM_BYTES and not stat.st_mode & 0o222:
        with suppress(OSError):  # Another disk, or one without links.
            return target.hardlink_to(source)
    shutil.copyfile(source, target)
    return None


def _listing(files: Snapshot) -> bytes:
    return json.dumps(files, indent=0, sort_keys=True).encode()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _sha256_of(file: Path) -> str:
    with file.open("rb", buffering=0) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
